"""One thin file per DVC stage: read, call, write. Each has a `run(paths, *names)`."""
