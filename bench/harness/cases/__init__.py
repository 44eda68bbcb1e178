"""Importing a module registers its cases."""

from . import commands, declarative, eks, programs, releases, reports

__all__ = ["commands", "declarative", "eks", "programs", "releases", "reports"]
