"""A competition's folder: its paths, settings, specs and stored results."""
