"""Seeded links to test and compare equalizers on."""

from .link import PILOT_KINDS, Link, Realization, gaussian

__all__ = ["PILOT_KINDS", "Link", "Realization", "gaussian"]
