"""Bytes to plain arrays and names."""
