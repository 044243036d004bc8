"""Distributions and likelihoods made from a user's own functions and classes."""

from hiermc.own.distributions import own_distribution
from hiermc.own.likelihood import OwnLikelihood

__all__ = ["OwnLikelihood", "own_distribution"]
