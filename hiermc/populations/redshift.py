"""The redshifts of mergers whose rate per comoving volume and source-frame time is R0 ψ(z)."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from hiermc.arrays import Array, Values, numerical
from hiermc.cosmology import COSMOLOGIES
from hiermc.errors import InputError, suggest
from hiermc.populations.arguments import FINITE, NOT_NEGATIVE, POSITIVE
from hiermc.populations.base import Plausible, Prepared
from hiermc.populations.family import Family, SlotValues
from hiermc.populations.rejection import draw_under_stairs
from hiermc.populations.scratch import Scratch, as_points, log_add, nan_outside
from hiermc.slots import Slot

NODES = 96


class RedshiftModel(Family):
    """p(z) = ψ(z) (dV_c/dz) / ((1+z) V) for 0 < z ≤ max, where V is the integral of the rest and ψ(0) = 1"""

    dimension = 1
    defaults: ClassVar = {"max": 2.3}
    extras = ("cosmology",)
    numbers_only = ("max",)

    def _read(self, slots: Mapping[str, Any]) -> dict[str, Slot]:
        self._cosmology_name = name = slots.get("cosmology", "Planck15")
        if not isinstance(name, str) or name not in COSMOLOGIES:
            raise InputError(f"there is no cosmology {name!r}.{suggest(str(name), COSMOLOGIES)}", ("cosmology",))
        self.cosmology = COSMOLOGIES[name]
        return super()._read({key: given for key, given in slots.items() if key != "cosmology"})

    def _rebuilt(self, of: tuple[str, ...], given: Mapping[str, Slot]) -> Self:
        return type(self)(of, cosmology=self._cosmology_name, **given)

    @property
    def max(self) -> float:
        return float(self._numbers["max"])

    @abstractmethod
    def log_psi(self, log_stretch: Array, s: SlotValues) -> Scratch:
        """ln ψ, from ln(1+z)."""

    @numerical
    def log_evolution(self, z: Array, values: Values) -> Array:
        """ln ψ(z), the merger rate relative to today's."""
        return self.log_psi(np.log1p(as_points(z)), self._slot_values(values)).array

    @numerical
    def log_volume(self, values: Values) -> Array:
        """ln V in Gpc³, in the shape of the slots' values. NaN where those make no distribution."""
        return self._log_volume(self._admitted(values))

    @property
    def plausible(self) -> Plausible:
        return dict.fromkeys(self.of, (0.0, 100.0, "this is a redshift, not a distance"))

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        return {self.of[0]: (np.zeros(()), np.asarray(self.max))}

    @numerical
    def prepare(self, points: Values) -> Prepared:
        z = as_points(points[self.of[0]])
        z = z + nan_outside(z, 0, self.max)
        fixed = Scratch(self._log_shell(z).astype(z.dtype), owned=True).settled()
        known = {name: points[name] for name in self.needs if name in points}
        varying = partial(self._varying, np.log1p(z), known)
        return Prepared.constant(fixed + varying({})) if len(known) == len(self.needs) else Prepared(fixed, varying)

    @numerical
    def _varying(self, log_stretch: Array, known: Values, values: Values) -> Array:
        s = self._admitted(self._gathered(known, values, log_stretch.ndim))
        return (self.log_psi(log_stretch, s) - self._log_volume(s)).settled()

    @numerical
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        table, rows = self._rows(values, shape)

        def log_density(z: Array, rows: Array) -> Array:
            return (self.log_psi(np.log1p(z), self._unstacked(table[:, rows])) + self._log_shell(z)).array

        knots = np.tile([0, *np.expm1(self._quadrature[0]), self.max], (table.shape[1], 1))
        return {self.of[0]: draw_under_stairs(log_density, knots, rows, rng)}

    def _log_shell(self, z: Array) -> Array:
        return np.log(self.cosmology.volume_slope(z) / (1 + z))

    def _log_volume(self, s: SlotValues) -> Array:
        log_stretch, volumes = self._quadrature
        s = SlotValues(**{name: np.asarray(value)[..., None] for name, value in vars(s).items()})
        return np.log(POSITIVE.admit(self.log_psi(log_stretch, s).apply(np.exp).array @ volumes))

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        """Gauss–Legendre nodes in ln(1+z), and the part of V that each holds if ψ = 1."""
        (nodes, weights), half = leggauss(NODES), np.log1p(self.max) / 2
        log_stretch = half * (1 + nodes)
        return log_stretch, half * weights * self.cosmology.volume_slope(np.expm1(log_stretch))


class RedshiftPowerLaw(RedshiftModel):
    """p(z) ∝ ψ (dV_c/dz) / (1+z) up to max, with ψ = (1+z)^lamb"""

    domains: ClassVar = {"lamb": FINITE, "max": POSITIVE}

    def log_psi(self, log_stretch: Array, s: SlotValues) -> Scratch:
        return Scratch(log_stretch) * s.lamb


class RedshiftMadauDickinson(RedshiftModel):
    """p(z) ∝ ψ (dV_c/dz) / (1+z) up to max, with ψ ∝ (1+z)^gamma / (1 + ((1+z)/(1+z_peak))^kappa)"""

    domains: ClassVar = {"gamma": FINITE, "kappa": FINITE, "z_peak": NOT_NEGATIVE, "max": POSITIVE}

    def log_psi(self, log_stretch: Array, s: SlotValues) -> Scratch:
        log_peak = np.log1p(s.z_peak)
        beyond = (Scratch(log_stretch) - log_peak) * s.kappa
        fall = log_add([beyond, Scratch(np.zeros((), log_stretch.dtype))])
        return Scratch(log_stretch) * s.gamma - fall + np.logaddexp(0, -s.kappa * log_peak)
