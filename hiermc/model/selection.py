"""Which sources make it into a catalogue. It is always the noisy data that decide, never the true values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from hiermc.errors import InputError, require_type, under
from hiermc.likelihoods.base import Detection, Likelihood
from hiermc.model.injections import FoundInjections, Injections


@dataclass(frozen=True)
class Selection:
    """One of `min_snr`, for LISA; `measured`, {name: [low, high]} with None for no bound; and `injections`."""

    min_snr: float | None = None
    measured: Mapping[str, Sequence[float | None]] | None = None
    injections: Injections | None = field(default=None, repr=False)

    def detection(self, likelihood: Likelihood) -> Detection:
        with under("selection"):
            if (self.min_snr is not None) + bool(self.measured) + bool(self.injections) != 1:
                raise InputError("needs one of min_snr, measured and injections, and only one.")
            if self.injections:
                with under("bounds"):
                    bounds = {name: _bounds(name, pair) for name, pair in self.injections.bounds.items()}
                return FoundInjections(self.injections, likelihood.parameters, bounds)
            if self.min_snr is not None:
                require_type(self.min_snr, Real, "a number", "min_snr")
                if not 0 < self.min_snr < np.inf:
                    raise InputError(f"must be positive, not {self.min_snr:g}.", ("min_snr",))
                with under("min_snr"):
                    return likelihood.snr_detection(self.min_snr)
            with under("measured"):
                return likelihood.threshold({name: _bounds(name, pair) for name, pair in (self.measured or {}).items()})


def _bounds(name: str, pair: Sequence[float | None]) -> tuple[float, float]:
    if (
        not isinstance(pair, list | tuple)
        or len(pair) != 2
        or not all(isinstance(bound, Real | None) for bound in pair)
    ):
        raise InputError("must be [low, high], with null or .inf for no bound.", (name,))
    low, high = (
        default if bound is None else float(bound) for bound, default in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if not low < high:
        raise InputError(f"the lower bound, {low:g}, must be below the upper one, {high:g}.", (name,))
    return low, high
