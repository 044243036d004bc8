"""Try a user's distribution before sampling: its integral, its draws, and whether it works element by element."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hiermc.arrays import Array, Values, numerical, stream
from hiermc.errors import InputError
from hiermc.own.code import listed
from hiermc.own.density import LOOSE, PIECES, TOLERANCES, Density, edge_names
from hiermc.own.digest import digest, is_own
from hiermc.own.distributions import OwnFactor
from hiermc.own.quadrature import Integral
from hiermc.populations import Factor, Univariate
from hiermc.populations.scratch import Scratch

FINER = {1: 256, 2: 6, 3: 2}
"""By dimension, how much finer the grid is that looks for what the usual one misses."""
DRAWS = 4000
KS_LIMIT = 3.0
"""Two right samples differ by more than this Kolmogorov-Smirnov statistic with a chance of 3e-8."""


def code_digest(factor: Factor) -> str:
    """What stands for the user's code in a factor. It is empty for hiermc's own."""
    if isinstance(factor, OwnFactor):
        return str(factor.density)
    return digest(type(factor)) if is_own(type(factor).__module__) else ""


@numerical
def try_factor(factor: Factor, values: Values) -> None:
    """`values` are single numbers."""
    at = listed({name: values[name] for name in sorted(factor.needs)}) or "its slots' values"
    if isinstance(factor, OwnFactor):
        _try_density(factor.density, factor.slot_values(values), at)
    elif len(factor.of) in PIECES:
        _try_subclass(factor, values, at)


def require_elementwise(name: str, together: Array, alone: Array) -> None:
    if not np.allclose(together, alone, rtol=1e-6, atol=1e-6):
        raise InputError(
            f"{name} gives a point another value alone than among others. It must work element by element, "
            "with no sum, mean or maximum over its arguments and no random numbers."
        )


def _try_density(density: Density, s: Values, at: str) -> None:
    name, size = density.function.name, density.size
    if not all(s[low] < s[high] for low, high in edge_names(size)):
        return
    drawn = density.draws(s, (DRAWS,), stream(0))
    log_value = partial(density.log_value, s=s)
    require_elementwise(name, log_value(list(drawn))[:1], log_value(list(drawn[:, :1])))
    if size not in PIECES and density.normalised:
        return
    table = {key: np.atleast_1d(value) for key, value in s.items()}
    tolerance = TOLERANCES.get(size, LOOSE)
    fine = density.integral(table, tolerance, min(density.pieces, 2 * PIECES.get(size, 1)) * FINER.get(size, 1))
    if fine.log_total[0] == -np.inf:
        raise InputError(f"{name} is zero wherever it was tried, at {at}. Check min and max, or return its log.")
    if size == 1 and np.abs(fine.scores(np.array([-1e15, 1e15]), np.zeros(2, int))).min() < 4 < np.abs(drawn).max():
        raise InputError(f"{name} has no finite integral at {at}. Give it finite min and max.")
    if not fine.settled[0]:
        raise InputError(f"the integral of {name} does not converge at {at}. Is there a spike that is not integrable?")
    if density.normalised:
        _require_unit(name, fine, at, "Correct it, or leave out `normalised` and hiermc normalises it.")
    elif abs(missed := np.expm1(density.log_norm(s) - fine.log_total[0])) > 100 * tolerance:
        raise InputError(
            f"{name} has a feature too narrow for its grid at {at}: the integral is off by {abs(missed):.3%}. "
            f"Make the feature's position a slot, make it a mixture's component, or raise `pieces` ({density.pieces})."
        )
    if density.sampler:
        _require_draws(density.sampler.name, drawn, fine, log_value, at)


def _try_subclass(factor: Factor, values: Values, at: str) -> None:
    def log_density(x: list[Array], _: object = None) -> Array:
        return factor.log_density({**values, **dict(zip(factor.of, np.broadcast_arrays(*x), strict=True))})

    name, size, bounds = type(factor).__name__, len(factor.of), factor.bounds(values)
    low, high = np.array([bounds[each] for each in factor.of], float).T[..., None]
    drawn = factor.draw(values, (DRAWS,), stream(0))
    points = np.array([drawn[each] for each in factor.of])
    if not np.isfinite(points).all() and not (low < high).all():
        return
    if isinstance(factor, Univariate):
        _try_univariate(factor, points[0], values, at)
    fine = Integral(log_density, low, high, PIECES[size] * FINER[size], TOLERANCES[size], points[0, :16, None])
    _require_unit(name, fine, at, "A subclass must normalise itself, and a plain function need not.")
    _require_draws(f"{name}.{'quantile' if isinstance(factor, Univariate) else 'draw'}", points, fine, log_density, at)


def _try_univariate(factor: Univariate, x: Array, values: Values, at: str) -> None:
    name, z = type(factor).__name__, np.linspace(-1.5, 1.5, 7)
    if not isinstance(factor.log_pdf(factor.features(x), factor._slot_values(values), 0.0), Scratch):
        raise InputError(f"{name}.log_pdf must return a Scratch. Wrap its array: Scratch(array).")
    # The sampler moves sources by their scores, so a wrong one would bias the fit without a sign.
    if not np.allclose(factor.to_score(factor.from_score(z, values), values), z, atol=0.01):
        raise InputError(f"{name}.score is not the inverse of its quantile at {at}.")


def _require_unit(name: str, integral: Integral, at: str, advice: str) -> None:
    if not abs(integral.log_total[0]) < 100 * max(TOLERANCES[len(integral.low)], 1e-5):
        raise InputError(f"{name} integrates to {np.exp(integral.log_total[0]):.5g}, not 1, at {at}. {advice}")


def _require_draws(name: str, drawn: Array, fine: Integral, log_value: Callable[[list[Array]], Array], at: str) -> None:
    """Compare each parameter, and the density at the draws, which shows a wrong correlation too."""
    right = fine.draws(np.zeros(DRAWS, int), stream(1))
    for theirs, ours in zip([*drawn, log_value(list(drawn))], [*right, log_value(list(right))], strict=True):
        theirs, ours = np.sort(theirs.astype(np.float32)), np.sort(ours.astype(np.float32))  # so that ties stay ties
        gap = np.abs(np.searchsorted(theirs, ours, "right") - np.searchsorted(ours, ours, "right")).max() / DRAWS
        if gap * (DRAWS / 2) ** 0.5 > KS_LIMIT:
            raise InputError(f"{name} does not follow the density at {at}: their CDFs differ by {gap:.2f}.")
