"""What to do next, from what the report found."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oofstack.common.errors import listing
from oofstack.problem.noise import Estimate
from oofstack.report.audit import LEAST_ROWS, Predictor, Shift
from oofstack.settings.sections import FoldSettings


def warnings(
    summary: Mapping[str, Any], shift: Shift, predictors: Sequence[Predictor], folds: FoldSettings
) -> Iterator[str]:
    for each in [each for each in predictors if each.flagged][:5]:
        yield (
            f"Possible leak: {each.column!r} alone predicts {each.target!r} with {each.measure} "
            f"{each.strength:.3f}. If it is not known before the outcome, add it to data.withhold."
        )
    if shift.flagged:
        behind = [name for name, share in shift.columns.items() if share > 0.1] or list(
            shift.columns
        )
        yield (
            f"Train and test differ (adversarial AUC {shift.auc:.2f}), most of all in "
            f"{listing(behind[:3])}. {_cure_for_shift(folds, behind[0] if behind else '')}"
        )
    for name, reason in summary["left_out"].items():
        yield f"{name!r} is left out: {reason}"
    used = [row for row in summary["models"] if row["name"] not in summary["left_out"]]
    if unverified := [row["name"] for row in used if not row["folds_verified"]]:
        yield f"The folds of {listing(unverified)} are not verified, so the CV score may flatter."
    if summary["sign"] * (summary["estimate"]["value"] - summary["baseline"]) <= 0:
        yield "The submitted model does no better than a constant. Check the target and the metric."


def _cure_for_shift(folds: FoldSettings, column: str) -> str:
    if folds.time:
        return "The folds already go forward in time, so they allow for drift."
    if folds.group == column:
        return "The folds already keep its groups apart, so they allow for that."
    if folds.kind == "column":
        return "Check that your own folds differ in the same way."
    return "Make the folds mimic that split, or add the column to data.withhold."


def suggestions(
    summary: Mapping[str, Any], studies: Sequence[Mapping[str, Any]], test_rows: int
) -> Iterator[str]:
    if test_rows < LEAST_ROWS:
        yield "Test has few rows. If it stands in for a hidden one: oofstack bundle --out FOLDER"
    gain = Estimate(**summary["gain"])
    best = summary["best_single"]["name"]
    if summary["submitted"] == best:
        yield f"{best} alone is submitted. A blend needs other models that are nearly as good."
    elif not (gain.beyond_noise and gain.value > 0):
        yield f"The stack is not clearly ahead of {best}. Try new features before new models."
    bases = [row for row in summary["models"] if not row["is_meta"]]
    if idle := [
        row["name"] for row in bases if row["weight"] is not None and row["weight"] < 0.005
    ]:
        yield f"The stack does not use {listing(idle)}. Removing a model trains nothing again."
    if studies or summary["tries"]:
        yield "Tuned models' own scores flatter them. The headline allows for their `tries`."
    elif any(row["learner"] != "outside" for row in bases):
        yield "Search for models that help this stack: make improve"
