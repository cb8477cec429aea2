"""Frequencies and mode shapes: types, files, pairing and change from a reference."""
