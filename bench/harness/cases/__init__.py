"""Importing a module registers its cases."""

from . import commands, declarative, programs, reports

__all__ = ["commands", "declarative", "programs", "reports"]
