"""Distances t measured as s = 1/t + Normal(0, beta), fitted with a Gaussian in d of centre c and width w."""

import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc import Gaussian, HalfNormal, Measured, Model, Simulation
from tests.runner.jobs import assert_matches

BETA = 0.05


def model(sources, coordinate):
    likelihood = Gaussian({"d": Measured("s", BETA, coordinate="inverse")}, fisher=coordinate and {"d": coordinate})
    return Model(sources, likelihood, HalfNormal(of="d", sd="alpha"), {"alpha": [0.1, 10]}, {"alpha": 2})


@pytest.mark.parametrize("variant", ["no noise", "noise", "from the data"])
def test_fisher_in_distance_has_the_closed_form(variant):
    fitted = model(Simulation(400, seed=3, noise=variant != "no noise"), "linear")
    s, t = fitted.catalogue.numbers("s"), fitted.catalogue.numbers("d_true")
    c, w = {
        "no noise": (t, BETA * t**2),
        "noise": (t - (s - 1 / t) * t**2, BETA * t**2),
        "from the data": (1 / s, BETA / s**2),
    }[variant]
    if variant == "from the data":
        fitted = model({"s": s}, "linear")
    centre, step = fitted.observations.axes["d"].line({})
    np.testing.assert_allclose([centre, np.abs(step)], [c, w], rtol=1e-9)

    alpha = np.linspace(1, 3, 500)[:, None]
    h = np.hypot(alpha, w)
    log_posterior = (stats.norm.logpdf(c, 0, h) + stats.norm.logcdf(c * alpha / (w * h))).sum(1)
    weights = np.exp(log_posterior - log_posterior.max())
    mean = np.average(alpha[:, 0], weights=weights)
    sd = np.average((alpha[:, 0] - mean) ** 2, weights=weights) ** 0.5
    assert_matches(hiermc.run(fitted, workers=1), {"alpha": (mean, sd)})


@pytest.mark.parametrize("noise", [True, False])
def test_fisher_in_the_measured_coordinate_is_the_full_likelihood(noise):
    fitted = model(Simulation(50, noise=noise), "inverse")
    centre, step = fitted.observations.axes["d"].line({})
    np.testing.assert_array_equal(centre, model(Simulation(50, noise=noise), None).catalogue.numbers("s"))
    np.testing.assert_array_equal(step, BETA)
    assert np.allclose(centre, 1 / fitted.catalogue.numbers("d_true")) != noise
