"""Problems that break samplers, each with fixed data and an exact posterior that owes nothing to hiermc."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy.special import ndtr

import hiermc as h
from tests.sampler.marginals import Cells, log_blurred_box, log_gauss, log_joint_gauss, shrunk
from tests.sampler.quadrature import Posterior, Span


@dataclass(frozen=True)
class Problem:
    columns: dict
    population: object
    priors: dict
    log_density: Callable
    """ln posterior, including any prior that is not uniform."""
    spans: dict = field(default_factory=dict)
    """The range of quadrature, where it is not that of a uniform prior. None for a name that is integrated out."""
    measured: dict = field(default_factory=lambda: {"x": h.Measured()})
    source_moments: Callable | None = None
    """Given the hyper-parameters, the first and second moments of x about the column x."""
    membership: Callable | None = None
    """Given the hyper-parameters, the probability of the first component."""
    valleys: dict = field(default_factory=dict)
    """Values that part the modes."""
    method: str = "pooled"
    refine: float = 1.0
    """A factor on the nodes of quadrature, for a posterior with fine structure."""
    length: int = 1
    """A factor on the ESS, where a figure's Monte Carlo error would otherwise be near its limit."""

    def model(self):
        return h.Model(self.columns, h.Gaussian(self.measured), self.population, self.priors)

    def exact(self, refine=1.0):
        boxes = {name: Span(*prior) for name, prior in self.priors.items() if isinstance(prior, tuple)}
        return Posterior(
            self.log_density, {name: span for name, span in (boxes | self.spans).items() if span}, refine * self.refine
        )


def observed(rng, true, error):
    error = np.broadcast_to(error, true.shape).astype(float)
    return true + error * rng.standard_normal(true.shape), error


def normal(rng, n, sd, error, mu=(-10, 10), tau=(0, 10), centre=0.0, outlier=0.0, core=None):
    """`core` is the scale of a funnel's neck, for the quadrature."""
    y, e = observed(rng, rng.normal(centre, sd, n), error)
    y[0] += outlier
    return Problem(
        {"x": y, "x_error": e},
        h.Normal(of="x", mean="mu", sd="tau"),
        {"mu": mu, "tau": tau},
        lambda mu, tau: log_gauss(y, mu, tau**2 + e**2).sum(1),
        {"mu": Span.about(np.average(y, weights=e**-2), core, *mu), "tau": Span.about(0, core, *tau)} if core else {},
        source_moments=lambda mu, tau: shrunk(y, e, mu, tau),
    )


def with_prior(problem, priors, log_prior, **spans):
    return replace(
        problem,
        priors=problem.priors | priors,
        log_density=lambda **values: problem.log_density(**values) + log_prior(**values)[:, 0],
        spans=problem.spans | spans,
    )


def zero_width_log_prior(rng, n, error):
    prior = {"tau": h.LogUniform(min=1e-4, max=10)}
    posed = with_prior(normal(rng, n, 0, error), prior, lambda mu, tau: -np.log(tau), tau=Span.about(0, 1e-5, 1e-4, 10))
    return replace(posed, length=3)  # the sources' sds hang on the rare draws of a large tau


def in_units(rng, unit):
    return normal(rng, 100, unit, unit, (-100 * unit, 100 * unit), (0, 100 * unit), 5 * unit)


def offset(rng, n, sd):
    return normal(rng, n, sd, 1e-4, (0, 500), (0, 100), 220.001, core=1e-4)


def mixture_prior(rng):
    """Two sources, and a prior with two narrow peaks of which the data prefer neither."""
    problem = normal(rng, 2, 0.5, 2.0, tau=(0, 3))
    peaks = h.Mixture(components=[h.Normal(mean=-2, sd=0.3), h.Normal(mean=2, sd=0.3)], weights=[0.3])

    def log_prior(mu, tau):
        return np.logaddexp(np.log(0.3) + log_gauss(mu, -2, 0.09), np.log(0.7) + log_gauss(mu, 2, 0.09))

    return replace(with_prior(problem, {"mu": peaks}, log_prior, mu=Span(-3.7, 3.7)), valleys={"mu": 0})


