"""Trying an idea from a notebook. Its code is written out first, so what is kept is what ran."""
