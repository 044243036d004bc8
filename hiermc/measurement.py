"""What a likelihood tells a chain file of its data, so that plots need no model."""

from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array


class Measurement(NamedTuple):
    """One source parameter as it was measured."""

    value: Array
    error: Array
    coordinate: str
    """What `value` and `error` are in: linear, inverse, log or log10."""
    side: Array | None = None
    """If some values are limits: -1 for an upper one, 1 for a lower one, else 0. A limit's `error` means nothing."""

    @property
    def sides(self) -> Array:
        return np.zeros(len(self.value)) if self.side is None else self.side
