"""Seeded links to test and compare equalizers on."""

from .hardships import Hardships, gaussian
from .link import PILOT_KINDS, Link, Realization

__all__ = ["PILOT_KINDS", "Hardships", "Link", "Realization", "gaussian"]
