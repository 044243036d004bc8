"""Bounces: long proposals for a posterior that the priors' edges cut in many directions, as a fine histogram's is.

The *table* is where the priors are uniform: a box, and a simplex for each Dirichlet. There a ball rolls in a stand-in
for the likelihood and is reflected at the walls. Such leapfrog paths keep volume and can be run backwards whatever the
force, so the stand-in sets only how many bounces are accepted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from hiermc.arrays import Array, log_normal, scaled_exp
from hiermc.sampler.terms import Terms

LEAPS, DURATION = 12, (1.3, 2.7)
"""A path has this many leaps, and lasts for between these times. In a normal, π/2 gives an independent draw."""
MOST_WALLS = 60
"""A path that meets more walls in one leap is given up."""
LEAST_LIKELIHOOD = 0.05
RESOLUTION = 1e-9
"""Points are rounded to about 1e-16, so no bounce begins or ends within this of a wall, or resolves less."""
WALL_PRECISION = 0.25
"""In the metric, the walls count as this share of each coordinate's marginal precision."""


@dataclass(frozen=True)
class Table:
    """The map from scores, (draw, score), to points that are uniform if the scores are standard normal."""

    simplices: Array
    """(simplex, score): whether the score is one of that simplex's shares."""

    @cached_property
    def _sticks(self) -> tuple[Array, Array]:
        """For each share how many follow it, itself included, and (score, score) whether one comes before another."""
        together = self.simplices.T.astype(float) @ self.simplices
        return np.maximum(np.tril(together).sum(0), 1), np.triu(together, 1)

    def points(self, scores: Array) -> Array:
        """Each share breaks a Beta(1, following) fraction off what the earlier ones have left."""
        following, before = self._sticks
        log_kept = log_ndtr(-scores) / following
        return -np.expm1(log_kept) * np.exp(log_kept @ before)

    def scores(self, points: Array) -> Array:
        following, before = self._sticks
        return -ndtri_exp(following * np.log1p(-points / (1 - points @ before)))

    def resolves(self, points: Array) -> Array:
        normals, offsets = self.walls
        return (offsets + points @ normals.T).min(1) > RESOLUTION

    @cached_property
    def walls(self) -> tuple[Array, Array]:
        """Normals and offsets: inside, offset + normal · point is positive for each."""
        axes = np.eye(self.simplices.shape[1])
        upper = np.concatenate([axes[~self.simplices.any(0)], self.simplices])
        return np.concatenate([axes, -upper]), np.repeat([0.0, 1.0], [len(axes), len(upper)])


@dataclass(frozen=True)
class Billiard:
    """The stand-in is Π_i (1 + gains_i · z) at the point centre + root z.

    It is exact for the weights of a histogram or a mixture. Otherwise it has the right slope and Fisher matrix.
    """

    table: Table
    centre: Array
    root: Array
    gains: Array
    """(score, source)."""

    @classmethod
    def fitted(cls, table: Table, terms: Terms, scores: Array) -> Self | None:
        """By regressing each source's likelihood on these draws, of which there must be more than scores in each."""
        probed = terms(scores)
        possible = np.isfinite(probed).all(1)
        if possible.sum() < 2 * scores.shape[1]:
            return None
        probed, scores = probed[possible], scores[possible]
        shared = (probed[:, :1] - log_normal(scores).sum(1, keepdims=True)) / (probed.shape[1] - 1)
        likelihoods, points = scaled_exp(probed[:, 1:] + shared, 0)[0], table.points(scores)
        centre, sd = points.mean(0), points.std(0)
        if sd.min() < RESOLUTION:
            return None
        gains = np.linalg.pinv((points - centre) / sd) @ (likelihoods / likelihoods.mean(0) - 1)
        root = np.linalg.inv(np.linalg.cholesky(gains @ gains.T + WALL_PRECISION * np.eye(len(sd)))).T
        return cls(table, centre, np.ascontiguousarray(sd[:, None] * root), (root.T @ gains).astype(np.float32))

    @cached_property
    def _in_z(self) -> tuple[Array, Array, Array]:
        """The walls in z, as unit normals and distances from the centre, and the inverse of `root`."""
        normals, offsets = self.table.walls
        lengths = np.linalg.norm(normals @ self.root, axis=1)
        inverse = np.linalg.inv(self.root)
        return normals @ self.root / lengths[:, None], (offsets + normals @ self.centre) / lengths, inverse

    def propose(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """New scores, and ln of their Hastings factors."""
        start = self.table.points(scores)
        z = (start - self.centre) @ self._in_z[2].T
        thrown, leap = rng.standard_normal(z.shape), rng.uniform(*DURATION, (len(z), 1)) / LEAPS
        velocity = thrown + leap / 2 * self._force(z)
        for kick in [1] * (LEAPS - 1) + [0.5]:
            self._roll(z, velocity, leap[:, 0])
            velocity += kick * leap * self._force(z)
        end = self.centre + z @ self.root.T
        new = self.table.scores(end)
        log_hastings = (np.square(thrown) - np.square(velocity) + np.square(new) - np.square(scores)).sum(1) / 2
        arrived = np.isfinite(log_hastings) & self.table.resolves(start) & self.table.resolves(end)
        return np.where(arrived[:, None], new, scores), np.where(arrived, log_hastings, -np.inf)

    def _force(self, z: Array) -> Array:
        return (1 / (1 + z.astype(np.float32) @ self.gains).clip(LEAST_LIKELIHOOD, np.inf)) @ self.gains.T

    def _roll(self, z: Array, velocity: Array, time: Array) -> None:
        """Move in straight lines from wall to wall, in place."""
        normals, distances, _ = self._in_z
        walkers = np.arange(len(z))
        for _ in range(MOST_WALLS):
            approach = -velocity @ normals.T
            waits = np.where(approach > 0, (distances + z @ normals.T) / approach, np.inf)
            wall = waits.argmin(1)
            spent = np.minimum(waits[walkers, wall], time)
            z += spent[:, None] * velocity
            time = time - spent
            if not (hits := time > 0).any():
                return
            velocity += (2 * hits * approach[walkers, wall])[:, None] * normals[wall]
        z[hits] = np.nan
