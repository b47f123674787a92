"""A file per library: its defaults, its input encoding and its search space.

A file imports its library only to train, so that checking the settings stays quick.
"""

from collections.abc import Callable
from functools import partial

from oofstack.common.errors import UserError
from oofstack.learners.estimator import Imported
from oofstack.settings.plugins import import_path, load, parameters
from oofstack.training.learner import Learner

LEARNERS = {
    "lightgbm": "oofstack.learners.lightgbm.LightGBM",
    "xgboost": "oofstack.learners.xgboost.XGBoost",
    "catboost": "oofstack.learners.catboost.CatBoost",
    "random_forest": "oofstack.learners.forests.RandomForest",
    "extra_trees": "oofstack.learners.forests.ExtraTrees",
    "linear": "oofstack.learners.linear.LeastSquares",
    "logistic": "oofstack.learners.linear.Logistic",
    "words": "oofstack.learners.words.Words",
    "svm": "oofstack.learners.svm.SupportVectors",
    "knn": "oofstack.learners.neighbours.Neighbours",
    "mlp": "oofstack.learners.mlp.Perceptron",
    "network": "oofstack.learners.network.Network",
    "kernel": "oofstack.learners.kernel.KernelRidge",
    "realmlp": "oofstack.learners.realmlp.RealMlp",
    "tabm": "oofstack.learners.tabm.TabM",
    "tabicl": "oofstack.learners.tabicl.TabIcl",
    "seasonal_naive": "oofstack.learners.forecasters.base.SeasonalNaive",
    "smoothing": "oofstack.learners.forecasters.smoothing.Smoothing",
    "shares": "oofstack.learners.forecasters.shares.Shares",
    "mean": "oofstack.learners.blenders.Mean",
    "weighted": "oofstack.learners.blenders.Weighted",
    "flexible": "oofstack.learners.blenders.Flexible",
    "corrected": "oofstack.learners.corrected.Corrected",
    "greedy": "oofstack.learners.blenders.Greedy",
    "by_lead": "oofstack.learners.blenders.ByLead",
}


def find_learner(name: str, where: str) -> Callable[..., Learner]:
    found = load(import_path(name, LEARNERS, "learner", where), where)
    if isinstance(found, type) and issubclass(found, Learner):
        return found
    if hasattr(found, "fit") and len(parameters(found.fit)) == 2:
        raise UserError(f"{where}: {name} takes a fold, so derive it from oofstack.Learner.")
    return partial(Imported, found)
