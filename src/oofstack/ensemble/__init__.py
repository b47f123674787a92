"""Meta-models, choosing among them, post steps and decision rules."""
