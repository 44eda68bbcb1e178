"""Importing a module registers its cases."""

from . import commands, declarative, programs, releases, reports

__all__ = ["commands", "declarative", "programs", "releases", "reports"]
