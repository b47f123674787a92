"""Settings, metrics, folds, the pair and the fold loop. Imports nothing else from oofstack."""
