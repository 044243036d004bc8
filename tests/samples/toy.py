"""A normal population, measured with unit errors and detected above a threshold, and its posterior on a grid."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

import hiermc

PRIORS = {"centre": [-2.0, 3.0], "width": [0.3, 3.0]}
DRAW_SD = 3.0
"""The injections are normal about 0."""
PRIOR_MEAN, PRIOR_SD = 3.0, 2.0
"""Of the prior that the samples are drawn under, which is far from flat."""


def measure(rng, count, threshold=-np.inf):
    seen = rng.normal(1, np.hypot(1.2, 1), 20 * count)
    return seen[seen > threshold][:count]


def sample(rng, seen, counts):
    """Samples from too wide and displaced a normal, with the weights that make them each source's posterior."""
    source = np.repeat(np.arange(len(seen)), counts)
    sd = (1 + PRIOR_SD**-2) ** -0.5
    mean = sd**2 * (seen + PRIOR_MEAN / PRIOR_SD**2)[source]
    x = rng.normal(mean - 0.5, 1.3 * sd)
    weight = norm.pdf(x, mean, sd) / norm.pdf(x, mean - 0.5, 1.3 * sd) * (1 + source)
    names = np.array([f"star {index}" for index in range(len(seen))], np.dtypes.StringDType())[source]
    return {"source": names, "x": x, "weight": weight, "prior": norm.pdf(x, PRIOR_MEAN, PRIOR_SD)}


def inject(rng, generated, threshold=0.0, **more):
    x = rng.normal(0, DRAW_SD, generated)
    x = x[rng.normal(x, 1) > threshold]
    return hiermc.Injections({"x": x, "density": norm.pdf(x, 0, DRAW_SD)}, "density", generated, **more)


def model(samples, injections=None, priors=PRIORS):
    selection = injections and hiermc.Selection(injections=injections)
    population = hiermc.Normal("x", mean="centre", sd="width")
    return hiermc.Model(samples, hiermc.Samples("prior", weight="weight"), population, priors, selection=selection)


def selected(samples, generated, sources=30):
    rng = np.random.default_rng(0)
    return sample(rng, measure(rng, sources, 0), samples), inject(rng, generated)


@dataclass
class Grid:
    """The posterior from plain sums over the same samples and injections, by the midpoint rule."""

    samples: dict
    injections: hiermc.Injections | None = None
    points: int = 50

    def __post_init__(self):
        axes = [low + (high - low) * (np.arange(self.points) + 0.5) / self.points for low, high in PRIORS.values()]
        self.hypers = dict(zip(PRIORS, (each.ravel() for each in np.meshgrid(*axes)), strict=True))
        self.log_likelihood = self.variance = 0
        self.moments = []
        for name in dict.fromkeys(self.samples["source"]):
            x, weight, prior = (self.samples[key][self.samples["source"] == name] for key in ("x", "weight", "prior"))
            before = weight / weight.sum()
            terms = self._population(x) * before / prior
            after = terms / terms.sum(1, keepdims=True)
            self.log_likelihood += np.log(terms.sum(1))
            self.variance += ((after - before) ** 2).sum(1)
            self.moments.append([after @ x, after @ x**2])
        if self.injections:
            table, generated, count = self.injections.table, self.injections.generated, len(self.moments)
            total = squares = 0
            for rows in np.array_split(np.arange(len(table["x"])), 10):
                terms = self._population(table["x"][rows]) / table["density"][rows]
                total, squares = total + terms.sum(1), squares + (terms**2).sum(1)
            self.log_likelihood -= count * np.log(total / generated)
            self.variance += count**2 * (squares / total**2 - 1 / generated)

    def _population(self, x):
        centre, width = (values[:, None] for values in self.hypers.values())
        return np.exp(-0.5 * ((x - centre) / width) ** 2) / (width * np.sqrt(2 * np.pi))

    def posterior(self, limit=np.inf):
        density = np.exp(self.log_likelihood - self.log_likelihood.max()) * (self.variance <= limit)
        return density / density.sum()

    def estimates(self, limit=np.inf):
        shares = self.posterior(limit)
        return {name: (shares @ x, np.sqrt(shares @ x**2 - (shares @ x) ** 2)) for name, x in self.hypers.items()}

    def limit_that_cuts(self, share):
        order = np.argsort(-self.variance)
        return float(np.interp(share, np.cumsum(self.posterior()[order]), self.variance[order]))
