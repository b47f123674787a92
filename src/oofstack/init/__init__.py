"""From a download to a workspace: its files, task, folds and first settings."""
