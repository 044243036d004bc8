"""What a run hands over to be stored: plain arrays and text, with no model and no user's code."""

from dataclasses import dataclass, field
from typing import Any

from hiermc.arrays import Array
from hiermc.errors import InputError
from hiermc.measurement import Measurement


@dataclass(frozen=True)
class SourcePosteriors:
    """The posterior of every source. Arrays are empty of draws, and NaN, before the first step after warm-up."""

    mean: dict[str, Array]
    """By source parameter, each (source,); `sd` likewise."""
    sd: dict[str, Array]
    draws: dict[str, Array]
    """A bounded number of draws, each (draw, source). There may be none for a very large catalogue."""
    membership: dict[str, Array]
    """The probability of belonging to each mixture component, by its label."""
    turnover: Array
    """The share of sweeps in which the source moved."""


@dataclass(frozen=True)
class Curve:
    """The population's marginal density of one source parameter, for a number of posterior draws."""

    grid: Array
    density: Array
    """(draw, grid point)."""


@dataclass(frozen=True)
class Record:
    """A whole chain file."""

    names: tuple[str, ...]
    draws: Array
    """Hyper-parameters after warm-up, (ensemble, walker, step, name). There are no steps during warm-up."""
    log_prob: Array
    """(ensemble, walker, step)."""
    accepted: Array
    """The number of steps in which each (ensemble, walker) moved."""
    summary: dict[str, Any]
    """The verdict and the statistics, as `--json` prints them."""
    job: str
    """The completed job as YAML; empty for a model built from objects."""
    seed: int
    fingerprint: dict[str, str]
    """What must not change on resuming, each part as a hash or a short text."""
    sources: SourcePosteriors
    measurements: dict[str, Measurement]
    curves: dict[str, Curve]
    state: dict[str, Any] = field(default_factory=dict)
    """All that resuming needs: nested dicts and lists of arrays, numbers, text and None."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Plain data for the plots of particular models, such as `galaxy` and `mission`."""
    predicted: dict[str, Array] = field(default_factory=dict)
    """New sources from the posterior-predictive population, by parameter. Only a Galaxy or a mission has them."""
    per_draw: dict[str, Array] = field(default_factory=dict)
    """Monte Carlo variances, the detected fraction and the merger rate, each shaped as `log_prob`."""
    rate: Curve | None = None
    """The merger rate R(z), for evenly spaced draws."""
    redshift: str = ""
    """The source parameter that is its z."""
    source_names: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    """The kind of each factor of the population."""

    def require_draws(self) -> None:
        """Refuse a chain that has not got beyond warm-up."""
        if self.draws.shape[2] == 0:
            raise InputError("the chain has no draws, since its run has not finished warm-up. Continue with --resume.")

    def require_rate(self) -> Curve:
        if not self.rate:
            raise InputError("the chain has no merger rate, which needs a redshift model and injections with `years`.")
        return self.rate
