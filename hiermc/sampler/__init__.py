"""From a model to draws, through emcee."""

from hiermc.loading import import_lightly

import_lightly("emcee")  # before any module here does, since a plain import brings all of scipy.stats
