"""Kaggle, through its official client: downloads, uploads, and the log of submissions."""
