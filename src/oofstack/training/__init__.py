"""The contracts for steps and learners, and the fold loop that runs them."""
