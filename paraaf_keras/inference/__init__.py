"""From measured modes to their causes: the healthy state, the response, the causes and their posterior."""
