"""Measurements from models that share no physics with the package, each with its known cause."""
