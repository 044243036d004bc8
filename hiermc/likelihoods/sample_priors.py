"""The prior under which posterior samples were drawn, as a density in the population's coordinates."""

from collections.abc import Sequence

import numpy as np
from scipy.special import spence, xlogy

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.cosmology import COSMOLOGIES, Cosmology
from hiermc.errors import InputError, suggest, under

DISTANCE_PRIORS = ("euclidean", "comoving")
MASS_PRIORS = {"detector_masses": (1, 2), "source_masses": (1, 0), "chirp_mass": (0, 1)}
"""The powers of m1 and 1 + z in each one's density in (m1, q, z)."""
SPIN_RANGES = {"a_1": (0, 1), "a_2": (0, 1), "cos_tilt_1": (-1, 1), "cos_tilt_2": (-1, 1)}
COORDINATES = ("mass_1", "mass_ratio", "mass_2", "redshift", "chi_eff", *SPIN_RANGES)
CHOICES = (
    "Give the name of a column that holds the prior's density, or flat, "
    "or for gravitational-wave events euclidean or comoving."
)
MISSING_PRIOR = f"is missing. It is the prior that the samples were drawn under. {CHOICES}"


def log_sample_prior(
    choice: str | None, catalogue: Catalogue, parameters: Sequence[str], cosmology: str | None
) -> Array:
    """ln π of each row, up to a constant. `choice` is a column, flat, or a distance prior with an optional +masses."""
    universe = cosmology_named(cosmology)
    with under("sample_prior"):
        if not choice:
            raise InputError(MISSING_PRIOR)
        if choice == "flat":
            return np.zeros(len(catalogue))
        if not names_column(choice):
            return _log_merger_prior(choice, catalogue, parameters, universe)
        if catalogue.find(choice) is None:
            raise InputError(f"{catalogue.origin} has no column '{choice}'. {CHOICES}")
        return _log_positive(catalogue, choice)


def names_column(choice: str) -> bool:
    return choice != "flat" and choice.partition("+")[0].strip() not in DISTANCE_PRIORS


def further_columns(choice: str | None, parameters: Sequence[str]) -> list[str]:
    """What a prior that is no column depends on, beside the parameters."""
    is_formula = choice and choice != "flat" and not names_column(choice)
    return ["mass_ratio"] if is_formula and "chi_eff" in parameters else []


def cosmology_named(name: str | None) -> Cosmology:
    if name is not None and name not in COSMOLOGIES:
        raise InputError(f"there is no cosmology '{name}'.{suggest(str(name), COSMOLOGIES)}", ("cosmology",))
    return COSMOLOGIES[name or "Planck15"]


def check_coordinates(parameters: Sequence[str], subject: str) -> None:
    """Refuse a population in whose coordinates the density of mergers, `subject`, has no formula here."""
    if unknown := [name for name in parameters if name not in COORDINATES]:
        cause = f"is known in {', '.join(COORDINATES)}, but the population covers {unknown[0]}"
    elif "mass_2" in parameters and ("mass_ratio" in parameters or "mass_1" not in parameters):
        cause = "has a density in mass_2 only together with mass_1, and without mass_ratio"
    elif "chi_eff" in parameters and SPIN_RANGES.keys() & set(parameters):
        cause = "has a density in chi_eff or in the spins' magnitudes and tilts, not in both"
    else:
        return
    raise InputError(f"{subject} {cause}. For this population, give the density as a column of a table.")


def log_spin_prior(catalogue: Catalogue, parameters: Sequence[str]) -> Array | float:
    """ln of the density of those spin coordinates that are parameters, for uniform magnitudes and isotropic tilts."""
    if "chi_eff" in parameters:
        chi_eff = catalogue.numbers("chi_eff")
        density = effective_spin_density(np.clip(chi_eff, -1, 1), _mass_ratio(catalogue))
        catalogue.require((abs(chi_eff) < 1) & (density > 0), "chi_eff", "is too close to ±1, or beyond it")
        return np.log(density)
    covered = {name: limits for name, limits in SPIN_RANGES.items() if name in parameters}
    for name, (low, high) in covered.items():
        values = catalogue.numbers(name)
        catalogue.require((low <= values) & (values <= high), name, f"is outside [{low}, {high}]")
    return -sum(np.log(high - low) for low, high in covered.values())


def effective_spin_density(chi_eff: Array, q: Array) -> Array:
    """p(χ_eff | q) = (1+q)/4 ∫ ln|s| ln|q (c − s)| ds, with c = (1+q) |χ_eff| / q and both spins within 1."""
    c = np.maximum((1 + q) * abs(chi_eff), 1e-15) / q

    def integral(s: Array) -> Array:
        of_log = xlogy(s, abs(s)) - s
        # Re Li₂(1 − s/c), reflected where its argument exceeds 1.
        beyond = 1 + abs(s / c)
        dilog = np.where(s >= 0, spence(abs(s / c)), np.pi**2 / 3 - np.log(beyond) ** 2 / 2 - spence(1 - 1 / beyond))
        return xlogy(of_log - (xlogy(c, c) - c), abs(s - c)) + of_log * (np.log(q) - 1) + s + c * dilog

    return (1 + q) / 4 * (integral(np.ones_like(c)) - integral(np.maximum(c - 1 / q, -1)))


def _log_merger_prior(choice: str, catalogue: Catalogue, parameters: Sequence[str], cosmology: Cosmology) -> Array:
    """Each prior is a product of factors in m1, q, z and the spins, so a coordinate is dropped with its factor."""
    distances, plus, masses = (part.strip() for part in choice.partition("+"))
    if plus and masses not in MASS_PRIORS:
        raise InputError(f"there is no mass prior '{masses}'.{suggest(masses, MASS_PRIORS)}")
    check_coordinates(parameters, f"'{distances}'")
    mass_power, stretch_power = MASS_PRIORS[masses or "detector_masses"]
    total = np.zeros(len(catalogue)) + log_spin_prior(catalogue, parameters)
    if "mass_1" in parameters:  # dq = dm2 / m1
        total += (mass_power - ("mass_2" in parameters)) * _log_positive(catalogue, "mass_1")
    if "mass_ratio" in parameters or "mass_2" in parameters:
        q = _mass_ratio(catalogue)
        if masses == "chirp_mass":
            total += 0.6 * np.log(q) - 0.2 * np.log1p(q)
    if "redshift" in parameters:
        z = _positive(catalogue, "redshift")
        if distances == "euclidean":
            total += np.log(cosmology.luminosity_distance(z) ** 2 * cosmology.distance_slope(z))
        else:
            total += np.log(cosmology.volume_slope(z) / (1 + z))
        total += stretch_power * np.log1p(z)
    return total


def _mass_ratio(catalogue: Catalogue) -> Array:
    name = "mass_2" if catalogue.find("mass_2") and not catalogue.find("mass_ratio") else "mass_ratio"
    q = _positive(catalogue, name) / (_positive(catalogue, "mass_1") if name == "mass_2" else 1)
    catalogue.require(q <= 1, name, "makes mass_2 the heavier, but the mass ratio is m2/m1 ≤ 1")
    return q


def _positive(catalogue: Catalogue, name: str) -> Array:
    values = catalogue.numbers(name)
    catalogue.require(values > 0, name, "is not positive, so the sample cannot have been drawn under this prior")
    return values


def _log_positive(catalogue: Catalogue, name: str) -> Array:
    return np.log(_positive(catalogue, name))
