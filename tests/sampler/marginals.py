"""The likelihood of the hyper-parameters with the sources integrated out. Nothing here comes from hiermc."""

import numpy as np
from scipy.special import log_ndtr


def log_gauss(y, mean, variance):
    return -0.5 * ((y - mean) ** 2 / variance + np.log(variance))


def shrunk(y, error, mean, sd):
    """A source's posterior mean and second moment about y, under a normal population."""
    pull = error**2 / (error**2 + sd**2)
    shift = pull * (mean - y)
    return shift, shift**2 + pull * sd**2


def log_blurred_box(y, error, low, high):
    """A uniform population seen through a normal error."""
    near, far = np.minimum(high - y, y - low) / error, -np.maximum(high - y, y - low) / error
    return log_ndtr(near) + np.log(-np.expm1(log_ndtr(far) - log_ndtr(near))) - np.log(high - low)


class Cells:
    """Σ over narrow cells of the population's mass times the likelihood, which holds for any width or edge."""

    def __init__(self, edges, y, error, measure=lambda x: x):
        self.edges, self.y, self.x = edges, y, (edges[1:, None] + edges[:-1, None]) / 2
        self.likelihood = np.exp(-0.5 * ((measure(self.x) - y) / error) ** 2)

    def log_marginal(self, below):
        """`below` is the population's CDF at the edges."""
        return np.log(np.diff(below) @ self.likelihood).sum(1)

    def moments(self, below):
        total, first, second = (np.diff(below) @ (self.likelihood * (self.x - self.y) ** k) for k in range(3))
        return first / total, second / total


def log_joint_gauss(groups, mean, covariance):
    """Groups of (values, their shared error covariance). `mean` and `covariance` are nested lists of columns."""
    total = 0
    for y, errors in groups:
        size, gap = range(len(mean)), [centre - m for centre, m in zip(y.mean(0), mean, strict=True)]
        c = [[covariance[i][j] + errors[i, j] for j in size] for i in size]
        own = np.cov(y.T, bias=True)
        s = [[own[i, j] + gap[i] * gap[j] for j in size] for i in size]
        for k in size:  # regress the later coordinates on each in turn, in the model and in the data's scatter
            total = total - len(y) / 2 * (np.log(c[k][k]) + s[k][k] / c[k][k])
            b = [c[i][k] / c[k][k] for i in size]
            for i in size[k + 1 :]:
                for j in size[k + 1 :]:
                    c[i][j] = c[i][j] - b[i] * c[k][j]
                    s[i][j] = s[i][j] - b[i] * s[k][j] - b[j] * s[i][k] + b[i] * b[j] * s[k][k]
    return total[:, 0]
