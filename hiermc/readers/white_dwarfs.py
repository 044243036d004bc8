"""Chains of one Galactic binary from GBMCMC and the LISA Data Challenge, in the population's coordinates."""

import re
from collections.abc import Sequence

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.lisa import binaries
from hiermc.readers.coordinates import Coordinates, Formula, columns_of, evaluate

LDC_NAMES = {"fdot": "FrequencyDerivative", "longitude": "EclipticLongitude", "latitude": "EclipticLatitude"}
GBMCMC_COLUMNS = ("frequency", "fdot", "amplitude", "longitude", "cos_colatitude", "cos_inclination", "polarisation")
"""The phase follows, and then in some chains the second derivative of the frequency."""
GBMCMC_RANGES = {"frequency": (1e-6, 1), "fdot": (-1e-6, 1e-6), "amplitude": (0, 1e-12), "cos_colatitude": (-1, 1)}
PRIORS = {"uniform_amplitude": 1, "log_uniform_amplitude": 0}
"""Flat in f, df/dt and A or ln A, and isotropic. With each, the power of A in its density of ln A."""
PARAMETERS = ("frequency", "chirp_mass", "distance", "l", "b", "cos_inclination", "polarisation", "phase")
CHANGED = ("chirp_mass", "distance", "b")
"""The parameters in which such a prior is not flat."""


def _galactic(longitude: Array, latitude: Array) -> Array:
    """(l, b), with l in [0, 2π)."""
    ecliptic = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    x, y, z = binaries.TO_ECLIPTIC.T @ ecliptic
    return np.array([np.arctan2(y, x) % (2 * np.pi), np.arctan2(z, np.hypot(x, y))])


FORMULAS: list[Formula] = [
    ("chirp_mass_source", "frequency fdot", binaries.chirp_mass),
    ("distance", "frequency fdot amplitude", lambda f, fdot, strain: binaries.strain_at_one_kpc(f, fdot) / strain),
    ("latitude", "cos_colatitude", np.arcsin),
    ("l", "longitude latitude", lambda *angles: _galactic(*angles)[0]),
    ("b", "longitude latitude", lambda *angles: _galactic(*angles)[1]),
    ("cos_inclination", "inclination", np.cos),
]


def adopt_chain(coordinates: Coordinates, parameters: Sequence[str]) -> bool:
    """Whether the table is a chain. If so, `coordinates` learn its names and formulas."""
    header = coordinates.table.header
    if header.find("FrequencyDerivative") and header.find("Frequency"):
        names = LDC_NAMES | {"polarisation": "Polarization", "phase": "InitialPhase"}
    elif len(header.names) in (8, 9) and all(name == f"col{i}" for i, name in enumerate(header.names, 1)):
        if all(map(coordinates.route, parameters)) or not set(parameters) & {*PARAMETERS, *GBMCMC_COLUMNS}:
            return False
        if re.search(r"dimension_chain\.dat\.(?!1\b)\d+", header.origin):
            raise InputError(f"{header.origin} mixes the samples of several binaries. Give each one its own file.")
        names = dict(zip((*GBMCMC_COLUMNS, "phase"), header.names, strict=False))
        coordinates.table.kind = "GBMCMC"
    else:
        return False
    coordinates.known = {ours: theirs for ours, theirs in names.items() if header.find(theirs)} | coordinates.known
    coordinates.formulas = FORMULAS
    return True


def read_chain(
    coordinates: Coordinates, names: Sequence[str], parameters: Sequence[str], prior: str | None
) -> Catalogue:
    """The columns `names`, and one for the prior, in the samples where the parameters exist."""
    origin = coordinates.table.origin
    changed = [name for name in CHANGED if name in parameters]
    others = [name for name in parameters if name not in PARAMETERS]
    if changed and others:
        raise InputError(f"{origin} gives a density in {', '.join(PARAMETERS)}, but not with {others[0]} among them.")
    allowed = list(PRIORS) if changed else [None, "flat", *(() if others else PRIORS)]
    if prior not in allowed:
        raise InputError(
            f"must be {' or '.join(filter(None, allowed))} for {', '.join(parameters)} from {origin}, "
            "which is a chain in frequency, its derivative, amplitude and the ecliptic's angles.",
            ("sample_prior",),
        )
    routes = coordinates.routes([*names, "fdot", "amplitude"])
    checked = coordinates.routes(GBMCMC_RANGES if coordinates.table.kind == "GBMCMC" else ())
    whole = coordinates.table.read(columns_of(routes | checked), None)
    for name, route in checked.items():
        values, (low, high) = route.numbers(whole), GBMCMC_RANGES[name]
        cause = f"is no {name}. With 8 or 9 columns and no names, this is read as a GBMCMC chain"
        whole.require((low <= values) & (values <= high), route.columns[0], cause)
    chain = whole
    if {"chirp_mass", "distance"} & set(names):
        chirping = np.flatnonzero(routes["fdot"].numbers(whole) > 0)
        if not len(chirping):
            raise InputError(f"{origin} has no sample whose frequency rises, so it has no chirp mass or distance.")
        if len(chirping) < len(whole):
            coordinates.notes.append("samples with df/dt ≤ 0 have no chirp mass or distance, and get no weight")
        chain = whole.take(chirping)
    chain = evaluate(routes, chain)
    if prior in PRIORS:
        # Raising the density by K / (samples kept) makes their mean the mean over all K, the rest counting as 0.
        chain.columns[prior] = _density(chain, changed, PRIORS[prior]) * (len(whole) / len(chain))
    chain.columns = {name: values for name, values in chain.columns.items() if name in (*names, prior)}
    return chain


def _density(chain: Catalogue, changed: Sequence[str], amplitude_power: int) -> Array:
    """|∂ḟ/∂M| = 5ḟ/3M, then |∂ ln A/∂d| = 1/d at that ḟ, and cos b for the sky. ḟ is in 1e-18 Hz/s, A in 1e-22."""
    density = np.ones(len(chain))
    if "chirp_mass" in changed:
        density *= 5e18 / 3 * chain.numbers("fdot") / chain.numbers("chirp_mass")
    if "distance" in changed:
        density *= (1e22 * chain.numbers("amplitude")) ** amplitude_power / chain.numbers("distance")
    return density * np.cos(chain.numbers("b")) if "b" in changed else density
