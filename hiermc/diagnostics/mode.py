"""The mode of a one-dimensional posterior, from draws.

A kernel estimate must trade noise against a bias that grows with the skew, and fails at an edge. Instead, smooth
log densities are fitted to a histogram of the widest window around the peak that they describe, and their modes are
averaged by penalised likelihood. Each log density is a low polynomial in a warped coordinate, which takes up the skew.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hiermc.arrays import Array, log_sum_exp

PILOT_SHARE = 0.1
"""The densest interval with this share of the draws says which peak is meant."""
WINDOW_SHARES = (0.98, 0.9, 0.75, 0.55, 0.35, 0.2)
BINS = 40
GRID = np.linspace(0, 1, 16 * BINS + 1)
"""Positions in the window. Every sixteenth, from the eighth on, is the centre of a bin."""
WARP_OFFSETS = (0.03, 0.12, 0.5)
DEGREES = (2, 3, 4, 6)
"""The last only raises the alarm: a window that needs it holds more than one smooth peak."""
TERM_COST = 2.0
"""The log likelihood that one more term must gain."""
MISFIT_SIGMAS = 3.0
"""A false alarm is dear, since a narrow window can take a chance clump for the peak."""
FULLEST_BIN = 0.12
"""A peak that puts more of the window's draws into one bin is not resolved."""
NEAR_EDGE = 0.05
"""A window that ends within this share of its width from a prior's edge is extended to it."""


def marginal_mode(draws: Array, ess: float, low: float = -np.inf, high: float = np.inf) -> float:
    """The highest point of the density of `draws`, which are worth `ess` independent ones and lie in [low, high]."""
    ordered = np.sort(draws, axis=None)
    # A refused proposal repeats a draw. That roughens a histogram even where recoils make up for it in the ESS.
    repeats = np.unique(ordered, return_counts=True)[1]
    worth = min(max(ess, 1) / len(ordered), len(ordered) / np.square(repeats).sum())
    pilot = densest(ordered, PILOT_SHARE)
    mode = ordered[sum(pilot) // 2]
    for share in WINDOW_SHARES:
        start, end = ordered[list(densest(ordered, share, pilot))]
        if start == end:
            return float(start)
        margin = NEAR_EDGE * (end - start)
        start, end = low if start - low < margin else start, high if high - end < margin else end
        inside = ordered[np.searchsorted(ordered, start) : np.searchsorted(ordered, end, "right")]
        counts = np.histogram((inside - start) / (end - start), BINS, (0, 1))[0] * worth
        position, fits = _peak(counts, start == low, end == high)
        mode = end if position == 1 else start + position * (end - start)
        if fits:
            break
    return float(mode)


def densest(ordered: Array, share: float, holding: tuple[int, int] | None = None) -> tuple[int, int]:
    """The first and last index of the shortest interval that has this share of the sorted draws, and `holding`."""
    span = min(int(np.ceil(share * len(ordered))), len(ordered) - 1)
    firsts = np.arange(len(ordered) - span)
    if holding:
        firsts = firsts[max(holding[1] - span, 0) : holding[0] + 1]
    first = int(firsts[np.argmin(ordered[firsts + span] - ordered[firsts])])
    return first, first + span


@dataclass(frozen=True)
class _Shapes:
    """Families of log densities on the window, each the sum of a few terms with free coefficients."""

    terms: Array
    """(family, grid point, term), orthonormal, and padded with zeros."""
    sizes: Array
    """The number of terms in each family."""


@cache
def _shapes(edge_at_start: bool, edge_at_end: bool) -> _Shapes:
    warps = [GRID] + [np.log(distance + offset) for distance in (GRID, 1 - GRID) for offset in WARP_OFFSETS]
    families = [(warp, degree) for warp in warps for degree in DEGREES]
    for distance in [GRID] * edge_at_start + [1 - GRID] * edge_at_end:
        # These are level at the edge, as the posterior of a width near zero is.
        level = [distance**2] + [np.log(distance**2 + width**2) for width in (0.15, 0.3, 0.6)]
        families += [(warp, degree) for warp in level for degree in (1, 2)]
    terms = np.zeros((len(families), len(GRID), max(DEGREES)))
    for family, (warp, degree) in zip(terms, families, strict=True):
        family[:, :degree] = np.linalg.qr(np.vander(warp - warp.mean(), degree + 1, increasing=True))[0][:, 1:]
    return _Shapes(terms * np.sqrt(len(GRID)), np.array([degree for _, degree in families]))


def _peak(counts: Array, edge_at_start: bool, edge_at_end: bool) -> tuple[float, bool]:
    """The position of the mode in the window, from 0 to 1, and whether the best family describes the counts."""
    shapes = _shapes(bool(edge_at_start), bool(edge_at_end))
    coefficients, log_likelihood = _fit(shapes.terms[:, 8::16], counts)
    # Beyond the outer bins' centres the fits are free to turn up, so a peak at either is one at the window's end.
    peaks = (shapes.terms[:, 8:-8] @ coefficients)[..., 0].argmax(1)
    modes = np.r_[0, GRID[9:-9], 1][peaks]
    scores = log_likelihood - TERM_COST * shapes.sizes
    best = scores.argmax()

    filled = counts[counts > 0]
    deviance = 2 * (filled @ np.log(filled / filled.sum()) - log_likelihood[best])
    freedom = BINS - 1 - shapes.sizes[best]
    resolved = counts.max() < FULLEST_BIN * counts.sum()
    simple = shapes.sizes[best] < max(DEGREES)
    fits = bool(resolved and simple and deviance < freedom + MISFIT_SIGMAS * np.sqrt(2 * freedom))

    if (modes[best] == 0 and edge_at_start) or (modes[best] == 1 and edge_at_end):
        return modes[best], fits
    # Families that pick another peak must not drag the mean into the valley between.
    weights = np.exp(scores - scores[best]) * (np.abs(modes - modes[best]) < 0.15)
    return float(np.average(modes, weights=weights)), fits


def _fit(terms: Array, counts: Array) -> tuple[Array, Array]:
    """Each family's multinomial maximum-likelihood coefficients, and its log likelihood, by Newton's method."""
    transposed, ridge = terms.swapaxes(1, 2), 1e-6 * np.eye(terms.shape[2])
    shares = counts / counts.sum()
    coefficients = np.zeros((len(terms), terms.shape[2], 1))
    fitted = np.full(terms.shape[:2], -np.log(len(counts)))
    for _ in range(30):
        expected = np.exp(fitted)[..., None]
        mean = transposed @ expected
        curvature = transposed @ (expected * terms) - mean * mean.swapaxes(1, 2)
        step = np.linalg.solve(curvature + ridge, transposed @ shares[:, None] - mean)
        stride = np.abs(step).max((1, 2), keepdims=True)
        coefficients += step / np.maximum(stride, 1)  # Full steps overshoot where most bins are empty.
        fitted = (terms @ coefficients)[..., 0]
        fitted -= log_sum_exp(fitted, 1)[:, None]
        if stride.max() < 1e-3:
            break
    return coefficients, fitted @ counts
