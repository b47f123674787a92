"""One file per command. Each has a `run` that takes the command's arguments."""
