"""Population, priors and likelihood joined into one posterior."""

from hiermc.model.model import Model, simulate_catalogue
from hiermc.model.simulation import Simulation

__all__ = ["Model", "Simulation", "simulate_catalogue"]
