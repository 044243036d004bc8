"""LISA's white-dwarf binaries as a likelihood. Importing this loads numba, so only such jobs do."""

from hiermc.likelihoods.lisa.likelihood import Lisa

__all__ = ["Lisa"]
