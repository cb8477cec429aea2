"""Damage scenarios, noise, data sets, ambient responses and sensor layouts."""
