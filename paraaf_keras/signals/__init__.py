"""Acceleration records: files, sensor checks and modal identification."""
