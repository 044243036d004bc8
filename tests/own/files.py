"""A user's folder: a file of models that imports a helper, and jobs that name them."""

from pathlib import Path

HELPER = """def half_square(x):
    return 0.5 * x * x
"""
MODELS = """import numpy as np
from scipy.special import log_ndtr, ndtri_exp
from hiermc.populations import Prepared, Univariate
from hiermc.populations.arguments import POSITIVE
from hiermc.populations.family import Family
from hiermc.populations.scratch import Scratch
from squares import half_square

class Rayleigh(Univariate):
    domains = {"scale": POSITIVE}
    support = (0.0, np.inf)
    def log_pdf(self, features, s, offset):
        (x,) = features
        return Scratch(x).apply(np.log) - half_square(x / s.scale) + (offset - 2 * np.log(s.scale))
    def score(self, x, s):
        return -ndtri_exp(-half_square(x / s.scale))
    def quantile(self, z, s):
        return s.scale * np.sqrt(-2 * log_ndtr(-z))

class Round(Family):
    dimension, domains = 2, {"scale": POSITIVE}
    def prepare(self, points):
        x, y = (points[name] for name in self.of)
        def varying(values):
            scale = self.given["scale"]({**points, **values})
            return (-half_square(np.hypot(x, y) / scale) - np.log(2 * np.pi * scale**2)).astype(x.dtype)
        return Prepared(np.zeros((), x.dtype), varying)
    def draw(self, values, shape, rng):
        return {name: rng.normal(0, self.given["scale"](values), shape) for name in self.of}
    def bounds(self, values):
        return dict.fromkeys(self.of, (-np.inf, np.inf))

def bell_log_density(x, scale):
    return -half_square(x / scale)

class Noise:
    def log_likelihood(self, x, y):
        return -half_square((x - y) / 0.3)
    def simulate(self, rng, x):
        return {"y": rng.normal(x, 0.3)}
"""
JOB = """sources:
  simulate: {n: 20}
  measured: {x: {error: 0.3}}
population:
  - {model: mine.py:Rayleigh, of: x, scale: a}
priors: {a: [0.5, 3]}
truth: {a: 1}
sampler: {ess: 50, ensembles: 2}
"""


def write_own_files(more=""):
    for name, text in {"squares.py": HELPER, "mine.py": MODELS + more, "job.yaml": JOB}.items():
        Path(name).write_text(text)