def conditional_prior(rng):
    """The mean's prior has the population's width, which makes a second funnel."""
    priors = {"mu": h.Normal(mean=0, sd="tau"), "tau": h.HalfCauchy(scale=1, min=0.01, max=30)}
    return with_prior(
        normal(rng, 8, 0.5, 1.0),
        priors,
        lambda mu, tau: log_gauss(mu, 0, tau**2) - np.log1p(tau**2),
        mu=Span.about(0, 0.02, -30, 30),
        tau=Span.about(0, 0.01, 0.01, 30),
    )


def log_normal(rng, n, error, coordinate="linear", sigma=0.4):
    """Errors in x or in 1/x, which leave many measured values negative."""
    measure = {"linear": np.positive, "inverse": np.reciprocal}[coordinate]
    y, e = observed(rng, measure(rng.lognormal(0, sigma, n)), error)
    cells = Cells(np.exp(np.linspace(-7, 7, 701)), y, e, measure)
    return Problem(
        {"x": y, "x_error": e},
        h.LogNormal(of="x", mu="mu", sigma="sigma"),
        {"mu": (-2, 2), "sigma": (0, 1.2)},
        lambda mu, sigma: cells.log_marginal(ndtr((np.log(cells.edges) - mu) / sigma)),
        measured={"x": h.Measured(coordinate=coordinate)},
    )


def logarithmic(rng, coordinate, error):
    per_unit = {"log": 1, "log10": np.log(10)}[coordinate]
    y, e = observed(rng, rng.normal(20, 0.5, 100), error)
    return Problem(
        {"x": y / per_unit, "x_error": e / per_unit},
        h.LogNormal(of="x", mu="mu", sigma="sigma"),
        {"mu": (0, 40), "sigma": (0, 5)},
        lambda mu, sigma: log_gauss(y, mu, sigma**2 + e**2).sum(1),
        measured={"x": h.Measured(coordinate=coordinate)},
    )


def parallaxes(rng, n, error):
    y, e = observed(rng, 1 / rng.gamma(3, 1, n), error)
    cells = Cells(np.geomspace(0.02, 300, 3000), y, e, np.reciprocal)

    def log_density(length):
        t = cells.edges / length
        return cells.log_marginal(-np.exp(-t) * (1 + t + t**2 / 2))

    population = h.Gamma(of="x", shape=3, scale="length")
    measured = {"x": h.Measured(coordinate="inverse")}
    return Problem({"x": y, "x_error": e}, population, {"length": (0.1, 10)}, log_density, measured=measured)


def student(rng, n, scale, error, outliers=()):
    """With outliers at 4 to 5 errors, a source is as likely to lie in the core as at its measurement."""
    y, e = observed(rng, scale * rng.standard_t(2, n), error)
    y[: len(outliers)] = outliers
    cells = Cells(0.1 * np.sinh(np.linspace(-6.5, 6.5, 1001)), y, e)

    def below(mu, scale):
        t = (cells.edges - mu) / scale
        return t / np.sqrt(2 + t**2) / 2

    return Problem(
        {"x": y, "x_error": e},
        h.StudentT(of="x", mean="mu", scale="scale", dof=2),
        {"mu": (-3, 3), "scale": (0, 3)},
        lambda mu, scale: cells.log_marginal(below(mu, scale)),
        source_moments=lambda mu, scale: cells.moments(below(mu, scale)),
    )


def box(rng, n, error):
    y, e = observed(rng, rng.uniform(1, 3, n), error)
    priors = {"low": (-5, 1.9), "high": (2.1, 10)}
    population = h.Uniform(of="x", min="low", max="high")
    return Problem(
        {"x": y, "x_error": e}, population, priors, lambda low, high: log_blurred_box(y, e, low, high).sum(1)
    )


