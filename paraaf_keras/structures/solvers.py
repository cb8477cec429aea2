"""Modes of many damage scenarios at once."""

from paraaf_keras.structures.exact import solve_exact

__all__ = ["solve_exact"]
