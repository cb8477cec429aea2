"""Taking over a model that is built in OpenSeesPy."""
