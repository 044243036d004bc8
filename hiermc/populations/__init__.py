"""Distributions, for use as populations, mixture components and priors."""

from hiermc.populations.base import Branch, Distribution, Factor, Prepared
from hiermc.populations.chirp_mass import ChirpMass
from hiermc.populations.galaxy import Galaxy
from hiermc.populations.gamma import Beta, BetaByMoments, Exponential, Gamma
from hiermc.populations.histogram import Histogram
from hiermc.populations.joint import Dirichlet, MultivariateNormal
from hiermc.populations.masses import BrokenPowerLaw, MultiPeak, PowerLawPeak, TruncatedPowerLaw
from hiermc.populations.mixture import Mixture
from hiermc.populations.normal import HalfNormal, LogNormal, Normal
from hiermc.populations.power_law import LogUniform, PowerLaw, Uniform
from hiermc.populations.product import Product
from hiermc.populations.redshift import RedshiftMadauDickinson, RedshiftModel, RedshiftPowerLaw
from hiermc.populations.student import HalfCauchy, StudentT
from hiermc.populations.univariate import Univariate

MODELS: dict[str, type[Distribution]] = {
    "uniform": Uniform,
    "log_uniform": LogUniform,
    "normal": Normal,
    "half_normal": HalfNormal,
    "log_normal": LogNormal,
    "student_t": StudentT,
    "half_cauchy": HalfCauchy,
    "exponential": Exponential,
    "gamma": Gamma,
    "beta": Beta,
    "beta_by_moments": BetaByMoments,
    "power_law": PowerLaw,
    "histogram": Histogram,
    "multivariate_normal": MultivariateNormal,
    "mixture": Mixture,
    "dirichlet": Dirichlet,
    "galaxy": Galaxy,
    "chirp_mass": ChirpMass,
    "truncated_power_law": TruncatedPowerLaw,
    "broken_power_law": BrokenPowerLaw,
    "power_law_peak": PowerLawPeak,
    "multi_peak": MultiPeak,
    "redshift_power_law": RedshiftPowerLaw,
    "redshift_madau_dickinson": RedshiftMadauDickinson,
}
"""The class for each `model` of a job."""

__all__ = [
    "MODELS",
    "Beta",
    "BetaByMoments",
    "Branch",
    "BrokenPowerLaw",
    "ChirpMass",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "Factor",
    "Galaxy",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "Histogram",
    "LogNormal",
    "LogUniform",
    "Mixture",
    "MultiPeak",
    "MultivariateNormal",
    "Normal",
    "PowerLaw",
    "PowerLawPeak",
    "Prepared",
    "Product",
    "RedshiftMadauDickinson",
    "RedshiftModel",
    "RedshiftPowerLaw",
    "StudentT",
    "TruncatedPowerLaw",
    "Uniform",
    "Univariate",
]
