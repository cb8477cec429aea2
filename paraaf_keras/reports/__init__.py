"""Plots and pages from plain results."""
