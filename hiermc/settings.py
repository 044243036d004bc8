"""What a user may say about sampling: the `sampler` section of a job."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from hiermc.errors import InputError, require_type, whole_number

MAX_ENSEMBLES = 256


@dataclass(frozen=True)
class Settings:
    ess: int = 1000
    """The bulk and tail ESS that every hyper-parameter must reach."""
    seed: int = 0
    ensembles: int = 4
    """Independent sets of walkers. They, not the machine, fix the draws."""
    method: Literal["pooled", "flat"] = "pooled"
    max_seconds: float = 3600
    checkpoint_seconds: float = 60
    max_variance: float = 1
    """Hyper-parameters at which samples and injections leave ln L with more Monte Carlo variance are kept out."""

    def __post_init__(self) -> None:
        for key in ("ess", "seed", "ensembles"):
            vars(self)[key] = whole_number(getattr(self, key), "sampler", key)
        for key in ("max_seconds", "checkpoint_seconds"):
            require_type(getattr(self, key), Real, "a number", "sampler", key)
        rules = {
            "ess": (self.ess >= 1, "must be at least 1"),
            "seed": (self.seed >= 0, "must not be negative"),
            "ensembles": (2 <= self.ensembles <= MAX_ENSEMBLES, f"must be 2 to {MAX_ENSEMBLES}; R-hat compares them"),
            "method": (self.method in ("pooled", "flat"), "must be pooled or flat"),
            "max_seconds": (self.max_seconds > 0, "must be positive"),
            "max_variance": (self.max_variance > 0, "must be positive"),
            "checkpoint_seconds": (self.checkpoint_seconds > 0, "must be positive"),
        }
        for key, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"{rule}, not {getattr(self, key)}.", ("sampler", key))
