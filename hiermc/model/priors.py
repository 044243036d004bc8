"""The priors, and the coordinates that they give the hyper-parameters.

The sampler moves *scores*: numbers that are standard normal under the priors, so that no proposal leaves a prior's
support and every scale is of order one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hiermc.arrays import Array, log_normal, stream
from hiermc.errors import InputError, suggest, under
from hiermc.populations import Dirichlet, Distribution, MultivariateNormal, Product, Uniform, Univariate
from hiermc.populations.power_law import uniform_quantile
from hiermc.probes import probes
from hiermc.slots import Computed, Name, Number, Slot, refuse_non_name, slot, with_names

PriorLike = Distribution | Sequence[float | str] | float


@dataclass(frozen=True)
class _Rescaled:
    """A prior with no quantile function, such as a mixture. Its scores are its values, centred and scaled."""

    distribution: Distribution
    centre: dict[str, float]
    scale: dict[str, float]

    @property
    def of(self) -> tuple[str, ...]:
        return self.distribution.of


class Priors:
    """One prior for each hyper-parameter: a distribution, [low, high] for a uniform one, or a number that fixes it."""

    def __init__(self, priors: Mapping[str, PriorLike]) -> None:
        self.fixed: dict[str, Array] = {}
        self.derived: dict[str, Slot] = {}
        self.written: dict[str, Distribution] = {}
        names: list[str] = []
        for key, prior in priors.items():
            with under("priors", key):
                names += self._add(key, prior)
        self.names = tuple(names)
        """The hyper-parameters that results report, in the user's order."""
        known = {*names, *self.fixed}.__contains__
        for key, written in self.written.items():
            with under("priors", key):
                self.written[key] = with_names(written, known)
        self.joint = self._joined()
        self.ranges = self._ranges()
        self._steps = self._coordinates()
        self.size = len(self.joint.of)
        order = [name for step in self._steps for name in step.of]
        boxes = [step.of[0] for step in self._steps if type(step) is Uniform and not step.needs]
        self._boxes = {name: order.index(name) for name in boxes}
        self._box_edges = np.transpose([self.ranges[name] for name in boxes])

    def values(self, scores: Array) -> tuple[dict[str, Array], Array]:
        """Every hyper-parameter at these scores, (..., size), and the scores' log density."""
        values, columns = dict(self.fixed), scores.transpose(-1, *range(scores.ndim - 1))
        if self._boxes:  # all in one pass, since most priors are of this kind
            edges = self._box_edges.reshape(2, -1, *[1] * (scores.ndim - 1))
            values.update(zip(self._boxes, uniform_quantile(columns[list(self._boxes.values())], *edges), strict=True))
        log_density, first = log_normal(scores).sum(-1), 0
        for step in self._steps:
            own, first = slice(first, first + len(step.of)), first + len(step.of)
            if isinstance(step, _Rescaled):
                values |= {n: step.centre[n] + step.scale[n] * z for n, z in zip(step.of, columns[own], strict=True)}
                log_density += step.distribution.log_density(values) + np.log(list(step.scale.values())).sum()
                log_density -= log_normal(columns[own]).sum(0)
            elif step.of[0] not in self._boxes:
                if isinstance(step, Dirichlet):
                    values |= step.from_scores(scores[..., own], values)
                else:
                    values[step.of[0]] = step.from_score(columns[own.start], values)
                log_density = np.where(np.isfinite(values[step.of[-1]]), log_density, -np.inf)
        return self.completed(values), log_density

    def completed(self, free: dict[str, Array]) -> dict[str, Array]:
        """With the fixed hyper-parameters, and those that follow from the free ones."""
        values = self.fixed | free
        return values | {name: derived(values) for name, derived in self.derived.items()}

    def scores(self, truth: Mapping[str, float]) -> Array:
        """The inverse of `values`, at the true hyper-parameters."""
        if missing := [name for name in self.joint.of if name not in truth]:
            raise InputError(f"needs a value for {', '.join(missing)}.", ("truth",))
        values = {name: np.asarray(value) for name, value in truth.items()} | self.fixed
        scores: dict[str, Array] = {}
        for step in self._steps:
            if isinstance(step, _Rescaled):
                scores |= {name: (values[name] - step.centre[name]) / step.scale[name] for name in step.scale}
            else:
                factors = (factor for factor in step.branches()[0].factors if isinstance(factor, Univariate))
                scores |= {factor.of[0]: factor.to_score(values[factor.of[0]], values) for factor in factors}
        if outside := [name for name, score in scores.items() if not np.isfinite(score)]:
            raise InputError("must lie inside its prior, and not on an edge.", ("truth", outside[0]))
        return np.array(list(scores.values()), float)

    def simplices(self) -> Array:
        """For each Dirichlet prior, which scores are its shares: (prior, score)."""
        owners = np.repeat(np.arange(len(self._steps)), [len(step.of) for step in self._steps])
        return owners == np.flatnonzero([isinstance(step, Dirichlet) for step in self._steps])[:, None]

    def table(self, scores: Array) -> Array:
        """The reported hyper-parameters, (..., name)."""
        values = self.values(scores)[0]
        return np.stack([np.broadcast_to(values[name], scores.shape[:-1]) for name in self.names], -1)

    def draw_scores(self, count: int, rng: np.random.Generator) -> Array:
        """A Latin hypercube of prior draws, (count, size)."""
        strata = rng.permuted(np.tile(np.arange(count), (self.size, 1)), axis=1)
        columns = iter(ndtri((strata + rng.random(strata.shape)) / count))
        values, scores = dict(self.fixed), []
        for step in self._steps:
            if isinstance(step, Univariate):
                scores.append(next(columns))
                values[step.of[0]] = step.from_score(scores[-1], values)
            elif isinstance(step, Dirichlet):
                scores += [next(columns) for _ in step.of]
                values |= step.from_scores(np.stack(scores[-len(step.of) :], -1), values)
            else:
                values |= step.distribution.draw(values, (count,), rng)
                scores += [(values[name] - step.centre[name]) / step.scale[name] for name in step.scale]
        return np.stack(scores, -1)

    def _add(self, key: str, prior: PriorLike) -> list[str]:
        if isinstance(prior, Sequence) and not isinstance(prior, str):
            if len(prior) != 2:
                raise InputError(f"a uniform prior is [low, high], not a list of {len(prior)}.")
            prior = Uniform(min=prior[0], max=prior[1])
        if not isinstance(prior, Distribution):
            if not isinstance(given := slot(prior), Number) or not np.isfinite(given.value):
                raise InputError(f"expected [low, high], a distribution or a finite number, not {prior!r}.")
            self.fixed[key] = given({})
            return []
        if isinstance(prior, Dirichlet) and not prior.of:
            *shares, rest = (f"{key}[{i}]" for i in range(prior.size))
            self.written[key] = prior.named(*shares)
            self.derived[rest] = Computed(_rest, [Name(share) for share in shares])
            return [*shares, rest]
        if isinstance(prior, MultivariateNormal) and not prior.of:
            prior = prior.named(*(f"{key}[{i}]" for i in range(prior.size)))
        self.written[key] = prior if prior.of else prior.named(key)
        return list(self.written[key].of)

    def _joined(self) -> Product:
        if not self.written:
            raise InputError("no hyper-parameter is free, so there is nothing to sample.", ("priors",))
        known = [*self.names, *self.fixed]
        for key, prior in self.written.items():
            for place, given in prior.slots():
                for name in sorted(given.names - (set(known) - set(self.derived))):
                    with under("priors", key, *place):
                        refuse_non_name(name)
                    raise InputError(f"'{name}' has no prior.{suggest(name, known)}", ("priors", key, *place))
            if twice := set(prior.of) & set(self.fixed):
                raise InputError(f"'{twice.pop()}' is also fixed.", ("priors", key))
        try:
            return Product(list(self.written.values()))
        except InputError as error:
            keys = list(self.written)
            raise InputError(error.cause, ("priors", *(keys[int(index)] for index in error.key[:1]))) from None

    def _ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value of every hyper-parameter."""
        ranges = {name: (float(value), float(value)) for name, value in self.fixed.items()}
        for part in self.joint.parts:
            # An edge that reads other hyper-parameters reaches as far as they can take it.
            widest, tried = part.bounds(self.fixed), part.bounds(probes({n: ranges[n] for n in sorted(part.needs)}))
            for name in part.of:
                low, high = np.fmin.reduce(tried[name][0], None), np.fmax.reduce(tried[name][1], None)
                ranges[name] = float(np.fmax(widest[name][0], low)), float(np.fmin(widest[name][1], high))
        for key, prior in self.written.items():
            with under("priors", key):
                prior.check(ranges)
        return ranges | dict.fromkeys(self.derived, (0.0, 1.0))

    def _coordinates(self) -> list[Univariate | Dirichlet | _Rescaled]:
        steps: list[Univariate | Dirichlet | _Rescaled] = []
        values, rng = dict(self.fixed), stream(0)
        for part in self.joint.parts:
            values |= part.draw(values, (256,), rng)
            branch, *others = part.branches()
            univariate = [factor for factor in branch.factors if isinstance(factor, Univariate)]
            if isinstance(part, Dirichlet):
                steps.append(part)
            elif not others and len(univariate) == len(branch.factors):
                steps += univariate
            else:
                low, centre, high = (
                    {name: np.nanquantile(values[name], q) for name in part.of} for q in (0.16, 0.5, 0.84)
                )
                steps.append(_Rescaled(part, centre, {name: (high[name] - low[name]) / 2 for name in part.of}))
        return steps


def _rest(*shares: Array) -> Array:
    return np.asarray(1 - sum(shares))
