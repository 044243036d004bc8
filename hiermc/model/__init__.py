"""Population, priors and likelihood joined into one posterior."""

from hiermc.model.assembly import simulate_catalogue
from hiermc.model.injections import Injections
from hiermc.model.model import Model
from hiermc.model.rows import select_rows
from hiermc.model.selection import Selection
from hiermc.model.simulation import Simulation

__all__ = ["Injections", "Model", "Selection", "Simulation", "select_rows", "simulate_catalogue"]
