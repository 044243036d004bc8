"""Population, priors and likelihood joined into one posterior."""

from hiermc.model.injections import Injections
from hiermc.model.model import Model, simulate_catalogue
from hiermc.model.selection import Selection
from hiermc.model.simulation import Simulation

__all__ = ["Injections", "Model", "Selection", "Simulation", "simulate_catalogue"]
