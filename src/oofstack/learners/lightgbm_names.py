"""LightGBM's objectives, metrics and parameters, by name."""

from functools import cache

from oofstack.learners.objectives import by_name
from oofstack.learners.vocabulary import Vocabulary

USUAL_OBJECTIVES = {
    "binary": "binary",
    "multiclass": "multiclass",
    "squared": "l2",
    "absolute": "l1",
}
OBJECTIVES = by_name(
    {
        "any_unit": "regression l2 regression_l2 mse mean_squared_error rmse l2_root "
        "root_mean_squared_error l1 regression_l1 mae mean_absolute_error quantile",
        "any_origin": "huber fair",
        "as_is": "poisson gamma tweedie mape mean_absolute_percentage_error",
        "share": "cross_entropy xentropy cross_entropy_lambda xentlambda",
        "logistic": "binary",
        "softmax": "multiclass softmax",
        "one_against_all": "multiclassova multiclass_ova ova ovr",
    }
)
NO_METRIC = ("", "none", "null", "na", "custom")


@cache
def aliases() -> dict[str, list[str]]:
    """Each parameter's main name, with all its names."""
    from lightgbm.basic import _ConfigAliases

    return _ConfigAliases._get_all_param_aliases() | {"class_weight": ["class_weight"]}


@cache
def _library_names() -> dict[str, str]:
    return {
        alias: next((name for name in names if name in VOCABULARY.safe), main)
        for main, names in aliases().items()
        for alias in names
    }


VOCABULARY = Vocabulary(
    _library_names,
    safe={
        "learning_rate": (1e-6, 1.0),
        "num_leaves": (2, 100_000),
        "min_child_samples": (1, 100_000),
        "colsample_bytree": (0.01, 1.0),
        "subsample": (0.01, 1.0),
        "subsample_freq": (0, 100_000),
        "reg_alpha": (0.0, 1e9),
        "reg_lambda": (0.0, 1e9),
        "extra_trees": (False, True),
        "max_bin": (2, 100_000),
        "bin_construct_sample_cnt": (1000, 10**9),
    },
    ignored=("num_threads", "device_type", "force_col_wise", "force_row_wise", "task"),
    refused=dict.fromkeys(
        ("ignore_column", "forcedsplits_filename", "forcedbins_filename"),
        "It counts columns, and feature steps move them.",
    )
    | dict.fromkeys(("machines", "machine_list_filename"), "For a cluster, set `run.scheduler`."),
    per_column={
        "monotone_constraints": 0,
        "feature_contri": 1,
        "max_bin_by_feature": 255,
        "cegb_penalty_feature_lazy": 0,
        "cegb_penalty_feature_coupled": 0,
    },
    of_the_data=("interaction_constraints", "class_weight", "auc_mu_weights"),
    in_units=(
        *("reg_alpha", "min_gain_to_split", "max_delta_step", "cegb_penalty_split"),
        *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
    ),
)