def exact_box(rng, n, error=0.0):
    """An error far below the gaps between the sources changes nothing."""
    y = rng.uniform(1, 3, n)
    return replace(
        box(rng, n, 1),
        columns={"x": y, "x_error": np.full(n, error)},
        log_density=lambda low, high: -n * np.log(high - low)[:, 0],
        spans={"low": Span(-5, y.min()), "high": Span(y.max(), 10)},
    )


def pareto(rng, n, error, coordinate="linear"):
    measure = {"linear": np.positive, "inverse": np.reciprocal}[coordinate]
    y, e = observed(rng, measure(1 + rng.pareto(2, n)), error)
    cells = Cells(np.exp(0.1 * np.sinh(np.linspace(*np.arcsinh(10 * np.log([0.2, 100])), 1200))), y, e, measure)

    def log_density(edge, slope):
        above = (np.maximum(cells.edges, edge) / edge) ** (slope + 1)
        return cells.log_marginal(-above / (1 - (100 / edge) ** (slope + 1)))

    population = h.PowerLaw(of="x", slope="slope", min="edge", max=100)
    measured = {"x": h.Measured(coordinate=coordinate)}
    priors = {"edge": (0.2, 5), "slope": (-8, -1.2)}
    return Problem({"x": y, "x_error": e}, population, priors, log_density, measured=measured)


def distance_limit(rng, error):
    """Sources that fill a sphere of unknown radius, measured in 1/d."""
    y, e = observed(rng, 1 / (2 * rng.random(200) ** (1 / 3)), error)
    cells = Cells(np.geomspace(0.1, 20, 4000), y, e, np.reciprocal)
    return Problem(
        {"x": y, "x_error": e},
        h.PowerLaw(of="x", slope=2, min=0, max="radius"),
        {"radius": (0.5, 20)},
        lambda radius: cells.log_marginal(np.minimum(cells.edges / radius, 1) ** 3),
        measured={"x": h.Measured(coordinate="inverse")},
    )


def mixed(y, e, priors, components, weights, parts, **more):
    """`parts` gives each normal component's (weight, mean, sd) from the hyper-parameters."""

    def log_terms(values):
        terms = [np.log(weight) + log_gauss(y, mean, sd**2 + e**2) for weight, mean, sd in parts(**values)]
        terms = np.stack(np.broadcast_arrays(*terms))
        return terms[0], terms.max(0) + np.log(np.exp(terms - terms.max(0)).sum(0))

    return Problem(
        {"x": y, "x_error": e},
        h.Mixture(of="x", components=[h.Normal(mean=mean, sd=sd) for mean, sd in components], weights=weights),
        priors,
        lambda **values: log_terms(values)[1].sum(1),
        membership=lambda **values: np.exp(np.subtract(*log_terms(values))),
        **more,
    )


