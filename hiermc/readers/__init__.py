"""Catalogue files to columns, and back."""

from hiermc.readers.formats import read_catalogue
from hiermc.readers.writing import write_catalogue

__all__ = ["read_catalogue", "write_catalogue"]
