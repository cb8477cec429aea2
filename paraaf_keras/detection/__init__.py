"""Learning and judging without a model of the structure."""
