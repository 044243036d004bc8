"""Distances and volumes, against astropy."""

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

from hiermc.cosmology import COSMOLOGIES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
Z = np.geomspace(1e-4, 1e3, 60).reshape(6, 10)


@pytest.mark.parametrize(("name", "hubble", "matter"), [("Planck15", 67.74, 0.3075), ("Planck15_LAL", 67.9, 0.3065)])
def test_agrees_with_astropy(name, hubble, matter):
    ours, theirs = COSMOLOGIES[name], FlatLambdaCDM(hubble, matter)
    distance = theirs.luminosity_distance(Z).to_value("Mpc")
    slope = (theirs.luminosity_distance(Z * 1.001) - theirs.luminosity_distance(Z * 0.999)).to_value("Mpc") / (
        0.002 * Z
    )
    volume = 4 * np.pi * theirs.differential_comoving_volume(Z).to_value("Gpc3/sr")
    np.testing.assert_allclose(ours.luminosity_distance(Z), distance, rtol=1e-8)
    np.testing.assert_allclose(ours.redshift(distance), Z, rtol=1e-8)
    np.testing.assert_allclose(ours.distance_slope(Z), slope, rtol=1e-6)
    np.testing.assert_allclose(ours.volume_slope(Z), volume, rtol=1e-8)


@pytest.mark.parametrize("method", ["luminosity_distance", "redshift", "volume_slope"])
def test_zero_gives_zero_and_what_is_not_a_distance_gives_nan(method):
    function = getattr(COSMOLOGIES["Planck15"], method)
    assert function(0) == 0
    assert np.isnan(function([-0.1, -1, -5, np.nan])).all()
