"""Run one peer on one competition: peers.py SYSTEM FOLDER SUBMISSION.

SYSTEM is `sklearn-stack`, `autogluon:PRESET:SECONDS` or `autogluon-ts:PRESET:SECONDS`. AutoGluon
needs pandas 2, so this file runs in an environment of its own and imports nothing from oofstack.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_peers import autogluon_timeseries

REGRESSION = {"rmse", "rmsle", "mae", "r2", "smape"}
AUTOGLUON_METRICS = {
    "auc": "roc_auc",
    "logloss": "log_loss",
    "map@3": "log_loss",
    "qwk": "quadratic_kappa",
    "rmsle": "rmse",
}


def autogluon(train, y, test, metric, preset, seconds):
    from autogluon.tabular import TabularPredictor

    kind = "regression" if metric in REGRESSION else "binary" if y.nunique() == 2 else "multiclass"
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            y.name, kind, AUTOGLUON_METRICS.get(metric, metric), folder, verbosity=1
        )
        predictor.fit(train.assign(**{y.name: y}), presets=preset, time_limit=seconds)
        if metric in {"auc", "logloss", "map@3"}:
            return predictor.predict_proba(test)
        return predictor.predict(test)


def sklearn_stack(train, y, test, metric):
    import catboost
    import lightgbm
    import xgboost
    from sklearn import ensemble

    both = pd.concat([train, test])
    for name in both.select_dtypes("object"):
        both[name] = both[name].astype("category").cat.codes
    x, x_test = np.split(both.to_numpy(float), [len(train)])
    kind = "Regressor" if metric in REGRESSION else "Classifier"
    members = [
        ("lightgbm", getattr(lightgbm, f"LGBM{kind}")(verbose=-1)),
        ("xgboost", getattr(xgboost, f"XGB{kind}")()),
        ("catboost", getattr(catboost, f"CatBoost{kind}")(verbose=0, allow_writing_files=False)),
        ("forest", getattr(ensemble, f"RandomForest{kind}")(n_jobs=-1, random_state=0)),
    ]
    stack = getattr(ensemble, f"Stacking{kind}")(members).fit(x, y)
    if metric in {"auc", "logloss", "map@3"}:
        return pd.DataFrame(stack.predict_proba(x_test), columns=stack.classes_)
    return pd.Series(stack.predict(x_test))


def submission_columns(guess, metric, names, target):
    """Lay one target's predictions out as the sample submission has them."""
    if metric == "map@3":
        best = np.argsort(-guess.to_numpy(), axis=1)[:, :3]
        return {target: [" ".join(guess.columns[row]) for row in best]}
    if guess.ndim == 1:
        return {target: np.expm1(guess.to_numpy()).clip(0) if metric == "rmsle" else guess.array}
    if target in names:
        return {target: guess[max(guess.columns)].to_numpy()}
    return {f"{target}_{label}": guess[label].to_numpy() for label in guess.columns}


def main(system, folder, out):
    card = json.loads((folder / "competition.json").read_text())

    def read(name):
        return pd.read_csv(min((folder / "raw").glob(f"{name}*")))

    train, test, sample = map(read, ("train", "test", "sample"))
    metric, targets = card["metric"], card["target"]
    if system.startswith("autogluon-ts"):
        _, preset, seconds = system.split(":")
        sample[targets[0]] = autogluon_timeseries(card, read, preset, int(seconds))
        sample.to_csv(out, index=False)
        return
    features = [name for name in test if name != card["id"]]
    for target in targets:
        y = np.log1p(train[target]) if metric == "rmsle" else train[target]
        if system == "sklearn-stack":
            guess = sklearn_stack(train[features], y, test[features], metric)
        else:
            _, preset, seconds = system.split(":")
            share = int(seconds) // len(targets)
            guess = autogluon(train[features], y, test[features], metric, preset, share)
        sample = sample.assign(**submission_columns(guess, metric, sample.columns, target))
    sample.to_csv(out, index=False)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
