"""A mission's data in the frequency domain, and the TDI factor that takes them to strain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array

GENERATIONS = (0, 1, 2)
NULL_MARGIN = 0.05
"""The least |sin(generation · 2π f L/c)| that is divided out. Nearer a zero, the flexing of the arms decides it."""


@dataclass(frozen=True)
class Spectrum:
    """d_k = dt Σ_n d(n dt) exp(-2πi k n / samples), at the frequencies k / duration for each k in `bins`."""

    origin: str
    duration: float
    bins: range
    channels: tuple[str, ...]
    generation: int
    """Of the TDI combinations, in fractional frequency. 0 is strain."""
    noiseless: bool
    read: Callable[[Sequence[str], range], Array]
    """These channels at these bins. The numbers stay in their file, so that a model is light to send to a worker."""

    def factor(self, arm_phase: Array) -> Array:
        """Data over strain."""
        round_trip = np.exp(-2j * arm_phase)
        first = 2j * arm_phase * (1 - round_trip)
        return (np.ones_like(first), first, first * (1 - round_trip**2))[self.generation]

    def nulled(self, arm_phase: Array) -> Array:
        """Whether the factor is near one of its zeros. That at frequency 0 does not depend on the arms."""
        angle = self.generation * arm_phase
        return (angle > 1) & (np.abs(np.sin(angle)) < NULL_MARGIN)
