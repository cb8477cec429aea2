"""Keras layers, regularizers, presets and model builders."""
