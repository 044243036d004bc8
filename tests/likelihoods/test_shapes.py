"""Asymmetric errors, limits and errors that read true values, against quadrature over the sources and a grid over H."""

import numpy as np
import pytest
from scipy import integrate, stats

import hiermc
from hiermc import Gaussian, InputError, LogNormal, Measured, Mixture, Model, Normal, Selection, Simulation
from hiermc.model import simulate_catalogue

PRIORS = {"mu": (-3, 3), "sd": (0.3, 3)}
NORMAL = Normal("x", mean="mu", sd="sd")
MU, SD = np.meshgrid(np.linspace(-2.975, 2.975, 120), np.linspace(0.315, 2.985, 90), indexing="ij")


def agrees(model, log_terms):
    """`log_terms` is each source's ln ∫ L · population, (mu, sd, source)."""
    log_posterior = log_terms.sum(-1)
    weights = np.exp(log_posterior - log_posterior.max())
    result = hiermc.run(model, ess=1000, workers=1, max_seconds=60)
    assert result.converged
    for name, grid in (("mu", MU), ("sd", SD)):
        mean = np.average(grid, weights=weights)
        sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
        assert result[name].mean() == pytest.approx(mean, abs=4 * sd / 1000**0.5)
        assert result[name].std() == pytest.approx(sd, rel=0.12)
    return result


def integrated(likelihood, y):
    """For `likelihood`, (y, source), on an even grid of y, under y ~ Normal(mu, sd)."""
    return np.log(stats.norm.pdf(y, MU[..., None], SD[..., None]) @ likelihood + 1e-300)


def censored(value, error, side):
    spread = stats.norm(MU[..., None], np.hypot(SD[..., None], error))
    return np.select([side == "<", side == ">"], [spread.logcdf(value), spread.logsf(value)], spread.logpdf(value))


def split(gap, below, above):
    return np.exp(-0.5 * (gap / np.where(gap < 0, below, above)) ** 2) * 2 / (2 * np.pi) ** 0.5 / (below + above)


@pytest.mark.parametrize(
    ("count", "detected", "height", "error", "limit_error"),
    [
        (60, 30, 0, 0.3, 0),
        (60, 30, 0, 3, 1),  # the detections are carried too
        (200, 4, 1e4, 0.2, 0),  # mostly limits, far above the population
        (200, 4, 30, 0.2, 0.1),
        (40, 0, 0, 0.2, 0),
        (100, 97, -4, 0.1, 0),  # limits deep in the tail
        (100, 50, -1, 0, 0.003),
    ],
)
def test_limits(count, detected, height, error, limit_error):
    rng = np.random.default_rng(count)
    seen = np.arange(count) < detected
    side = np.where(seen, "", np.where(np.arange(count) % 8 == 0, ">", "<"))
    bound = (height + rng.normal(0.5, 0.7, count)) * np.where(side == ">", -1, 1)
    value = np.where(seen, rng.normal(0, np.hypot(1, error), count), bound)
    errors = np.where(seen, error, limit_error)
    table = {"x": value, "x_error": errors, "flag": side}
    agrees(Model(table, Gaussian({"x": Measured(limit="flag")}), NORMAL, PRIORS), censored(value, errors, side))


def test_an_upper_limit_on_a_parallax_is_a_lower_limit_on_the_distance():
    distance = np.exp(np.random.default_rng(1).normal(0, 1, 60))
    side, seen = np.where(distance > 1.2, "<", ""), np.minimum(distance, 1.2)
    table = {"p": 1 / seen, "e": [None if each else 0 for each in side], "flag": side}
    likelihood = Gaussian({"x": Measured("p", "e", coordinate="inverse", limit="flag")})
    model = Model(table, likelihood, LogNormal("x", mu="mu", sigma="sd"), PRIORS)
    result = agrees(model, censored(np.log(seen), 0, np.where(side == "<", ">", "")))
    assert result.record.sources.draws["x"][:, side == "<"].min() >= 1.2


def test_limits_in_a_mixture_with_an_offset_and_a_floor():
    rng = np.random.default_rng(6)
    x, error = rng.normal(rng.choice([-2, 2], 50), 1), rng.choice([0, 1], 50)
    side, value = np.where(x < -1.5, "<", ""), np.maximum(x, -1.5)
    likelihood = Gaussian({"x": Measured(error="e * sd", offset="mu / 2", limit="flag")})
    population = Mixture(of="x", weights=[0.4], components=[Normal(mean="mu", sd=1), Normal(mean=2, sd=1)])
    width, terms = np.hypot(1, error * SD[..., None]), []
    for share, centre in ((0.4, 1.5 * MU), (0.6, 2 + MU / 2)):
        seen = stats.norm(centre[..., None], width)
        terms.append(share * np.where(side == "<", seen.cdf(value), seen.pdf(value)))
    agrees(Model({"x": value, "e": error, "flag": side}, likelihood, population, PRIORS), np.log(sum(terms)))


def test_limits_on_the_dependent_variable():
    rng = np.random.default_rng(2)
    t = rng.normal(0, 1, 80)
    x, seen_t = t + rng.normal(0, 1, 80), t + rng.normal(0, 0.5, 80)
    side, value = np.where(x < 0, "<", ""), np.maximum(x, 0)
    likelihood = Gaussian({"x": Measured(error=0, limit="flag"), "t": Measured(error=0.5)})
    population = [Normal("x", mean="mu + t", sd="sd"), Normal("t", mean=0, sd=1)]
    model = Model({"x": value, "t": seen_t, "flag": side}, likelihood, population, PRIORS)
    agrees(model, censored(value - 0.8 * seen_t, 0.2**0.5, side))  # t given its measurement is N(0.8 seen, √0.2)


