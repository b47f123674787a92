"""Score a submission with scikit-learn alone: score.py COMPETITION SUBMISSION.

The error is the distance from a perfect score, so lower is always better.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics


def log_loss(truth, guess):
    if truth.shape[1] == 1:
        return metrics.log_loss(truth, guess.clip(1e-15, 1 - 1e-15), labels=[0, 1])
    shares = guess.div(guess.sum(axis=1), axis=0).clip(lower=1e-15)
    return -np.log(shares.to_numpy()[truth.to_numpy(bool)]).mean()


def map_at_3(truth, guess):
    ranked = guess.iloc[:, 0].str.split(expand=True).iloc[:, :3]
    is_right = ranked.eq(truth.iloc[:, 0].astype(str), axis=0).to_numpy()
    return (is_right / np.arange(1, is_right.shape[1] + 1)).max(axis=1).mean()


LOSSES = {
    "logloss": log_loss,
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "smape": lambda truth, guess: (200 * abs(truth - guess) / (abs(truth) + abs(guess))).mean(
        axis=None
    ),
}
GAINS = {
    "accuracy": metrics.accuracy_score,
    "auc": metrics.roc_auc_score,
    "f1": metrics.f1_score,
    "f1_micro": metrics.accuracy_score,
    "map@3": map_at_3,
    "qwk": lambda truth, guess: metrics.cohen_kappa_score(truth, guess, weights="quadratic"),
    "r2": metrics.r2_score,
}


def metric_of(competition):
    return json.loads((competition / "competition.json").read_text())["metric"]


def as_error(metric, score):
    return 1 - score if metric in GAINS else score


def held_out_error(competition, submission):
    truth, guess = (
        pd.read_csv(file, index_col=0) for file in (competition / "solution.csv", submission)
    )
    if not (guess.index.equals(truth.index) and guess.columns.equals(truth.columns)):
        raise ValueError(f"{submission} does not have the ids and columns of the solution")
    if guess.isna().any(axis=None):
        raise ValueError(f"{submission} has blanks")
    metric = metric_of(competition)
    return round(float(as_error(metric, (LOSSES | GAINS)[metric](truth, guess))), 6)


if __name__ == "__main__":
    print(held_out_error(Path(sys.argv[1]), Path(sys.argv[2])))
