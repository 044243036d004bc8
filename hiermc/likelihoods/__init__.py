"""Measurement models: how the data of each source depend on its parameters."""

from hiermc.likelihoods.base import Likelihood, Observations
from hiermc.likelihoods.gaussian import Gaussian
from hiermc.likelihoods.measured import Measured
from hiermc.likelihoods.samples import Samples

__all__ = ["Gaussian", "Likelihood", "Measured", "Observations", "Samples"]
