"""Finding, reading and typing a competition's files, working out its task, and its submission."""
