"""Fast, exact hierarchical Bayesian inference for astronomical populations.

Names are imported on first use, so that a command pays only for the layers that it needs.
"""

from typing import Any

from hiermc.loading import import_lightly

__version__ = "0.3.1"

_MODULES = {
    "runner.loop": "run",
    "studies.loop": "study",
    "studies.result": "load Study",
    "checking": "check Check",
    "job.starter": "init",
    "job.editors": "job_schema",
    "chain": "Result",
    "job": "load_job",
    "comparison.analysis": "compare",
    "comparison.result": "Comparison",
    "evidence.choice": "select",
    "forecasts.forecast": "forecast",
    "errors": "InputError",
    "model": "Injections Model Selection Simulation select_rows",
    "readers": "read_catalogue",
    "readers.tdi": "read_tdi",
    "readers.samples": "read_samples",
    "readers.injections": "read_injections",
    "likelihoods": "Gaussian Measured Samples",
    "own": "own_distribution OwnLikelihood",
    "likelihoods.lisa": "Lisa",
    "populations": "Uniform LogUniform Normal HalfNormal LogNormal StudentT HalfCauchy Exponential Gamma Beta "
    "BetaByMoments PowerLaw Histogram MultivariateNormal Mixture Dirichlet Galaxy ChirpMass "
    "TruncatedPowerLaw BrokenPowerLaw PowerLawPeak MultiPeak RedshiftPowerLaw RedshiftMadauDickinson",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hiermc' has no attribute '{name}'")
    return getattr(import_lightly(f"hiermc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
