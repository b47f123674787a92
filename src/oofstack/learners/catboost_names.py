"""CatBoost's objectives, metrics and parameters, by name."""

from functools import cache

from oofstack.learners.objectives import by_name
from oofstack.learners.vocabulary import Vocabulary
from oofstack.settings.plugins import parameters

USUAL_OBJECTIVES = {
    "binary": "Logloss",
    "multiclass": "MultiClass",
    "squared": "RMSE",
    "absolute": "MAE",
}
OBJECTIVES = by_name(
    {
        "any_unit": "RMSE MAE Quantile Expectile RMSEWithUncertainty",
        "any_origin": "Huber LogCosh Lq",
        "as_is": "Poisson Tweedie MAPE LogLinQuantile",
        "share": "CrossEntropy",
        "logistic": "Logloss Focal",
        "softmax": "MultiClass",
        "one_against_all": "MultiClassOneVsAll",
    }
)
METRICS = OBJECTIVES | by_name({"any_unit": "R2 MedianAbsoluteError"})
IN_LOGARITHMS = ("Poisson", "Tweedie", "LogLinQuantile")
ALIASES = {
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "max_bin": "border_count",
    "colsample_bylevel": "rsm",
    "num_leaves": "max_leaves",
    "min_child_samples": "min_data_in_leaf",
}
COLUMN_OPTIONS = ("per_float_feature_quantization", "per_feature_ctr")
"""Lists of `column:options`."""
MOST_ONE_HOT = 255


@cache
def _library_names() -> dict[str, str]:
    import catboost

    kinds = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    return {name: name for kind in kinds for name in parameters(kind)} | ALIASES


VOCABULARY = Vocabulary(
    _library_names,
    safe={
        "learning_rate": (1e-6, 1.0),
        "depth": (1, 16),
        "l2_leaf_reg": (0.0, 1e9),
        "random_strength": (0.0, 1e9),
        "border_count": (1, 65_535),
        "bootstrap_type": ("Bernoulli", "Bernoulli"),
        "subsample": (0.05, 1.0),
        "rsm": (0.01, 1.0),
        "one_hot_max_size": (0, MOST_ONE_HOT),
    },
    ignored=(
        *("thread_count", "task_type", "logging_level", "metric_period", "custom_metric"),
        *("custom_loss", "od_type", "od_pval", "best_model_min_trees", "eval_fraction"),
        *("class_names", "classes_count", "allow_writing_files", "train_dir", "save_snapshot"),
        *("snapshot_file", "snapshot_interval"),
    ),
    refused={
        "text_features": "Use the feature step `text` or `text_model`.",
        "embedding_features": "Give each number of an embedding its own column.",
    },
    per_column={
        "monotone_constraints": 0,
        "feature_weights": 1,
        "first_feature_use_penalties": 0,
        "per_object_feature_penalties": 0,
    },
    of_the_data=("class_weights", "ignored_features", *COLUMN_OPTIONS),
    in_units=(
        *("langevin", "diffusion_temperature", "posterior_sampling", "mvs_reg"),
        *("first_feature_use_penalties", "per_object_feature_penalties"),
    ),
)
