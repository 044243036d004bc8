"""A quasi-Newton climb from many starts at once, without gradients and at any scale."""

from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array
from hiermc.sampler.terms import Terms

MAX_STEPS, MOST_IDLE = 80, 8
STRIDES = np.array([1 / 16, 1 / 4, 1, 2.5, 8])
FINEST = 1e-15
"""Scores are not resolved below this."""
POLISHES, NUDGE = 3, 0.2
"""The most rounds of fitting a normal to slopes, and the sds over which a slope is taken."""
MOST_MISFIT = 0.5
"""The share of the slopes' variance that a normal may leave unexplained."""
MOST_BEND = 0.5
"""How far the second difference over one sd may be from a normal's, which is -1."""
IMPOSSIBLE_SOURCE = -1e6
"""What a source of zero probability costs, so that a climb prefers fewer of them."""


@dataclass(frozen=True)
class Peaks:
    scores: Array
    heights: Array
    bases: Array
    """Columns that each reach one posterior sd, (peak, score, direction)."""

    def take(self, index: Array | list[int]) -> "Peaks":
        return Peaks(self.scores[index], self.heights[index], self.bases[index])

    @classmethod
    def join(cls, several: "list[Peaks]") -> "Peaks":
        return cls(*(np.concatenate(parts) for parts in zip(*(vars(peaks).values() for peaks in several), strict=True)))

    def distances(self) -> Array:
        """Between each two, in the sds of the one that makes it larger."""
        gaps = np.linalg.norm(np.linalg.pinv(self.bases) @ (self.scores - self.scores[:, None]).mT, axis=1)
        return np.maximum(gaps, gaps.T)

    @property
    def log_masses(self) -> Array:
        return self.heights + np.linalg.slogdet(self.bases)[1]


def height(terms: Array) -> Array:
    possible = terms > -np.inf
    total = np.where(possible, terms, IMPOSSIBLE_SOURCE).sum(-1)
    return np.where(possible[..., 0] & possible[..., 1:].any(-1), total, -np.inf)


def climb(terms: Terms, scores: Array, bases: Array, tolerance: float) -> Peaks:
    """Climb until a step gains less than `tolerance` in ln posterior and the bases fit the peak."""
    scores, bases, size = scores.copy(), bases.copy(), scores.shape[1]
    scores = _cleared(terms, scores, np.linalg.norm(bases, axis=2))
    heights, climbing, idle = height(terms(scores)), np.arange(len(scores)), np.zeros(len(scores), int)
    gains = np.zeros(len(scores))
    for _ in range(MAX_STEPS):
        here, basis = scores[climbing], bases[climbing]
        probes = here[:, None] + np.concatenate([basis.mT, -basis.mT], 1)
        probed = terms(probes.reshape(-1, size)).reshape(len(here), 2 * size, -1)
        step, stretch = _newton(probed, heights[climbing], basis)
        strides = here[:, None] + STRIDES[:, None] * (basis @ step[..., None]).mT
        tried = np.concatenate([height(terms(strides.reshape(-1, size))).reshape(len(here), -1), height(probed)], 1)
        best, gain = tried.argmax(1), tried.max(1) - heights[climbing]
        higher, gains[climbing] = gain > 0, gain
        scores[climbing[higher]] = np.concatenate([strides, probes], 1)[higher, best[higher]]
        heights[climbing[higher]] = tried.max(1)[higher]
        bases[climbing] = np.where(np.isfinite(stretch).all((1, 2), keepdims=True), basis @ stretch, basis)
        # In a corner between two edges, a slanted probe meets a wall both ways and would shrink for ever.
        cornered = climbing[(probed == -np.inf).any((1, 2))]
        bases[cornered] = np.linalg.norm(bases[cornered], axis=2, keepdims=True) * np.eye(size)
        misfit = np.abs(np.log(np.linalg.norm(stretch, axis=1))).max(1)
        idle[climbing] = np.where(gain > tolerance, 0, idle[climbing] + 1)
        climbing = climbing[(gain > tolerance) | ((misfit > 0.5) & (idle[climbing] < MOST_IDLE))]
        climbing = climbing[~_overtaken(Peaks(scores, heights, bases), climbing, gains < 1)]
        if not len(climbing):
            break
    return Peaks(scores, heights, bases)


def _overtaken(peaks: Peaks, climbing: Array, near_top: Array) -> Array:
    """Whether each of these can leave the rest of the way to a higher climber.

    It must be within one sd of it or, if that one is near its top, within the bulk of its peak.
    """
    near = peaks.distances()[climbing] < np.where(near_top, peaks.scores.shape[1] ** 0.5, 1)
    return np.any(near & (peaks.heights > peaks.heights[climbing, None]), axis=1)


def widened(terms: Terms, peak: Peaks) -> Peaks:
    """One peak, with the width of its gentler side along each axis. The curvature at a cliff sees only the cliff."""
    size = peak.scores.shape[1]
    widths = np.full(size, FINEST)
    reach = 4 / np.linalg.norm(np.linalg.inv(_with_widths(peak.bases[0], widths)), axis=0)  # 4 conditional sds
    growing = np.arange(size)
    while len(growing := growing[reach[growing] < 2]):
        strides = np.diag(reach)[growing]
        sides = height(terms(peak.scores + np.concatenate([strides, -strides]))).reshape(2, -1)
        growing = growing[sides.max(0) > peak.heights - 1.5]
        widths[growing] = reach[growing]
        reach *= 2.5
    return Peaks(peak.scores, peak.heights, _with_widths(peak.bases[0], widths)[None])


