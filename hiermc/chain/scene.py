"""What the plots of the Galaxy and of a mission need to know of a model, so that they need no model."""

from typing import Any

import numpy as np

from hiermc.arrays import Array, Values, stream
from hiermc.model import Model
from hiermc.populations import Galaxy
from hiermc.slots import Number

PREDICTED_SOURCES = 32_000


def scene(model: Model, hypers: Values, seed: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """A record's `facts` and `predicted`. `hypers` are (draw,) arrays or fixed numbers."""
    sizes = [np.size(draws) for draws in hypers.values()]
    if 0 in sizes:
        return {}, {}
    factors = (factor for branch in model.branches for factor in branch.factors)
    galaxy = next((factor for factor in factors if isinstance(factor, Galaxy)), None)
    facts = model.likelihood.facts({name: np.median(draws) for name, draws in hypers.items()})
    if not facts and not galaxy:
        return {}, {}
    rng, count = stream(seed), max(sizes, default=1)
    draw, row = (rng.integers(size, size=PREDICTED_SOURCES) for size in (count, len(model)))
    values = {name: column[row] for name, column in model.columns.items()}
    values |= {name: draws[draw] if np.ndim(draws) else draws for name, draws in hypers.items()}
    predicted = model.population.draw(values, (PREDICTED_SOURCES,), rng)
    if galaxy:
        sun = galaxy.given.get("sun_distance", Number(galaxy.defaults["sun_distance"]))
        facts["galaxy"] = {"of": list(galaxy.of), "sun_distance": float(np.median(sun(values | predicted)))}
    return facts, {name: drawn.astype(np.float32) for name, drawn in predicted.items()}
