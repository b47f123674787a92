"""Your own steps, learners and metrics, one idea to a file. These are Titanic's."""
