"""Made-up records, for the tests of chain files and plots."""

from collections.abc import Sequence

import numpy as np

from hiermc.chain import Curve, Record, SourcePosteriors
from hiermc.diagnostics import summarise
from hiermc.measurement import Measurement

AWKWARD_NAMES = ("a/b", "a_b", "$x_{", "w[0]", "[/bold]", "σ", "chain", "draw", ".")


def make_record(
    names: Sequence[str] = ("centre", "depth"),
    steps: int = 60,
    sources: int = 50,
    parameter: str = "distance",
    target_ess: int = 100,
) -> Record:
    """Independent normal draws about 0, 1, 2 ..., of which only the first has a truth, and noisy parallaxes."""
    rng = np.random.default_rng(0)
    draws = rng.normal(np.arange(len(names)), 0.1, (3, 8, steps, len(names)))
    distance = rng.lognormal(0, 0.5, sources)
    grid = np.geomspace(0.1, 10, 80)
    density = np.exp(-2 * (np.log(grid) - rng.normal(0, 0.05, (20, 1))) ** 2) / (grid * np.sqrt(np.pi / 2))
    member = rng.random(sources)
    return Record(
        names=tuple(names),
        draws=draws,
        log_prob=rng.normal(size=draws.shape[:3]),
        accepted=rng.integers(0, steps + 1, draws.shape[:2]),
        summary=summarise(
            names, draws, target_ess=target_ess, seconds=1.5, sources=sources, truth={names[0]: 0.05}, bounds={}
        ),
        job="priors: {σ: [0, 1]}\n",
        seed=2**70,
        fingerprint={"data": "0f3a"},
        sources=SourcePosteriors(
            mean={parameter: distance},
            sd={parameter: distance / 10},
            draws={parameter: (distance * rng.lognormal(0, 0.1, (min(steps, 10), sources))).astype(np.float32)},
            membership={f"{parameter}_0": member, f"{parameter}_1": 1 - member},
            turnover=rng.random(sources),
        ),
        measurements={parameter: Measurement(rng.normal(1 / distance, 0.6), np.full(sources, 0.6), "inverse")},
        curves={parameter: Curve(grid, density)},
        state={"ensembles": [{"rng": rng.bit_generator.state, "scale": rng.random(3)}]},
        facts={"other": {"of": [parameter]}},
        predicted={parameter: rng.lognormal(0, 0.5, 30).astype(np.float32)},
    )
