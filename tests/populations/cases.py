"""The table of cases that feeds the battery. A new distribution adds a row."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from hiermc.populations import (
    Beta,
    BetaByMoments,
    BrokenPowerLaw,
    ChirpMass,
    Dirichlet,
    Distribution,
    Exponential,
    Galaxy,
    Gamma,
    HalfCauchy,
    HalfNormal,
    Histogram,
    LogNormal,
    LogUniform,
    Mixture,
    MultiPeak,
    MultivariateNormal,
    Normal,
    PowerLaw,
    PowerLawPeak,
    Product,
    RedshiftMadauDickinson,
    RedshiftPowerLaw,
    StudentT,
    TruncatedPowerLaw,
    Uniform,
    Univariate,
)


@dataclass(frozen=True)
class Case:
    distribution: Distribution
    hypers: dict[str, float] = field(default_factory=dict)
    scipy: Callable | None = None
    """The log density by SciPy, with one argument for each parameter."""
    invalid: dict[str, float] = field(default_factory=dict)
    """Each of these values, on its own, leaves no distribution."""
    breaks: tuple[float, ...] = ()
    """Where the density jumps inside its bounds, in its first parameter."""
    far: bool = False
    """Cut so far into a tail that float32 cannot resolve it."""
    floor: Callable | None = None
    """Where y starts at each x, if that varies. It ends at 1."""

    @property
    def values(self):
        return {name: np.asarray(float(value)) for name, value in self.hypers.items()}


def cut(frozen, low=-np.inf, high=np.inf):
    return lambda x: frozen.logpdf(x) - np.log(frozen.cdf(high) - frozen.cdf(low))


def mixed(*weighted):
    return lambda *x: np.log(sum(weight * np.exp(log_pdf(*x)) for weight, log_pdf in weighted))


def multivariate(mean, sd, corr):
    frozen = stats.multivariate_normal(mean, np.outer(sd, sd) * corr)
    return lambda *x: frozen.logpdf(np.stack(x, -1))


def galaxy(**changes):
    slots = {"bulge_fraction": "A", "bulge_radius": "Rb", "disk_radius": "Rd", "disk_height": "Zd"}
    return Galaxy(of=["distance", "l", "b"], **slots | changes)


def masses(model, hypers, invalid, breaks=(), **numbers):
    distribution = model(of=["x", "y"], **{name: name for name in hypers}, **numbers)
    return Case(distribution, hypers, None, invalid, breaks, floor=lambda x: (hypers | numbers)["mmin"] / x)


def steps(weights, edges):
    return stats.rv_histogram((weights, edges), density=False)


FIDUCIAL = {"A": 0.25, "Rb": 0.5, "Rd": 2.5, "Zd": 0.2}
PUFFY = {"A": 0.4, "Rb": 1.5, "Rd": 1.0, "Zd": 1.2}  # smooth enough on the sky for a coarse grid
CORR = np.array([[1, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 1]])
CUT_MIXTURE_MASS = 0.3 * (stats.norm.cdf(3) - stats.norm.cdf(0.5)) + 0.7 * stats.expon(0, 2).sf([0.5, 3]) @ [1, -1]

CASES = {
    "uniform": Case(Uniform(of="x", min="a", max=3), {"a": -1}, stats.uniform(-1, 4).logpdf, {"a": 3}),
    "uniform from 0": Case(Uniform(of="x", min=0, max=1), {}, stats.uniform().logpdf),
    "log_uniform": Case(LogUniform(of="x", min="a", max=50), {"a": 0.01}, stats.loguniform(0.01, 50).logpdf, {"a": 0}),
    "normal": Case(Normal(of="x", mean="m", sd="s"), {"m": 1, "s": 2}, stats.norm(1, 2).logpdf, {"s": 0}),
    "normal from 0": Case(Normal(of="x", mean=1, sd="s", min=0), {"s": 2}, cut(stats.norm(1, 2), 0), {"s": -1}),
    "normal, moving edges": Case(
        Normal(of="x", mean=0, sd=1, min="a", max="c"), {"a": -1, "c": 2}, cut(stats.norm(), -1, 2), {"a": 2, "c": -3}
    ),
    "normal, distant edge": Case(Normal(of="x", mean="m", sd=1, min=0), {"m": 34}, stats.norm(34).logpdf),
    "normal, 40 sd out": Case(
        Normal(of="x", mean="m", sd=1, min=0), {"m": -40}, stats.truncnorm(40, np.inf, -40).logpdf, far=True
    ),
    "normal, 1e4 sd out": Case(Normal(of="x", mean="m", sd=1, min=-1, max=0), {"m": 1e4}, far=True),
    "normal, a sliver": Case(Normal(of="x", mean=1e14, sd="s", min=0, max=1), {"s": 1e15}, stats.uniform().logpdf),
    "half_normal": Case(HalfNormal(of="x", sd="s"), {"s": 2}, stats.halfnorm(0, 2).logpdf, {"s": -2}),
    "half_normal, far": Case(HalfNormal(of="x", sd="s", min=100), {"s": 2}, far=True),
    "log_normal": Case(
        LogNormal(of="x", mu="m", sigma="s"), {"m": 1, "s": 0.7}, stats.lognorm(0.7, 0, np.e).logpdf, {"s": 0}
    ),
    "log_normal, far": Case(LogNormal(of="x", mu="m", sigma=0.1, max=1), {"m": 6}, far=True),
    "student_t": Case(
        StudentT(of="x", mean=1, scale="s", dof="n"), {"s": 2, "n": 3}, stats.t(3, 1, 2).logpdf, {"s": -1, "n": 0}
    ),
    "student_t, cut": Case(
        StudentT(of="x", mean=0, scale=1, dof="n", min=-2, max=30), {"n": 0.7}, cut(stats.t(0.7), -2, 30)
    ),
    "student_t, far": Case(StudentT(of="x", mean=0, scale=1, dof="n", min=300), {"n": 1000}, far=True),
    "half_cauchy": Case(HalfCauchy(of="x", scale="s"), {"s": 5}, stats.halfcauchy(0, 5).logpdf, {"s": 0}),
    "half_cauchy, far": Case(HalfCauchy(of="x", scale="s", min=1e20), {"s": 1}, far=True),
    "exponential": Case(Exponential(of="x", scale="s"), {"s": 3}, stats.expon(0, 3).logpdf, {"s": -3}),
    "exponential, far": Case(Exponential(of="x", scale="s", min=1e4), {"s": 1}, stats.expon(1e4).logpdf, far=True),
    "gamma": Case(
        Gamma(of="x", shape="k", scale="s"), {"k": 3, "s": 2}, stats.gamma(3, 0, 2).logpdf, {"k": 0, "s": -1}
    ),
    "gamma, spiked": Case(Gamma(of="x", shape="k", scale=1, max=2), {"k": 0.7}, cut(stats.gamma(0.7), 0, 2)),
    "gamma, far above": Case(Gamma(of="x", shape="k", scale=1, min=5000), {"k": 3}, far=True),
    "gamma, far below": Case(Gamma(of="x", shape="k", scale=1, max=2), {"k": 500}, far=True),
    "beta": Case(Beta(of="x", alpha="a", beta="c"), {"a": 2, "c": 5}, stats.beta(2, 5).logpdf, {"a": -0.5, "c": 0}),
    "beta, scaled": Case(
        Beta(of="x", alpha=0.8, beta=1.5, scale="s", min=0.5),
        {"s": 3},
        cut(stats.beta(0.8, 1.5, 0, 3), 0.5),
        {"s": 0.4},
    ),
    "beta_by_moments": Case(
        BetaByMoments(of="x", mean="m", variance="v", scale=0.9),
        {"m": 2 / 7, "v": 10 / 392},
        stats.beta(2, 5, 0, 0.9).logpdf,
        {"m": 1, "v": 0.22},
    ),
    "beta, far": Case(Beta(of="x", alpha=3, beta="c", min=0.6), {"c": 2000}, far=True),
    "power_law": Case(
        PowerLaw(of="x", slope="k", min=2, max="c"),
        {"k": -2.5, "c": 40},
        stats.truncpareto(1.5, 20, 0, 2).logpdf,
        {"c": 1},
    ),
    "power_law, slope -1": Case(PowerLaw(of="x", slope="k", min=1, max=9), {"k": -1}, stats.loguniform(1, 9).logpdf),
    "power_law from 0": Case(
        PowerLaw(of="x", slope="k", min=0, max=4), {"k": 2}, stats.powerlaw(3, 0, 4).logpdf, {"k": -1}
    ),
    "power_law, no end": Case(
        PowerLaw(of="x", slope="k", min=1, max=np.inf), {"k": -3}, stats.pareto(2).logpdf, {"k": 0}
    ),
    "power_law, steep": Case(PowerLaw(of="x", slope="k", min=1e3, max=1e6), {"k": -400}, far=True),
    "chirp_mass": Case(
        ChirpMass(of="x", peak="M0", rise="a", fall="c"), {"M0": 0.2, "a": 12, "c": 5}, None, {"M0": 0, "a": -1, "c": 1}
    ),
    "chirp_mass, cut": Case(ChirpMass(of="x", peak=0.2, rise=40, fall="c", max=1.2), {"c": 1.01}),
    "chirp_mass, far": Case(ChirpMass(of="x", peak="M0", rise=40, fall=15, min=1.2), {"M0": 1e-25}, far=True),
    "galaxy": Case(galaxy(sun_distance=2), PUFFY, None, {"A": 1.1, "Rb": -1, "Rd": -1, "Zd": 0}),
    "galaxy, moving Sun": Case(galaxy(sun_distance="R0"), PUFFY | {"R0": 1.5}, None, {"R0": -1}),
    "truncated_power_law": masses(
        TruncatedPowerLaw, {"alpha": 1, "beta": -1, "mmin": 5, "mmax": 40}, {"mmin": 0, "mmax": 4, "alpha": np.inf}
    ),
    "truncated_power_law, all in the taper": masses(
        TruncatedPowerLaw, {"delta_m": 20}, {"delta_m": -1}, alpha=-1, beta=3, mmin=5, mmax=15
    ),
    "broken_power_law": masses(
        BrokenPowerLaw,
        {"alpha_1": 0.5, "alpha_2": 4, "break_fraction": 0.25, "beta": 1.4, "mmin": 4, "mmax": 84, "delta_m": 5},
        {"break_fraction": 1.1, "mmin": 90},
        breaks=(24,),
    ),
    "power_law_peak": masses(
        PowerLawPeak,
        {"alpha": 2, "beta": 1.1, "mmin": 5, "mmax": 30, "lam": 0.2, "mpp": 34, "sigpp": 3.6, "delta_m": 4.8},
        {"lam": -0.1, "sigpp": -1, "mmax": 101, "mmin": 31},
        breaks=(30,),
    ),
    "multi_peak": masses(
        MultiPeak,
        {"lam": 0.5, "lam_1": 0.6, "mpp_1": 9, "sigpp_1": 1, "mpp_2": 110, "sigpp_2": 15, "delta_m": 8},
        {"lam_1": 1.2, "sigpp_2": 0},
        breaks=(15, 60),
        alpha=3,
        beta=-2,
        mmin=4,
        mmax=60,
        ceiling=120,
    ),
    "redshift_power_law": Case(RedshiftPowerLaw(of="x", lamb="k"), {"k": 2.9}, None, {"k": np.inf}),
    "redshift_power_law, fixed": Case(RedshiftPowerLaw(of="x", lamb=-6, max=1.9, cosmology="Planck15_LAL")),
    "redshift_madau_dickinson": Case(
        RedshiftMadauDickinson(of="x", gamma="g", kappa="k", z_peak="p", max=10),
        {"g": 2.7, "k": 5.6, "p": 1.9},
        None,
        {"p": -0.5},
    ),
    "histogram": Case(
        Histogram(of="x", min=-1, max=3, bins=4, weights="w"),
        {"w[0]": 0.1, "w[1]": 0.45, "w[2]": 0.2},
        steps([0.1, 0.45, 0.2, 0.25], [-1, 0, 1, 2, 3]).logpdf,
        {"w[0]": 0.4, "w[2]": -0.1},
        breaks=(0, 1, 2),
    ),
    "histogram, uneven and cut": Case(
        Histogram(of="x", edges=[0, 1, 1.5, 4, 9], weights=[0.3, "w", 0.4], min="a", max=7),
        {"w": 0.1, "a": 0.5},
        cut(steps([0.3, 0.1, 0.4, 0.2], [0, 1, 1.5, 4, 9]), 0.5, 7),
        {"w": 0.31, "a": 8},
        breaks=(1, 1.5, 4),
    ),
    "multivariate_normal": Case(
        MultivariateNormal(of=["x", "y", "z"], mean=["m", 0, 2], sd=[1, "s", 3], corr=[0.5, -0.3, "r"]),
        {"m": 1, "s": 0.5, "r": 0.2},
        multivariate([1, 0, 2], [1, 0.5, 3], CORR),
        {"s": -1, "r": 0.9},
    ),
    "multivariate_normal, no corr": Case(
        MultivariateNormal(of=["x", "y"], mean=[0, "m"], sd=[1, 2]), {"m": 3}, multivariate([0, 3], [1, 2], np.eye(2))
    ),
    "dirichlet": Case(
        Dirichlet(of=["x", "y"], concentration=[2, "k", 4]),
        {"k": 3},
        lambda x, y: stats.dirichlet([2, 3, 4]).logpdf([x, y, 1 - x - y]),
        {"k": -1},
    ),
    "product, conditional": Case(
        Product([Normal(of="y", mean="x", sd="s"), Gamma(of="x", shape=4, scale=0.5)]),
        {"s": 1.5},
        lambda y, x: stats.norm(x, 1.5).logpdf(y) + stats.gamma(4, 0, 0.5).logpdf(x),
        {"s": 0},
    ),
    "mixture": Case(
        Mixture(of="x", weights=["w"], components=[Normal(mean=1, sd="s", min=0), LogNormal(mu=1, sigma=0.5)]),
        {"w": 0.3, "s": 0.5},
        mixed((0.3, cut(stats.norm(1, 0.5), 0)), (0.7, stats.lognorm(0.5, 0, np.e).logpdf)),
        {"w": 1.5, "s": -1},
    ),
    "mixture, cut": Case(
        Mixture(of="x", weights=[0.3], components=[Normal(mean="m", sd=1), Exponential(scale=2)], min="a", max=3),
        {"m": 0, "a": 0.5},
        mixed((0.3 / CUT_MIXTURE_MASS, stats.norm.logpdf), (0.7 / CUT_MIXTURE_MASS, stats.expon(0, 2).logpdf)),
        {"a": 4},
    ),
    "mixture, far": Case(
        Mixture(of="x", weights=[0.5], components=[Normal(mean="m", sd=1), Normal(mean=-50.01, sd=1)], min=0),
        {"m": -50},
        far=True,
    ),
    "mixture, nested": Case(
        Mixture(
            of="x",
            weights="w",
            max=6,
            components=[
                Uniform(min=1, max=8),
                [Normal(mean=-1, sd=1)],
                Mixture(weights=["v"], components=[Normal(mean=2, sd=1), StudentT(mean=0, scale=1, dof=9)], min=-2),
            ],
        ),
        {"w[0]": 0.2, "w[1]": 0.5, "v": 0.6},
        None,
        {"w[0]": 0.6, "w[1]": -0.1},
        breaks=(-2, 1),
    ),
    "mixture, with a histogram": Case(
        Mixture(
            of="x",
            weights=[0.6],
            min=0.5,
            components=[Histogram(min=0, max=3, bins=3, weights=["w", 0.5]), Normal(mean=1, sd=1)],
        ),
        {"w": 0.2},
        None,
        {"w": 0.6},
        breaks=(1, 2, 3),
    ),
    "mixture, joint": Case(
        Mixture(
            of=["x", "y"],
            weights=["w"],
            components=[
                MultivariateNormal(mean=[0, 1], sd=[1, 1], corr=["r"]),
                [Normal(of="y", mean=0, sd=2), Normal(of="x", mean="y", sd=1)],
            ],
        ),
        {"w": 0.4, "r": 0.5},
        mixed(
            (0.4, multivariate([0, 1], [1, 1], CORR[:2, :2])),
            (0.6, lambda x, y: stats.norm(0, 2).logpdf(y) + stats.norm(y).logpdf(x)),
        ),
        {"w": -0.1, "r": 1},
    ),
}
UNIVARIATE = {name: case for name, case in CASES.items() if isinstance(case.distribution, Univariate)}
