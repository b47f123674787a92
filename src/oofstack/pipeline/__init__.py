"""DVC: the stages, their specs, what is pending, and running it."""
