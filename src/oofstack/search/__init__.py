"""Tuning one base model with Optuna."""
