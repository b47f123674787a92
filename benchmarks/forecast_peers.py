"""AutoGluon-TimeSeries on one forecast, told its series, frequency, horizon and side tables."""

import os
import tempfile

import numpy as np
import pandas as pd

METRICS = {"mae": "MAE", "smape": "SMAPE", "rmse": "RMSE", "rmsle": "RMSE"}
NEED_A_DOWNLOAD = ["Chronos2", "Toto2"]


def autogluon_timeseries(card, read, preset, seconds):
    """Predictions for test's rows. `read` gives a table of the download by its name."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor

    (target,), time, series = card["target"], card["time"], card["series"]
    train, test = read("train"), read("test")
    rows = pd.concat([train, test], ignore_index=True).drop(columns=card["id"])
    for name, key in card["joins"].items():
        side = read(name)
        rows = rows.merge(side[[c for c in side if c in key or c not in rows]], "left", key)
    rows["item_id"] = rows.groupby(series).ngroup()
    rows["timestamp"] = pd.to_datetime(rows.pop(time))
    in_logs = card["metric"] == "rmsle"
    rows[target] = np.log1p(rows[target]) if in_logs else rows[target]
    others = rows.columns.difference(["item_id", "timestamp", target])
    static = [name for name in others if rows.groupby("item_id")[name].nunique().max() <= 1]
    known = list(rows[others.difference(static)].select_dtypes(["number", "bool"]))
    rows[known] = rows[known].astype(float)
    past, future = rows[: len(train)], rows[len(train) :]

    # Every series runs on to train's end, so that each is forecast over test's periods.
    wanted = past[past.item_id.isin(future.item_id)]
    ends = pd.DataFrame({"item_id": wanted.item_id.unique(), "timestamp": past.timestamp.max()})
    wanted = pd.concat([wanted, ends]).drop_duplicates(["item_id", "timestamp"])
    data = TimeSeriesDataFrame.from_data_frame(
        wanted[["item_id", "timestamp", target, *known]],
        static_features_df=rows.groupby("item_id")[static].first().reset_index(),
    ).convert_frequency(card["freq"])
    with tempfile.TemporaryDirectory() as folder:
        predictor = TimeSeriesPredictor(
            target=target,
            known_covariates_names=known,
            prediction_length=card["horizon"],
            freq=card["freq"],
            eval_metric=METRICS[card["metric"]],
            path=folder,
            verbosity=1,
        )
        predictor.fit(
            data, presets=preset, time_limit=seconds, excluded_model_types=NEED_A_DOWNLOAD
        )
        ahead = predictor.make_future_data_frame(data).merge(future, "left")
        forecast = predictor.predict(
            data, ahead[["item_id", "timestamp", *known]] if known else None
        )
    point = "mean" if METRICS[card["metric"]] == "RMSE" else "0.5"
    guess = future[["item_id", "timestamp"]].merge(forecast[point].reset_index(), "left")[point]
    # A series with no history has started from nothing.
    guess = guess.fillna(past[target].median() if in_logs else 0).clip(lower=0).to_numpy()
    return np.expm1(guess) if in_logs else guess