def polished(terms: Terms, peak: Peaks, rng: np.random.Generator) -> Peaks:
    """One peak, as the normal whose slopes best match the posterior's all over its bulk, if a normal does match.

    The climb knows the curvature only at the top, and the correlations only roughly.
    """
    size = peak.scores.shape[1]
    for _ in range(POLISHES):
        centre, basis = peak.scores[0], peak.bases[0]
        half = np.linalg.qr(rng.standard_normal((size, size))).Q * size**0.5
        pulls, nudges = np.concatenate([half, -half]), NUDGE * np.eye(size + 1, size, -1)
        heights = np.array([terms(centre + (pull + nudges) @ basis.T).sum(1) for pull in pulls])
        if not np.isfinite(heights).all():
            break
        slopes = (heights[:, 1:] - heights[:, :1]) / NUDGE
        precision = -(pulls.T @ slopes + slopes.T @ pulls) / (2 * len(pulls))
        mean_slope = slopes.mean(0) + NUDGE / 2 * np.diagonal(precision)
        misfit = np.square(slopes - slopes.mean(0) + pulls @ precision).sum() / np.square(slopes).sum()
        if not misfit < MOST_MISFIT:
            break
        values, vectors = np.linalg.eigh(precision)
        axes = vectors / np.sqrt(values.clip(1 / 4, 9))
        peak = Peaks(peak.scores + basis @ axes @ (axes.T @ mean_slope).clip(-1, 1), peak.heights, (basis @ axes)[None])
        if np.abs(np.log(values.clip(1e-9))).max() < 1:
            break
    return peak


def recentred(rough: Terms, fine: Terms, peak: Peaks) -> Peaks | None:
    """One peak that was fitted to `rough`, moved by the slope that less noisy terms add, if it is nearly normal.

    A Newton step on `fine` alone would go to the top, which is not the middle of a skewed posterior.
    """
    basis = peak.bases[0]
    points = peak.scores + np.concatenate([0 * basis[:1], basis.T, -basis.T])
    heights = np.array([terms(points).sum(1) for terms in (rough, fine)])
    up, down = np.split(heights[:, 1:] - heights[:, :1], 2, 1)
    if not np.abs(up + down + 1).max() < MOST_BEND:
        return None
    slopes = (up - down) / 2
    return Peaks(peak.scores + basis @ (slopes[1] - slopes[0]), peak.heights, peak.bases)


def _with_widths(basis: Array, widths: Array) -> Array:
    """A basis of the covariance plus these variances."""
    return np.linalg.qr(np.concatenate([basis.T, np.diag(widths)])).R.T


def _cleared(terms: Terms, scores: Array, widths: Array) -> Array:
    """Stride along the axes while that makes more sources possible. No slope leads across a gap between sources."""
    size = scores.shape[1]
    ladder = (np.concatenate([np.eye(size), -np.eye(size)]) * 3.0 ** np.arange(8)[:, None, None]).reshape(-1, size)
    for start, missed in enumerate(_impossible(terms(scores))):
        strides = np.clip(ladder * widths[start], -3, 3)
        while missed:
            counts = _impossible(terms(scores[start] + strides))
            if counts.min() >= missed:
                break
            scores[start] += strides[counts.argmin()]
            missed = counts.min()
    return scores


def _impossible(terms: Array) -> Array:
    return np.where(terms[:, 0] > -np.inf, (terms == -np.inf).sum(1), terms.shape[1])


def _newton(probed: Array, centre: Array, basis: Array) -> tuple[Array, Array]:
    """A Newton step in units of the basis, and the matrix that takes the basis to the peak's principal axes.

    Second differences give the curvature along each direction. The scatter of the sources' slopes gives only the
    correlations between directions, since one gross outlier would swamp it.
    """
    size = basis.shape[1]
    rises = height(probed) - centre[:, None]
    # Beside a wall, the slope on the open side sets the scale.
    walled = rises < IMPOSSIBLE_SOURCE / 2 - 1e3 * np.abs(np.roll(rises, size, 1))
    up, down = np.split(np.where(walled, -np.inf, rises), 2, 1)
    open_side, is_open = np.maximum(up, down), np.isfinite(up + down)
    slope = np.where(is_open, (up - down) / 2, 0)
    curvature = np.where(is_open, np.abs(up + down), np.where(open_side > 0, 1, np.minimum(open_side**2, 16)))
    # Far from a peak the probes must stay long enough for their differences to rise above rounding.
    unit = np.maximum(1, 1e-9 * np.abs(centre))[:, None]
    curvature = np.nan_to_num(np.maximum(curvature, unit / 16), nan=1, posinf=1)

    slopes = np.nan_to_num((probed[:, :size, 1:] - probed[:, size:, 1:]) / 2, posinf=0, neginf=0)
    slopes -= slopes.mean(2, keepdims=True)
    scatter = np.nan_to_num(slopes @ slopes.mT, posinf=0, neginf=0) + basis.mT @ basis
    spread = np.sqrt(np.diagonal(scatter, axis1=1, axis2=2) + 1e-300)
    correlation = 0.97 * scatter / spread[:, None] / spread[..., None] + 0.03 * np.eye(size)
    values, vectors = np.linalg.eigh(correlation)
    axes = vectors / np.sqrt(curvature)[..., None] / np.sqrt(np.maximum(values, 0.03))[:, None]
    step = (axes @ (axes.mT @ slope[..., None]))[..., 0]
    stretch = axes * np.sqrt(unit)[..., None]
    reach = np.linalg.norm(basis @ stretch, axis=1)  # no posterior is wider than its prior
    return step, stretch / np.maximum(reach, 1)[:, None]
