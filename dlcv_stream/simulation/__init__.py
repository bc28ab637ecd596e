"""Seeded links to test and compare equalizers on."""

from .hardships import Hardships, gaussian
from .link import Link, Realization

__all__ = ["Hardships", "Link", "Realization", "gaussian"]
