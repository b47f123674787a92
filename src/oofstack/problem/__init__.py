"""What is to be predicted and how it is scored: the task, metrics, folds, noise and the pair."""
