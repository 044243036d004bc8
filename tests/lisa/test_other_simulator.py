"""A binary is recovered from a time series that shares no code with hiermc, from the orbits to TDI."""

import numpy as np
import pytest
from astropy import constants, units
from astropy.coordinates import SkyCoord

import hiermc
from tests.lisa.sources import binaries
from tests.lisa.spectra import job, write_tdi

lisaorbits = pytest.importorskip("lisaorbits")
lisagwresponse = pytest.importorskip("lisagwresponse")
michelson = pytest.importorskip("pytdi.michelson")

TRUE = {"frequency": 0.006, "chirp_mass": 0.9, "distance": 9, "l": 0.9, "b": -0.2}
TRUE |= {"cos_inclination": 0.4, "polarisation": 0.7, "phase": 1.1}
STEP, SAMPLES, EDGE = 45.0, 720_000, 40
"""A year, with samples to spare at each end for the delays."""


def michelson_series(folder):
    """Second-generation X, Y and Z."""
    orbits = lisaorbits.EqualArmlengthOrbits(L=2.5e9)
    orbits.write(str(folder / "orbits.h5"), dt=5e4, size=680, t0=-2e5)
    sky = SkyCoord(l=TRUE["l"], b=TRUE["b"], unit="rad", frame="galactic").barycentricmeanecliptic
    seconds, f = TRUE["chirp_mass"] * (constants.GM_sun / constants.c**3).value, TRUE["frequency"]
    binary = lisagwresponse.GalacticBinary(
        A=2 * seconds ** (5 / 3) * (np.pi * f) ** (2 / 3) * constants.c.value / units.kpc.to("m", TRUE["distance"]),
        f=f,
        df=96 / 5 * np.pi ** (8 / 3) * seconds ** (5 / 3) * f ** (11 / 3),
        phi0=TRUE["phase"],
        iota=np.arccos(TRUE["cos_inclination"]),
        psi=TRUE["polarisation"],
        gw_beta=sky.lat.rad,
        gw_lambda=sky.lon.rad,
        orbits=str(folder / "orbits.h5"),
    )
    times = STEP * np.arange(-EDGE, SAMPLES + EDGE)
    links = {f"eta_{link}": y for link, y in zip(binary.LINKS, binary.compute_gw_response(times).T, strict=True)}
    delays = {f"d_{link}": binary.ltt[link](times).mean() for link in binary.LINKS}
    combinations = michelson.X2_ETA, michelson.Y2_ETA, michelson.Z2_ETA
    return [each.build(delays, 1 / STEP)(links, unit="phase")[EDGE:-EDGE] for each in combinations]


def test_its_binary_is_recovered(tmp_path):
    x, y, z = michelson_series(tmp_path)
    channels = {"A": STEP * np.fft.rfft((z - x) / 2**0.5), "E": STEP * np.fft.rfft((x - 2 * y + z) / 6**0.5)}
    write_tdi(tmp_path / "tdi.h5", np.fft.rfftfreq(SAMPLES, STEP), channels, generation=2, noiseless=1)
    start = binaries((0.00600005, 0.8, 1, 0.95, -0.15, 0, 0, 0))
    result = hiermc.run(job(tmp_path, start), ess=300, workers=1)
    assert result.converged
    found, widest = result.sources()[0], {"frequency": 3e-9, "distance": 1, "cos_inclination": 0.05}
    # Without noise the posterior is centred on the truth. The angles repeat after π/2 and π.
    for name, value in TRUE.items():
        period = {"polarisation": np.pi / 2, "phase": np.pi}.get(name, 1e3)
        gap = found[f"{name}_mean"] - value
        assert abs(gap - period * np.rint(gap / period)) < 0.3 * found[f"{name}_sd"], name
        assert found[f"{name}_sd"] < widest.get(name, 0.2), name
