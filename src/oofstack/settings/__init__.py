"""params.yaml: its sections, how it is validated, and the code that it names."""
