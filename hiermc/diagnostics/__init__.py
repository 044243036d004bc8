"""From draws, shaped (ensemble, walker, step, name), to estimates and a verdict on convergence."""

from hiermc.diagnostics.convergence import MAX_RHAT, Mixing, bulk_ess, mixing
from hiermc.diagnostics.mode import marginal_mode
from hiermc.diagnostics.summary import summarise

__all__ = ["MAX_RHAT", "Mixing", "bulk_ess", "marginal_mode", "mixing", "summarise"]
