"""Exact posteriors of a few hyper-parameters, by Gauss-Legendre quadrature. Nothing here comes from hiermc."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Legendre
from numpy.polynomial.legendre import legvander
from scipy.special import roots_legendre

NODES = {1: 200, 2: 64, 3: 48, 4: 24, 5: 22}
DEPTH = 14
"""The box shrinks to where ln posterior is within this of its peak."""
CHUNK, MAX_PASSES = 2048, 200


@dataclass(frozen=True)
class Span:
    """A range of u. The value is u, or centre + scale · sinh(u), which resolves a narrow core within wide tails."""

    low: float
    high: float
    centre: float = 0.0
    scale: float | None = None

    @classmethod
    def about(cls, centre, scale, low, high):
        return cls(*np.arcsinh((np.array([low, high]) - centre) / scale), centre, scale)

    def nodes(self, count):
        t, weights = roots_legendre(count)
        return self.low + (t + 1) / 2 * (self.high - self.low), weights

    def value(self, u):
        return self.centre + self.scale * np.sinh(u) if self.scale else u

    def log_slope(self, u):
        return np.log(np.cosh(u)) if self.scale else 0 * u


class Posterior:
    """`log_density` takes each name as a column of values, and returns a flat array."""

    def __init__(self, log_density, spans, refine=1.0):
        self.spans, self.count = dict(spans), int(NODES[len(spans)] * refine)
        for _ in range(MAX_PASSES):
            if not self._reframed(self._evaluate(log_density, self.count // 2), spans):
                break
        else:
            raise RuntimeError("the box did not settle on the posterior")
        log_grid = self._evaluate(log_density, self.count)
        self.mass = np.exp(log_grid - log_grid.max())
        for axis in range(len(spans)):
            self.mass *= np.expand_dims(roots_legendre(self.count)[1], self._others(axis))
        self.mass /= self.mass.sum()

    def moments(self, name):
        """Mean and sd."""
        u, mass = self._marginal(name)
        x = self.spans[name].value(u)
        return mass @ x, np.sqrt(mass @ (x - mass @ x) ** 2)

    def quantile(self, name, share):
        return np.interp(share, *self._cumulative(name)[::-1])

    def share_below(self, name, value):
        return np.interp(value, *self._cumulative(name))

    def average(self, function):
        """The posterior mean of a function of the columns that returns (..., node, source)."""
        held = np.flatnonzero(self.mass > 1e-14)
        parts = np.array_split(held, -(-len(held) // CHUNK))
        total = sum(self.mass.flat[part] @ np.asarray(function(**self._columns(part))) for part in parts)
        return total / self.mass.flat[held].sum()

    def _others(self, axis):
        return tuple(other for other in range(len(self.spans)) if other != axis)

    def _marginal(self, name):
        return self.spans[name].nodes(self.count)[0], self.mass.sum(self._others(list(self.spans).index(name)))

    def _cumulative(self, name):
        span, orders = self.spans[name], np.arange(self.count)
        series = self._marginal(name)[1] @ legvander(roots_legendre(self.count)[0], orders[-1]) * (orders + 0.5)
        u, below = Legendre(series, [span.low, span.high]).integ().linspace(8000)
        return span.value(u), np.maximum.accumulate((below - below[0]) / (below[-1] - below[0]))

    def _columns(self, flat):
        index = np.unravel_index(flat, [len(values) for values in self._values])
        return {name: values[i, None] for name, values, i in zip(self.spans, self._values, index, strict=True)}

    def _evaluate(self, log_density, count):
        nodes = [span.nodes(count)[0] for span in self.spans.values()]
        self._values = [span.value(u) for span, u in zip(self.spans.values(), nodes, strict=True)]
        size = count ** len(nodes)
        with np.errstate(all="ignore"):
            parts = np.array_split(np.arange(size), -(-size // CHUNK))
            grid = np.concatenate([log_density(**self._columns(part)) for part in parts])
        grid = np.fmax(grid, -np.inf).reshape((count,) * len(nodes))
        for axis, (span, u) in enumerate(zip(self.spans.values(), nodes, strict=True)):
            grid += np.expand_dims(span.log_slope(u), self._others(axis))
        return grid

    def _reframed(self, log_grid, limits):
        """Shrink the box about the posterior, and push out any side that cuts it. Whether anything changed."""
        before = dict(self.spans)
        for axis, (name, span) in enumerate(before.items()):
            depth, width = log_grid.max() - log_grid.max(self._others(axis)), span.high - span.low
            held = np.flatnonzero(depth < DEPTH)
            ends = np.r_[span.low, span.nodes(len(log_grid))[0], span.high]
            low, high = ends[held[0]], ends[held[-1] + 2]
            low = max(low - 0.3 * width * (depth[0] < DEPTH - 4), limits[name].low)
            high = min(high + 0.3 * width * (depth[-1] < DEPTH - 4), limits[name].high)
            if high - low < 0.8 * width or low < span.low or high > span.high:
                self.spans[name] = replace(span, low=low, high=high)
        return self.spans != before
