"""The metrics by name, and what each asks of training and of the submission."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from oofstack.common.errors import UserError, require_choice
from oofstack.problem import scores
from oofstack.settings.plugins import load
from oofstack.settings.sections import Kind

Takes = Literal["labels", "probabilities", "values", "ranking"]
Loss = Literal["squared", "absolute"]

CLASSES: tuple[Kind, ...] = ("binary", "multiclass")
LABELS: tuple[Kind, ...] = (*CLASSES, "ordinal")
VALUES: tuple[Kind, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[..., float]
    higher_is_better: bool
    takes: Takes
    kinds: tuple[Kind, ...]
    """The tasks that it can score. The first that fits the target is the default."""
    loss: Loss = "squared"
    relative: bool = False
    """Errors count in proportion to the target, so models train on its logarithm."""
    skips_zeros: bool = False
    """Rows whose target is 0 do not count, so they get no weight."""
    balanced: bool = False
    """Every class counts equally, however rare."""
    top: int = 1
    of_order: bool = False
    """Only the order of the predictions counts."""

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", scores.accuracy, True, "labels", LABELS),
        Metric(
            "balanced_accuracy", scores.balanced_accuracy, True, "labels", CLASSES, balanced=True
        ),
        Metric("f1", scores.f1, True, "labels", ("binary",)),
        Metric("f1_micro", scores.accuracy, True, "labels", LABELS),
        Metric("f1_macro", scores.f1_macro, True, "labels", LABELS),
        Metric("f1_weighted", scores.f1_weighted, True, "labels", LABELS),
        Metric("mcc", scores.mcc, True, "labels", LABELS),
        Metric("qwk", scores.qwk, True, "labels", ("binary", "ordinal", "multiclass")),
        Metric("auc", scores.auc, True, "probabilities", CLASSES, of_order=True),
        Metric("gini", scores.gini, True, "probabilities", ("binary", "regression"), of_order=True),
        Metric(
            "average_precision",
            scores.average_precision,
            True,
            "probabilities",
            ("binary",),
            of_order=True,
        ),
        Metric("logloss", scores.logloss, False, "probabilities", CLASSES),
        Metric(
            "balanced_logloss",
            scores.balanced_logloss,
            False,
            "probabilities",
            CLASSES,
            balanced=True,
        ),
        Metric("rmse", scores.rmse, False, "values", VALUES),
        Metric("mse", scores.mse, False, "values", VALUES),
        Metric("r2", scores.r2, True, "values", VALUES),
        Metric("rmsle", scores.rmsle, False, "values", VALUES, relative=True),
        Metric("mae", scores.mae, False, "values", VALUES, "absolute"),
        Metric("medae", scores.median_absolute_error, False, "values", VALUES, "absolute"),
        Metric("mape", scores.mape, False, "values", VALUES, "absolute", relative=True),
        Metric("rmspe", scores.rmspe, False, "values", VALUES, relative=True, skips_zeros=True),
        Metric("smape", scores.smape, False, "values", VALUES, "absolute", relative=True),
    )
}

# Kaggle's and scikit-learn's spellings, as `_bare` leaves them.
SPELLINGS = {
    "accuracy": "acc categorizationaccuracy classificationaccuracy",
    "f1": "f fbeta f1binary",
    "f1_micro": "microf1 microf meanf fmicro microaveragedf1",
    "f1_macro": "macrof1 macrof fmacro macroaveragedf1",
    "f1_weighted": "weightedf1",
    "mcc": "matthewscorrcoef matthewscorrelationcoefficient matthewscorrelation",
    "qwk": "quadraticweightedkappa quadratickappa weightedkappa",
    "auc": "rocauc aucroc auroc rocaucovr mcauc meancolumnwiseauc meancolumnwiserocauc "
    "meancolumnwiseareaunderreceiveroperatingcharacteristiccurve "
    "areaundercurve areaunderroccurve areaunderreceiveroperatingcharacteristiccurve",
    "gini": "normalizedgini normalisedgini normalizedginicoefficient normalizedginiindex",
    "average_precision": "ap prauc aucpr",
    "logloss": "multiclassloss multiclasslogloss mlogloss binarylogloss logarithmicloss "
    "multiclasslossdeprecated crossentropy meancolumnwiselogloss",
    "balanced_logloss": "balancedlogarithmicloss",
    "rmse": "rootmeansquarederror mcrmse meancolumnwiserootmeansquarederror",
    "mse": "meansquarederror",
    "r2": "rsquared coefficientofdetermination",
    "rmsle": "rootmeansquaredlogerror rootmeansquaredlogarithmicerror mcrmsle "
    "meancolumnwiserootmeansquaredlogarithmicerror",
    "mae": "meanabsoluteerror meancolumnwisemeanabsoluteerror",
    "medae": "medianabsoluteerror medianae",
    "mape": "meanabsolutepercentageerror",
    "rmspe": "rootmeansquarepercentageerror rootmeansquaredpercentageerror",
    "smape": "symmetricmeanabsolutepercentageerror",
}


def metric[Function: Callable[..., float]](
    *, higher_is_better: bool, takes: Takes, loss: Loss = "squared"
) -> Callable[[Function], Function]:
    """Mark `function(y, guess)` as a metric, so that params.yaml can name it by import path."""
    require_choice(takes, get_args(Takes)[:3], "value", "takes")
    kinds = {"labels": LABELS, "probabilities": CLASSES, "values": VALUES}[takes]

    def mark(function: Function) -> Function:
        name = function.__name__
        vars(function)["metric"] = Metric(name, function, higher_is_better, takes, kinds, loss)
        return function

    return mark


def find_metric(name: str) -> Metric:
    if "." in name:
        found = getattr(load(name, "metric"), "metric", None)
        if not isinstance(found, Metric):
            raise UserError(
                f"metric: decorate {name} with "
                "@oofstack.metric(higher_is_better=..., takes='probabilities')."
            )
        return found
    bare = _bare(name)
    if top := re.fullmatch(r"(?:map|meanaverageprecision)(?:at|k)?([1-9]\d*)", bare):
        ranking = scores.mean_average_precision
        return Metric(f"map@{top[1]}", ranking, True, "ranking", CLASSES, top=int(top[1]))
    for known, built_in in METRICS.items():
        if bare in (_bare(known), *SPELLINGS.get(known, "").split()):
            return built_in
    require_choice(name, [*METRICS, "map@3"], "metric", "metric")
    return METRICS[name]


def _bare(name: str) -> str:
    return re.sub(r"^neg_|score|[^a-z0-9]", "", name.lower().replace("²", "2"))
