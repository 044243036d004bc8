"""Small posteriors that can be drawn exactly, by rejection, and the drift that a move gives to such draws."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.special import ndtri

import hiermc as h
from hiermc.sampler.components import Components
from hiermc.sampler.jumps import Jumps
from hiermc.sampler.move import Tuning
from hiermc.sampler.proposal import Fit

WALKERS = 6000
LIMIT = 4.5
"""Standard errors. A sound move exceeds it in one of a case's statistics with a chance of about 1 in 3000."""

# Two sources, each with x measured as it is and d as 1/d, with correlated errors.
X, X_ERROR = np.array([0.9, -0.2]), np.array([0.6, 1.0])
PARALLAX, PARALLAX_ERROR = np.array([0.7, 1.3]), np.array([0.5, 0.4])
CORR = np.array([0.6, -0.5])
PRIORS = {"a": (-1.5, 0.5), "b": (0.6, 2.0)}


@dataclass(frozen=True)
class Case:
    population: list
    draw: Callable
    """x and d, given a, b and a generator. It shares no code with `population`."""
    carried: list = field(default_factory=lambda: [[False, False], [False, False]])
    """(coordinate, source)."""
    calibrated: bool = False
    """Whether x's error is b and its offset is a."""
    single_precision: bool = False

    def model(self):
        columns = {"x": X, "x_error": X_ERROR, "p": PARALLAX, "p_error": PARALLAX_ERROR, "x_p_corr": CORR}
        x = h.Measured(error="b", offset="a") if self.calibrated else h.Measured()
        likelihood = h.Gaussian({"x": x, "d": h.Measured("p", coordinate="inverse")})
        return h.Model(columns, likelihood, self.population, PRIORS)

    def tuning(self, branches):
        """Proposals that are wrong on purpose, and differently in each branch, so that no term cancels."""
        root = np.array([[[0.7, 1.1], [0, 0]], [[0.4, -0.3], [0.9, 0.6]]])
        mean = np.array([[0.3, -0.4], [-0.2, 0.5]])
        plan = [Fit(np.array(self.carried), mean * (-1) ** k, root * 1.8**k) for k in range(branches)]
        roots = np.array([[[0.7, 0], [0.3, 0.6]], [[1.0, 0], [-0.4, 0.8]]])
        shape = Components(np.array([0.7, 0.3]), np.array([[0.6, -0.5], [-0.5, 0.4]]), roots)
        return Tuning(
            [plan], Jumps(shape, shape), 2 + np.arange(plan[0].mean.shape[1]) % 2, 1, 2, self.single_precision
        )


def _plain(a, b, rng):
    d = rng.lognormal(0, 0.4, (len(a), 2))
    return rng.normal(a, b, d.shape), d


def _conditional(a, b, rng):
    d = rng.gamma(2, b, (len(a), 2))
    return rng.normal(a, d), d


def _boxed(a, b, rng):
    return rng.uniform(a, 1, (len(a), 2)), rng.uniform(0.4, b, (len(a), 2))


def _mixed(a, b, rng):
    x, d = _plain(a, b, rng)
    return np.where(rng.random(x.shape) < 0.4, rng.normal(a, 0.3, x.shape), x), d


_DISTANCE = h.LogNormal(of="d", mu=0, sigma=0.4)
_PLAIN = [h.Normal(of="x", mean="a", sd="b"), _DISTANCE]
_CONDITIONAL = [h.Normal(of="x", mean="a", sd="d"), h.Gamma(of="d", shape=2, scale="b")]
_BOXED = [h.Uniform(of="x", min="a", max=1), h.Uniform(of="d", min=0.4, max="b")]
_COMPONENTS = [h.Normal(mean="a", sd=0.3), h.Normal(mean="a", sd="b")]
_MIXED = [h.Mixture(of="x", components=_COMPONENTS, weights=[0.4]), _DISTANCE]
_SOME = [[True, False], [True, True]]
CASES = {
    "frozen": Case(_PLAIN, _plain),
    "float32": Case(_PLAIN, _plain, single_precision=True),
    "carried": Case(_CONDITIONAL, _conditional, _SOME),
    "calibrated": Case(_PLAIN, _plain, _SOME, calibrated=True),
    "edges": Case(_BOXED, _boxed, [[False, True], [False, False]]),
    "mixture": Case(_MIXED, _mixed, [[False, True], [False, False]]),
}


@cache
def exact_draws(name):
    """Scores, (walker, score), and residuals, (walker, residual, source): prior draws kept in proportion to L."""
    case, rng, kept = CASES[name], np.random.default_rng(0), []
    while sum(len(part[0]) for part in kept) < WALKERS:
        shares = rng.random((2, 100_000, 1))
        a, b = (low + (high - low) * share for (low, high), share in zip(PRIORS.values(), shares, strict=True))
        x, d = case.draw(a, b, rng)
        error, offset, least = (b, a, PRIORS["b"][0]) if case.calibrated else (X_ERROR, 0, X_ERROR)
        u, v = (x - X + offset) / error, (1 / d - PARALLAX) / PARALLAX_ERROR
        likelihood = least / error * np.exp(-(u**2 - 2 * CORR * u * v + v**2) / (2 - 2 * CORR**2))
        keep = rng.random(len(a)) < likelihood.prod(1)
        kept.append((ndtri(shares[:, keep, 0].T), np.stack([u[keep], v[keep]], 1)))
    return tuple(np.concatenate(parts)[:WALKERS] for parts in zip(*kept, strict=True))


def drift(before, after):
    """The largest change in a mean or a second moment, in standard errors. Walkers are independent, so it is exact."""
    old, new = (np.column_stack([scores, rest.reshape(WALKERS, -1)]) for scores, rest in (before, after))
    rows, columns = np.triu_indices(old.shape[1] + 1)

    def statistics(state):
        bounded = np.column_stack([np.ones(WALKERS), np.tanh((state - old.mean(0)) / old.std(0) / 2)])
        return bounded[:, rows] * bounded[:, columns]

    change = statistics(new) - statistics(old)
    change = change[:, change.any(0)]
    return float(np.abs(change.mean(0) / change.std(0)).max() * WALKERS**0.5)
