"""The likeliest ways to part points into clusters, by expectation-maximisation of a mixture of upright normals."""

import numpy as np

from hiermc.arrays import Array, scaled_exp

TRIES, GENERATIONS, ITERATIONS = 16, 4, 12
KEPT, MARGIN = 3, 12.0
"""The partitions that are worth a climb: how many, and how far below the best in ln L."""
CLEAR = 0.95
"""Clusters are clear if points belong to their own with this mean probability."""


def partitions(points: Array, count: int, rng: np.random.Generator) -> tuple[list[Array], bool]:
    """Each point's cluster, numbered along the first coordinate, and whether the best partition is clear.

    Each generation moves one cluster of the best fit so far, which merges two clumps and splits another.
    """
    points = (points - points.mean(0)) / points.std(0)
    tries, found = np.arange(TRIES), {}
    means, variances = _spread(points, count, rng), np.full((TRIES, count, points.shape[1]), 0.1 / count**2)
    for _ in range(GENERATIONS):
        means, variances, belongs, heights = _improved(points, means, variances)
        for mean, shares, height in zip(means, belongs, heights, strict=True):
            members = mean[:, 0].argsort().argsort()[shares.argmax(0)]
            found[members.tobytes()] = height, members, shares.max(0).mean()
        best, moved = heights.argmax(), rng.permutation(TRIES) % count if count <= TRIES else rng.choice(count, TRIES)
        means, variances = (np.repeat(each[best, None], TRIES, 0) for each in (means, variances))
        means[tries[1:], moved[1:]] = points[rng.integers(len(points), size=TRIES - 1)]
        variances[tries[1:], moved[1:]] = variances[0].min(0)
    ranked = sorted(found.values(), key=lambda fit: -fit[0])
    return [members for height, members, *_ in ranked[:KEPT] if height > ranked[0][0] - MARGIN], ranked[0][2] > CLEAR


def _spread(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Points as first centres, (try, cluster, coordinate), each likelier the further it is from the earlier ones."""
    centres, gaps = [], np.full((TRIES, len(points)), 1e6)
    for _ in range(count):
        centres.append(points[(gaps / rng.exponential(size=gaps.shape)).argmax(1)])
        gaps = np.minimum(gaps, np.square(points - centres[-1][:, None]).sum(2))
    return np.stack(centres, 1)


def _improved(points: Array, means: Array, variances: Array) -> tuple[Array, Array, Array, Array]:
    """Means and variances, the points' memberships, (try, cluster, point), and each try's ln L."""
    sizes = np.ones((*means.shape[:2], 1))
    powers = np.column_stack([points, points**2])
    for _ in range(ITERATIONS):
        level = np.log(sizes) - (np.log(variances) + means**2 / variances).sum(2, keepdims=True) / 2
        log_terms = np.concatenate([means / variances, -0.5 / variances], 2) @ powers.T + level
        belongs, peak = scaled_exp(log_terms.astype(np.float32), 1)
        total = belongs.sum(1, keepdims=True)
        belongs /= total
        sizes = belongs.sum(2, keepdims=True, dtype=float) + 1e-6
        means, squares = np.split(belongs @ powers / sizes, 2, 2)
        # One more point at a tenth of the usual spacing keeps a cluster from collapsing onto its own.
        variances = (sizes * np.abs(squares - means**2) + 0.1 / means.shape[1] ** 2) / (sizes + 1)
    return means, variances, belongs, (np.log(total) + peak).sum((1, 2), dtype=float)
