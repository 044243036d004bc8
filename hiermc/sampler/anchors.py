"""A move for sources that their pools leave stuck, as in a narrow second mode that their proposals never reach.

Its proposal is a mixture of normals of many widths around the places where walkers once were. So it holds every mode
that any walker has found, and moves walkers between them in the right proportions.
"""

from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, evenly, inverted, log_sum_exp, lower_times, scaled_exp
from hiermc.model import Model
from hiermc.model.model import as_rows
from hiermc.sampler.pool import pick

MOST_ANCHORED, MOST_PLACES, TRIES = 64, 32, 12
"""Sources, anchors for each, and fresh points for each in one move."""
WIDTHS = 2 * 0.4 ** np.arange(6)
"""In units of the likelihood's."""


@dataclass(frozen=True)
class Anchors:
    index: Array
    """Of the sources."""
    residuals: Array
    """(residual, anchor, source)."""

    def move(
        self, model: Model, residuals: Array, hypers: dict[str, Array], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The anchored sources anew, and whether each moved. `model` and `residuals` have only those.

        Each is chosen from its present point and fresh ones by their importance weights, which keeps its posterior.
        """
        spread, shape = model.observations.spread, (len(residuals), TRIES, len(model))
        centres = self.residuals[:, rng.integers(self.residuals.shape[1], size=shape), np.arange(len(model))]
        pulls = rng.standard_normal(centres.shape) * rng.choice(WIDTHS, shape)
        rows = np.concatenate([as_rows(residuals), centres + lower_times(spread, pulls)], 2)
        values, log_weight = model.locate(rows, hypers)
        log_weight = log_weight + model.population.log_density(values) - self._log_density(spread, rows)
        chosen = pick(scaled_exp(np.fmax(log_weight, -np.inf), 1)[0], rng)
        return np.take_along_axis(rows, chosen[None], 2)[:, :, 0].swapaxes(0, 1), chosen[:, 0] > 0

    def _log_density(self, spread: Array, rows: Array) -> Array:
        """Of the mixture, but for a constant."""
        gaps = lower_times(inverted(spread), rows[:, None] - self.residuals[:, :, None, None])
        widths = WIDTHS[:, None, None, None, None]
        log_terms = -0.5 * np.square(gaps).sum(0) / widths**2 - len(rows) * np.log(widths)
        return log_sum_exp(log_terms.reshape(-1, *rows.shape[1:]), 0)


def anchored(old: Anchors | None, index: Array, residuals: Array, moves: Array) -> Anchors:
    """New anchors for these sources, and then the old ones of others, as far as there is room.

    They are the `residuals` of walkers that range from the one with the fewest `moves` to the one with the most.
    """
    index = index[:MOST_ANCHORED]
    walkers = np.argsort(moves[:, index], 0, kind="stable")[evenly(len(moves), MOST_PLACES)]
    places = np.moveaxis(residuals[walkers, :, index], -1, 0).astype(float)
    if old is None:
        return Anchors(index, places)
    kept = np.flatnonzero(~np.isin(old.index, index))[: MOST_ANCHORED - len(index)]
    return Anchors(np.append(index, old.index[kept]), np.concatenate([places, old.residuals[..., kept]], 2))
