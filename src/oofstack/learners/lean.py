"""Importing a booster without scikit-learn, which it loads only for wrappers that we do not use."""

import importlib
import sys
from collections.abc import Collection


def import_lean(libraries: Collection[str]) -> None:
    """Saves half a second. The wrappers stay unusable, so no user's code may follow."""
    if "sklearn" in sys.modules or "sklearn" in libraries:
        return
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        for booster in {"lightgbm", "xgboost"}.intersection(libraries):
            importlib.import_module(booster)
    finally:
        del sys.modules["sklearn"]