def label_switching(rng, n, weight, gap=1.5, error=0.5):
    """Either component can take either clump; unequal weights make one labelling the likelier."""
    y, e = observed(rng, np.where(np.arange(n) < n // 2 + 2, -gap, gap) + rng.normal(0, 0.5, n), error)
    return mixed(
        y,
        e,
        {"a": (-5, 5), "b": (-5, 5)},
        [("a", 0.5), ("b", 0.5)],
        [weight],
        lambda a, b: [(weight, a, 0.5), (1 - weight, b, 0.5)],
        valleys={"a": 0},
    )


def three_clumps(rng):
    """One narrow component on a broad field, and three clumps that it could be."""
    y, e = observed(rng, np.r_[np.repeat([-4.0, 0.5, 5.0], [9, 10, 8]), rng.normal(0, 5, 30)], 0.2)
    parts = lambda a: [(0.15, a, 0.1), (0.85, 0, 5)]  # noqa: E731
    return mixed(y, e, {"a": (-7, 7)}, [("a", 0.1), (0, 5)], [0.15], parts, valleys={"a": -2})


def faint_clump(rng, n):
    """So few sources belong to the clump that a small sample of the catalogue does not show it."""
    y, e = observed(rng, np.r_[rng.normal(3, 0.03, n // 70), rng.normal(0, 3, n)], 0.03)
    parts = lambda a: [(0.015, a, 0.03), (0.985, 0, 3)]  # noqa: E731
    return mixed(y, e, {"a": (-7, 7)}, [("a", 0.03), (0, 3)], [0.015], parts, refine=8)


def six_labellings(rng):
    y, e = observed(rng, np.repeat([-2.0, 0.0, 2.0], 8), 0.5)
    parts = lambda a, b, c: [(1 / 3, mean, 0.5) for mean in (a, b, c)]  # noqa: E731
    components, priors = [(name, 0.5) for name in "abc"], dict.fromkeys("abc", (-3.2, 3.2))
    return mixed(y, e, priors, components, [1 / 3, 1 / 3], parts, valleys={"a": -1, "b": 1})


def narrow_component(rng, n):
    y, e = observed(rng, np.where(rng.random(n) < 0.4, rng.normal(1, 0.01, n), rng.normal(0, 4, n)), 1.0)
    priors = {"share": (0, 1), "centre": (-3, 3), "width": (0, 0.1)}
    parts = lambda share, centre, width: [(share, centre, width), (1 - share, 0, 4)]  # noqa: E731
    return mixed(y, e, priors, [("centre", "width"), (0, 4)], ["share"], parts)


def dirichlet(rng):
    y, e = observed(rng, rng.choice([-2.0, 0.0, 2.0], 60, p=[0.2, 0.3, 0.5]), 1.0)

    def parts(**w):
        return [(w["w[0]"], -2, 0.3), (w["w[1]"], 0, 0.3), (1 - w["w[0]"] - w["w[1]"], 2, 0.3)]

    return with_prior(
        mixed(y, e, {}, [(-2, 0.3), (0, 0.3), (2, 0.3)], "w", parts),
        {"w": h.Dirichlet(concentration=[1, 2, 3])},
        lambda **w: sum(power * np.log(part[0]) for power, part in enumerate(parts(**w))),
        **{"w[0]": Span(0, 1), "w[1]": Span(0, 1)},
    )


def noise_level(rng, n):
    """Only the sum of the two variances is measured: a curved ridge that runs into both priors' edges."""
    y = rng.normal(0, 2, n)
    return Problem(
        {"x": y},
        h.Normal(of="x", mean=0, sd="tau"),
        {"tau": (0, 3), "noise": (0, 3)},
        lambda tau, noise: log_gauss(y, 0, tau**2 + noise**2).sum(1),
        measured={"x": h.Measured(error="noise")},
    )


def noise_and_offset(rng):
    """A box of known edges, whose blur and shift give the noise and the zero-point."""
    y = observed(rng, rng.uniform(1, 3, 150), 0.15)[0] + 0.4
    return Problem(
        {"x": y},
        h.Uniform(of="x", min=1, max=3),
        {"noise": (0.01, 2), "zero": (-3, 3)},
        lambda noise, zero: log_blurred_box(y - zero, noise, 1, 3).sum(1),
        measured={"x": h.Measured(error="noise", offset="zero")},
    )


def degenerate_offset(rng):
    """The data fix mu + zero a hundred times better than the prior fixes zero."""
    y, e = observed(rng, rng.normal(1, 0.1, 100), 0.05)
    return Problem(
        {"x": y, "x_error": e},
        h.Normal(of="x", mean="mu", sd="tau"),
        {"mu": (-20, 20), "tau": (0, 5), "zero": h.Normal(mean=0, sd=1)},
        # mu is integrated out; the ridge is too thin for a grid.
        lambda tau, zero: (
            log_gauss(y, y.mean(), tau**2 + e**2).sum(1) + (np.log(tau**2 + e[0] ** 2) / 2 - zero**2 / 2)[:, 0]
        ),
        {"mu": None, "zero": Span(-6, 6)},
        measured={"x": h.Measured(offset="zero")},
    )


def joint(rng, n, error, true, population, priors, moments):
    """Two groups of sources, with errors of different sizes and opposite correlations."""
    names, groups, columns = "xyz"[: len(moments(**true)[0])], [], []
    for scale, corr in ((error, 0.8), (1.5 * error, -0.4)):
        errors = scale**2 * (corr + (1 - corr) * np.eye(len(names)))
        mean, covariance = moments(**true)
        y = rng.multivariate_normal(mean, covariance + errors, n // 2, method="cholesky")
        groups.append((y, errors))
        constants = {f"{a}_error": scale for a in names} | {f"{a}_{b}_corr": corr for a, b in combinations(names, 2)}
        columns.append(dict(zip(names, y.T, strict=True)) | {k: np.full(len(y), v) for k, v in constants.items()})
    return Problem(
        {name: np.concatenate([part[name] for part in columns]) for name in columns[0]},
        population,
        priors,
        lambda **values: log_joint_gauss(groups, *moments(**values)),
        measured={name: h.Measured() for name in names},
    )


def bivariate(rng, n, error, rho=0.7):
    def moments(mx, my, sx, sy, rho):
        return [mx, my], [[sx**2, rho * sx * sy], [rho * sx * sy, sy**2]]

    population = h.MultivariateNormal(of=["x", "y"], mean=["mx", "my"], sd=["sx", "sy"], corr=["rho"])
    priors = {"mx": (-9, 9), "my": (-9, 9), "sx": (0, 5), "sy": (0, 5), "rho": (-1, 1)}
    return joint(rng, n, error, {"mx": 1, "my": 0, "sx": 1, "sy": 0.5, "rho": rho}, population, priors, moments)


def trivariate(rng, n, error):
    def moments(m, a, b, c):
        sd, corr = [a, b, c], [[1, 0.8, 0.5], [0.8, 1, 0.6], [0.5, 0.6, 1]]
        return [m, 0, m], [[sd[i] * sd[j] * corr[i][j] for j in range(3)] for i in range(3)]

    population = h.MultivariateNormal(of=list("xyz"), mean=["m", 0, "m"], sd=list("abc"), corr=[0.8, 0.5, 0.6])
    priors = {"m": (-9, 9)} | dict.fromkeys("abc", (0, 10))
    return joint(rng, n, error, {"m": 1, "a": 0.3, "b": 1, "c": 5}, population, priors, moments)


def chain(rng, n, error, link):
    """x, then y about x, then z about y. A tight link ties well-spread parameters to each other."""

    def moments(m, a, b, c):
        variances = [a**2, a**2 + b**2, a**2 + b**2 + c**2]
        return [m, m, m], [[variances[min(i, j)] for j in range(3)] for i in range(3)]

    population = [h.Normal(of=of, mean=mean, sd=sd) for of, mean, sd in zip("xyz", "mxy", "abc", strict=True)]
    priors = {"m": (-9, 9)} | dict.fromkeys("abc", (0, 10))
    return joint(rng, n, error, {"m": 1, "a": 2, "b": link, "c": link}, population, priors, moments)


def flat(rng, build, *arguments):
    return replace(build(rng, *arguments), method="flat")


TABLE = {
    "errors_10x": (normal, 100, 0.1, 1.0),
    "errors_100x_large": (normal, 1000, 0.01, 1.0),
    "errors_3x_large": (normal, 1000, 0.3, 1.0),
    "log_normal_errors_10x": (log_normal, 200, 4.0),
    "log_normal_errors_20x_large": (log_normal, 1000, 1.0, "linear", 0.05),
    "zero_width": (normal, 200, 0, np.geomspace(0.3, 3, 200)),
    "zero_width_log_prior": (zero_width_log_prior, 200, 1.0),
    "zero_width_decades": (zero_width_log_prior, 200, np.geomspace(1e-3, 10, 200)),
    "one_source": (normal, 1, 1, 1.0, (-100, 100), (0, 100), 0, 0, 1.0),
    "two_sources": (normal, 2, 1, 1.0, (-1e3, 1e3), (0, 1e3), 0, 0, 1.0),
    "three_sources": (normal, 3, 1, 0.1, (-1e3, 1e3), (0, 1e3), 0, 0, 0.3),
    "six_decades": (normal, 300, 1, np.geomspace(1e-3, 1e3, 300)),
    "six_decades_narrow": (normal, 300, 2e-3, np.geomspace(1e-3, 1e3, 300)),
    "some_exact": (normal, 60, 1, np.repeat([0, 3.0], [6, 54])),
    "tiny_unit": (in_units, 1e-12),
    "huge_unit": (in_units, 1e12),
    "offset": (offset, 100, 1e-4),
    "offset_large": (offset, 3000, 3e-4),
    "outlier": (normal, 200, 1, 1.0, (-10, 10), (0, 10), 0, 57.0),
    "outlier_narrow_prior": (normal, 1000, 0.3, 1.0, (-10, 10), (0, 0.5), 0, 40.0),
    "student_weak": (student, 100, 0.2, 1.0),
    "student_two_mode_sources": (student, 100, 0.1, 1.0, (4.0, -4.5, 5.0, 4.2)),
    "student_outlier": (student, 100, 0.5, 0.5, (20.0,)),
    "negative_parallaxes": (parallaxes, 300, 0.5),
    "hopeless_parallaxes": (parallaxes, 300, 3.0),
    "log_normal_parallaxes": (log_normal, 200, 1.0, "inverse"),
    "edges_small_errors": (box, 200, 0.005),
    "edges_medium_errors": (box, 200, 0.2),
    "edges_large_errors": (box, 200, 3.0),
    "edges_exact_values": (exact_box, 200),
    "edges_tiny_errors": (exact_box, 20, 1e-6),
    "edges_large_catalogue": (box, 1500, 0.001),
    "pareto_edge": (pareto, 200, 0.05),
    "pareto_edge_inverse": (pareto, 200, 0.1, "inverse"),
    "distance_limit": (distance_limit, 0.03),
    "distance_limit_weak": (distance_limit, 0.5),
    "equal_modes": (label_switching, 40, 0.5),
    "unequal_modes": (label_switching, 40, 0.6),
    "unequal_modes_large": (label_switching, 400, 0.6),
    "three_modes": (three_clumps,),
    "six_modes": (six_labellings,),
    "faint_clump": (faint_clump, 2000),
    "narrow_component": (narrow_component, 200),
    "bivariate_weak": (bivariate, 100, 3.0),
    "bivariate_marginal": (bivariate, 300, 0.8),
    "bivariate_thin": (bivariate, 100, 0.3, 0.99),
    "trivariate": (trivariate, 100, 2.0),
    "chain_weak": (chain, 60, 5.0, 0.5),
    "chain_tight": (chain, 100, 0.5, 0.02),
    "noise_level": (noise_level, 100),
    "noise_and_offset": (noise_and_offset,),
    "degenerate_offset": (degenerate_offset,),
    "log": (logarithmic, "log", 0.3),
    "log10_weak": (logarithmic, "log10", 3.0),
    "dirichlet_prior": (dirichlet,),
    "mixture_prior": (mixture_prior,),
    "conditional_prior": (conditional_prior,),
    "flat_normal": (flat, normal, 6, 2, 0.5, (-10, 10), (0, 10), 0, 0, 1.0),
    "flat_parallaxes": (flat, parallaxes, 4, 0.05),
}


def problem(name, data_seed=0):
    build, *arguments = TABLE[name]
    return build(np.random.default_rng(data_seed), *arguments)
