"""From a model to draws, through emcee."""
