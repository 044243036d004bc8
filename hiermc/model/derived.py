"""Functions of the hyper-parameters that are reported beside them."""

from collections.abc import Mapping

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import InputError, require_type, suggest, under
from hiermc.model.priors import Priors
from hiermc.slots import Slot, SlotLike, refuse_non_name, resolved, slot


class Derived:
    """Each may read the hyper-parameters, and those before it. They take no part in sampling."""

    def __init__(
        self, derived: Mapping[str, SlotLike] | None, priors: Priors, parameters: tuple[str, ...] = ()
    ) -> None:
        require_type(derived, Mapping | None, "a dict, such as {'ratio': 'a / b'}", "derived")
        self.slots: dict[str, Slot] = {}
        self.fixed = priors.fixed
        for name, given in (derived or {}).items():
            require_type(name, str, "a name", "derived")
            known = [*priors.ranges, *self.slots]
            with under("derived", name):
                if name in (*known, *priors.written, *parameters):
                    raise InputError("is already the name of a hyper-parameter or a source parameter.")
                self.slots[name] = resolved(slot(given), known.__contains__)
                for unknown in sorted(self.slots[name].names.difference(known)):
                    refuse_non_name(unknown)
                    cause = f"'{unknown}' is not a hyper-parameter or an earlier derived value."
                    raise InputError(cause + suggest(unknown, known))
        self.names = tuple(self.slots)

    def values(self, hypers: Values) -> dict[str, Array]:
        """Those that follow from `hypers`."""
        values = {**self.fixed, **hypers}
        for name, given in self.slots.items():
            if given.names <= values.keys():
                values[name] = given(values)
        return {name: values[name] for name in self.slots if name in values}

    def truth(self, truth: Mapping[str, float]) -> dict[str, float]:
        values = self.values({name: np.asarray(value) for name, value in truth.items()})
        return {name: float(value) for name, value in values.items() if np.isfinite(value)}
