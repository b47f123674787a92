"""XGBoost's objectives, metrics and parameters, by name."""

from functools import cache

from oofstack.learners.objectives import by_name
from oofstack.learners.vocabulary import Vocabulary

USUAL_OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "squared": "reg:squarederror",
    "absolute": "reg:absoluteerror",
}
OBJECTIVES = by_name(
    {
        "any_unit": "reg:squarederror reg:linear reg:absoluteerror reg:quantileerror",
        "any_origin": "reg:pseudohubererror",
        "as_is": "count:poisson reg:gamma reg:tweedie reg:squaredlogerror",
        "share": "binary:logistic binary:logitraw reg:logistic",
        "hinge": "binary:hinge",
        "softmax": "multi:softprob multi:softmax",
    }
)
METRICS = by_name({"any_unit": "rmse mae quantile", "any_origin": "mphe"})
ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "nthread": "n_jobs",
}
BEYOND_THE_WRAPPER = (
    "huber_slope quantile_alpha tweedie_variance_power rate_drop skip_drop one_drop sample_type "
    "normalize_type updater feature_selector top_k refresh_leaf max_cached_hist_node "
    "seed_per_iteration"
)
SAME_MODEL = {
    "reg:linear": "reg:squarederror",
    "binary:logitraw": "binary:logistic",
    "multi:softmax": "multi:softprob",
}
"""Objectives that train alike. The second of each pair predicts what the stack needs."""
RISING_METRICS = ("auc", "aucpr", "map", "ndcg", "pre", "ams")


@cache
def _library_names() -> dict[str, str]:
    import xgboost

    names = [*xgboost.XGBRegressor().get_params(), *BEYOND_THE_WRAPPER.split()]
    return {name: name for name in names} | ALIASES


VOCABULARY = Vocabulary(
    _library_names,
    safe={
        "learning_rate": (1e-6, 1.0),
        "max_depth": (1, 30),
        "min_child_weight": (0.0, 1e9),
        "colsample_bytree": (0.01, 1.0),
        "subsample": (0.01, 1.0),
        "reg_lambda": (0.0, 1e9),
        "max_bin": (2, 100_000),
        "max_cat_to_onehot": (1, 100_000),
    },
    ignored=(
        *("enable_categorical", "use_label_encoder", "validate_parameters", "gpu_id"),
        *("predictor", "single_precision_histogram", "disable_default_eval_metric"),
    ),
    refused={
        "feature_types": "List the columns that are categories in `cat_features`.",
        "class_weight": "XGBoost ignores it. Use the `weigh` step under `fit:`.",
    },
    per_column={"monotone_constraints": 0, "feature_weights": 1},
    of_the_data=("interaction_constraints",),
    in_units=("reg_alpha", "gamma", "max_delta_step"),
)