@pytest.mark.parametrize("scale", [0.3, 3])
def test_asymmetric_errors_with_limits(scale):
    rng, y = np.random.default_rng(3), np.linspace(-30, 30, 3001)
    value, below, above = rng.normal(0, 1.3, 40), scale * rng.uniform(0.3, 0.6, 40), scale * rng.uniform(1, 2, 40)
    side = rng.choice(["", "", "<", ">"], 40)
    density = split(y[:, None] - value, below, above)
    cumulative = integrate.cumulative_trapezoid(density, y, axis=0, initial=0)
    likelihood = np.select([side == "<", side == ">"], [cumulative[-1] - cumulative, cumulative], density)
    table = {"x": value, "lo": -below, "hi": above, "flag": side}
    measured = Gaussian({"x": Measured(error=["-lo", "hi"], limit="flag")})
    agrees(Model(table, measured, NORMAL, PRIORS), integrated(likelihood, y))


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_an_error_and_an_offset_that_read_the_true_value(share):
    rng, y = np.random.default_rng(4), np.linspace(-14, 14, 2801)
    flux = np.exp(rng.normal(0, 0.7, 50))
    value = flux * (1.1 + share * rng.standard_normal(50))
    likelihood = stats.norm.pdf(value, 1.1 * np.exp(y[:, None]), share * np.exp(y[:, None]))
    measured = Gaussian({"x": Measured("seen", f"{share} * x", "0.1 * x")})
    agrees(Model({"seen": value}, measured, LogNormal("x", mu="mu", sigma="sd"), PRIORS), integrated(likelihood, y))


def test_an_error_floor():
    rng = np.random.default_rng(5)
    error = rng.uniform(0, 2, 60)
    value = rng.normal(0, np.sqrt(1.25 + error**2))
    measured = Gaussian({"x": Measured(error="sqrt(e**2 + sd**2)")})
    model = Model({"x": value, "e": error}, measured, Normal("x", mean="mu", sd=0.5), PRIORS)
    agrees(model, censored(value, np.hypot(error, 0.5), np.array("")))


def test_simulated_errors_follow_the_likelihood():
    def simulated(measured):
        parts = Gaussian({"x": measured}), LogNormal("x", mu="mu", sigma="sd"), PRIORS, {"mu": 0, "sd": 1}
        catalogue = simulate_catalogue(Simulation(4000), *parts)
        return catalogue.numbers("x_true"), catalogue.numbers("seen")

    true, seen = simulated(Measured("seen", "0.1 * x"))
    assert stats.kstest((seen - true) / (0.1 * true), "norm").pvalue > 0.01
    true, seen = simulated(Measured("seen", [1, 3]))
    gaps = np.linspace(-8, 24, 3201)
    cumulative = integrate.cumulative_trapezoid(split(gaps, 1, 3), gaps, initial=0)
    assert stats.kstest(true - seen, lambda gap: np.interp(gap, gaps, cumulative)).pvalue > 0.01


TABLE = {
    "x": [1, 2],
    "s": [1, 2],
    "flag": ["", "<"],
    "odd": ["", "L"],
    "lo": [1, -1],
    "v": [1, 2],
    "x_s_corr": [0, 0.5],
}
CUT = {"selection": Selection(measured={"x": (0, None)})}


@pytest.mark.parametrize(
    ("measured", "more", "message"),
    [
        (Measured(error=1, limit="flag"), {}, "row 2: a limit or an asymmetric error cannot be correlated"),
        (Measured(error=[1, 2]), {}, "row 2: .* cannot be correlated"),
        (Measured("v", 1, limit="odd"), {}, "row 2, column 'odd': L is not <, > or empty"),
        (Measured("v", [1, "lo"]), {}, r"error\.1: .*row 2, column 'lo': -1 is negative"),
        (Measured("v", "sqrt(lo)"), {}, "not a finite number at the catalogue, row 2, where lo = -1"),
        (Measured("v", "lo * sd"), {}, "is negative, which an error cannot be, at the catalogue, row 2"),
        (Measured("v", 0, "0.1 * t"), {}, "needs an error above 0"),
        (Measured("v", 1, coordinate="inverse", limit="flag"), {}, "needs a population of positive values"),
        (Measured("v", 1, limit="flag"), CUT, "selection.measured.x: needs a plain Gaussian error .* limits"),
        (Measured("v", "0.1 * t"), CUT, "reads a true value"),
        (Measured("v", [1, 2]), {"fisher": {"x": "inverse"}}, "fisher.x: needs a plain Gaussian error"),
        (Measured(error="0.1 * x"), {"sources": Simulation(5)}, "cannot read 'x', a measured column"),
    ],
)
def test_what_cannot_be_exact_is_refused(measured, more, message):
    likelihood = Gaussian({"x": measured, "t": Measured("s", 1)}, more.get("fisher"))
    parts = likelihood, [NORMAL, Normal("t", mean=0, sd=1)], PRIORS, {"mu": 0, "sd": 1}, more.get("selection")
    with pytest.raises(InputError, match=message):
        Model(more.get("sources", TABLE), *parts)
