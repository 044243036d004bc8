"""Joint distributions written as chains of one-dimensional conditionals: multivariate normal and Dirichlet."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.errors import InputError, Key, under
from hiermc.populations.arguments import (
    FINITE,
    POSITIVE,
    Domain,
    Names,
    check_keywords,
    computed,
    known_range,
    read_names,
    read_slots,
    refuse_self_reference,
)
from hiermc.populations.base import Distribution, Factor
from hiermc.populations.gamma import Beta
from hiermc.populations.incomplete import LOGIT_BETA
from hiermc.populations.normal import Normal
from hiermc.populations.product import Product, sum_slots
from hiermc.populations.scratch import Scratch, as_points, stacked
from hiermc.slots import Name, Slot, SlotLike


class Joint(Product):
    """A product that the user writes as one distribution, with a list in each slot."""

    domains: ClassVar[dict[str, Domain]]

    def __init__(self, of: tuple[str, ...], given: dict[str, list[Slot]]) -> None:
        self.given = given
        refuse_self_reference(of, self.slots())
        super().__init__([self._conditional(of, index) for index in range(len(of))])

    @abstractmethod
    def _conditional(self, of: tuple[str, ...], index: int) -> Factor:
        """The distribution of of[index], given the parameters before it."""

    def named(self, *of: str) -> Self:
        return type(self)(of, **self.given)  # type: ignore[arg-type]

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return (((name, index), slot) for name, slots in self.given.items() for index, slot in enumerate(slots))

    def check(self, ranges: Ranges) -> None:
        for key, slot in self.slots():
            with under(*key):
                self.domains[str(key[0])].check(slot, ranges)


class MultivariateNormal(Joint):
    """p(x) ∝ exp(−(x − mean)ᵀ C⁻¹ (x − mean) / 2), with C_ij = sd_i sd_j corr_ij

    `corr` is the upper triangle, row by row. `size` is the number of parameters.
    """

    required, optional = ("mean", "sd"), ("corr",)
    domains: ClassVar = {"mean": FINITE, "sd": POSITIVE, "corr": Domain("strictly between -1 and 1", -1, 1)}

    def __init__(self, /, of: Names = None, **slots: Sequence[SlotLike]) -> None:
        names = read_names(of)
        check_keywords(slots, self.required, self.optional)
        given = {"mean": read_slots(slots["mean"], "mean", len(names) or None, "one for each parameter")}
        self.size = len(given["mean"])
        given["sd"] = read_slots(slots["sd"], "sd", self.size, "one for each parameter")
        pairs = list(itertools.combinations(range(self.size), 2))
        if "corr" in slots:
            given["corr"] = read_slots(slots["corr"], "corr", len(pairs), "the upper triangle, row by row")
        self._corr = dict(zip(pairs, given.get("corr", ()), strict=False))
        super().__init__(names, given)

    def marginals(self) -> list[Distribution]:
        slots = dict(self.slots())
        return [Normal(name, mean=slots["mean", i], sd=slots["sd", i]) for i, name in enumerate(self.of)]

    def check(self, ranges: Ranges) -> None:
        super().check(ranges)
        reaches = [known_range(slot, ranges) for slot in self._leading_corr(self.size - 1)]
        numbers = [np.asarray(reach[0]) for reach in reaches if reach and reach[0] == reach[1]]
        if reaches and len(numbers) == len(reaches) and not _regression(self.size - 1, numbers)[1] > 0:
            raise InputError("these correlations cannot all hold: their matrix is not positive definite.", ("corr",))

    def _leading_corr(self, index: int) -> list[Slot]:
        """The correlations among the parameters up to this one: the lower triangle, row by row."""
        return [self._corr[column, row] for row in range(index + 1) for column in range(row) if self._corr]

    def _conditional(self, of: tuple[str, ...], index: int) -> Factor:
        mean, sd, corr = self.given["mean"][: index + 1], self.given["sd"][: index + 1], self._leading_corr(index)
        if not corr:
            return Normal(of[index], mean=mean[-1], sd=sd[-1])
        return Normal(
            of[index],
            mean=computed(partial(_conditional_mean, index), *map(Name, of[:index]), *mean, *sd, *corr),
            sd=computed(partial(_conditional_sd, index), sd[-1], *corr),
        )


@numerical
def _regression(index: int, corr: Sequence[Array]) -> tuple[list[Array], Array]:
    """Coefficients and residual variance of standardised variable `index` on those before it, by Gram–Schmidt.

    The variance is NaN or not positive unless the correlation matrix is positive definite.
    """
    entries = iter(corr)
    fits: list[tuple[list[Array], Array]] = [([], np.ones(()))]
    for size in range(1, index + 1):
        row = list(itertools.islice(entries, size))
        coefficients: list[Array] = []
        variance = np.ones(())
        for entry, (earlier, earlier_variance) in zip(row, fits, strict=True):
            covariance = entry - sum(c * r for c, r in zip(earlier, row, strict=False))
            slope = covariance / POSITIVE.admit(earlier_variance)
            coefficients = [*(c - slope * e for c, e in zip(coefficients, earlier, strict=True)), slope]
            variance = variance - slope * covariance
        fits.append((coefficients, variance))
    return fits[-1]


@numerical
def _conditional_mean(index: int, *arguments: Array) -> Array:
    """The arguments are the `index` earlier parameters, index + 1 means, as many sds, and the correlations."""
    rest = iter(arguments)
    earlier, mean, sd = (list(itertools.islice(rest, count)) for count in (index, index + 1, index + 1))
    result = mean[-1]
    for x, centre, width, coefficient in zip(earlier, mean, sd, _regression(index, list(rest))[0], strict=False):
        result = ((Scratch(as_points(x)) - centre) * (coefficient * sd[-1] / width) + result).array
    return result


@numerical
def _conditional_sd(index: int, sd: Array, *corr: Array) -> Array:
    return sd * np.sqrt(_regression(index, corr)[1])


class Share(Beta):
    """A beta distribution over what earlier shares have left of 1."""

    support = (0.0, 1.0)


class Dirichlet(Joint):
    """p(w) ∝ Π w_k^(concentration_k − 1) for shares w_k > 0 that sum to 1

    `size` is the number of shares. The last is the rest, so the distribution is over one name fewer.
    """

    required = ("concentration",)
    domains: ClassVar = {"concentration": POSITIVE}

    def __init__(self, /, of: Names = None, **slots: Sequence[SlotLike]) -> None:
        check_keywords(slots, self.required, self.optional)
        names = read_names(of)
        count = len(names) + 1 if names else None
        concentration = read_slots(slots["concentration"], "concentration", count, "one for each share, the last too")
        self.size = len(concentration)
        if self.size < 2:
            raise InputError("expected at least 2 values, one for each share.", ("concentration",))
        super().__init__(names, {"concentration": concentration})

    @numerical
    def from_scores(self, z: Array, values: Values) -> dict[str, Array]:
        """The shares whose conditionals have the scores z, (..., share), all in one pass.

        Each takes a Beta(its concentration, the sum of the later ones) fraction of what the earlier ones left.
        """
        concentration = np.moveaxis(stacked([given(values) for given in self.given["concentration"]]), 0, -1)
        logit = LOGIT_BETA.quantile(z, concentration[..., :-1], concentration[..., :0:-1].cumsum(-1)[..., ::-1])
        shares = expit(logit)
        shares[..., 1:] *= expit(-logit[..., :-1]).cumprod(-1)
        return dict(zip(self.of, np.moveaxis(shares, -1, 0), strict=True))

    def _conditional(self, of: tuple[str, ...], index: int) -> Factor:
        own, *later = self.given["concentration"][index:]
        return Share(of[index], alpha=own, beta=sum_slots(*later), scale=computed(_rest, *map(Name, of[:index])))


def _rest(*shares: Array) -> Array:
    return np.maximum(1 - sum(shares), 0.0)
