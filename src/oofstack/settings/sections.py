"""The shape of params.yaml. docs/settings.md describes each key.

These are plain dataclasses, so that a stage can read its checked spec without importing pydantic.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from oofstack.settings.fields import Between, Call, Entries, Many, Pattern, Section, Text

Kind = Literal["binary", "multiclass", "ordinal", "regression"]
Shape = Literal["per_target", "per_class"]
ColumnType = Literal["number", "date", "text"]
FoldKind = Literal[
    "stratified", "plain", "group", "stratified_group", "forward", "forecast", "holdout", "column"
]


@dataclass(frozen=True)
class DataSettings(Section):
    """The competition's files in data/raw, and what their columns are."""

    train: Text
    test: Text
    target: Many[Text]
    sample: Text | None = None
    labels: Text | None = None
    id: Text | None = None
    id_form: Text | None = None
    weight: Text | None = None
    weights: Entries[Annotated[float, Between(0, 10**9)]] = field(default_factory=dict)
    task: Kind | None = None
    shape: Shape | None = None
    classes: Many[Text] = field(default_factory=list)
    withhold: Many[Text] = field(default_factory=list)
    types: Entries[ColumnType] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.train, self.test, self.sample, self.labels])))


@dataclass(frozen=True)
class FoldSettings(Section):
    """How the training rows are split, once for every model."""

    kind: FoldKind = "stratified"
    n: Annotated[int, Between(1, 100)] = 5
    seed: Annotated[int, Between(0, 2**30)] = 42
    repeats: Annotated[int, Between(1, 100)] = 1
    fraction: Annotated[float, Between(0.01, 0.99)] = 0.3
    gap: Annotated[int, Between(0, 10**9)] = 0
    group: Text | None = None
    pattern: Pattern | None = None
    days: Annotated[int, Between(1, 10**5)] | None = None
    twins: bool = False
    time: Text | Many[Text] | None = None
    column: Text | None = None
    series: Many[Text] = field(default_factory=list)
    frequency: Text | None = None
    horizon: Annotated[int, Between(1, 10**9)] | None = None
    seasons: Many[Annotated[int, Between(2, 10**5)]] = field(default_factory=list)


@dataclass(frozen=True)
class FeatureSet(Section):
    """Steps that make columns, after those of the sets in `from`."""

    parents: Many[Text] = field(default_factory=list, metadata={"alias": "from"})
    steps: Many[Call] = field(default_factory=list)
    note: Any = None


@dataclass(frozen=True)
class ModelEntry(Section):
    """What base models and meta-models have in common."""

    learner: Text | None = None
    features: Text | None = None
    params: Entries[Any] = field(default_factory=dict)
    seeds: Annotated[int, Between(1, 100)] = 1
    device: Literal["cpu", "cuda"] = "cpu"
    post: Many[Call] = field(default_factory=list)
    note: Any = None


@dataclass(frozen=True)
class Model(ModelEntry):
    """A base model: a learner on a feature set, or a pair made elsewhere."""

    fit: Many[Call] = field(default_factory=list)
    refit: bool | None = None
    pair: Text | None = None
    search: Entries[Any] = field(default_factory=dict)
    frozen: bool = False
    trust: bool = False
    tries: Annotated[int, Between(1, 10**9)] = 1

    @property
    def feature_set(self) -> str:
        return self.features or "base"


@dataclass(frozen=True)
class MetaModel(ModelEntry):
    """A model whose columns are other models' predictions."""

    inputs: Entries[Annotated[float, Between(0, 10**9)]] | Many[Text] = field(default_factory=list)


@dataclass(frozen=True)
class StackSettings(Section):
    """The meta-models, and which model is submitted."""

    models: Entries[MetaModel] = field(
        default_factory=lambda: {"weighted": MetaModel(learner="weighted")}
    )
    submit: Text = "auto"
    post: Many[Call] = field(default_factory=list)


@dataclass(frozen=True)
class RunSettings(Section):
    """Where the work runs. No result depends on these."""

    workers: Annotated[int, Between(1, 4096)] | Literal["auto"] = "auto"
    scheduler: Text | None = None
    save_models: bool = True


@dataclass(frozen=True)
class ReportSettings(Section):
    """What reports/index.html shows."""

    worst_rows: Annotated[int, Between(0, 1000)] = 15


@dataclass(frozen=True)
class KaggleSettings(Section):
    """The competition to submit to, and the seconds to wait."""

    competition: Text | None = None
    wait: Annotated[float, Between(0, 86400)] = 180
    timeout: Annotated[float, Between(0.1, 86400)] = 60


@dataclass(frozen=True)
class Settings(Section):
    """All the settings of an oofstack workspace."""

    data: DataSettings
    metric: Text
    format: Annotated[int, Between(1, 1)] = 1
    folds: FoldSettings = field(default_factory=FoldSettings)
    features: Entries[FeatureSet] = field(default_factory=dict)
    models: Entries[Model] = field(default_factory=dict)
    stack: StackSettings = field(default_factory=StackSettings)
    run: RunSettings = field(default_factory=RunSettings)
    report: ReportSettings = field(default_factory=ReportSettings)
    kaggle: KaggleSettings = field(default_factory=KaggleSettings)

    @property
    def hidden(self) -> frozenset[str]:
        """Columns that travel with the rows and never reach a model."""
        return frozenset(filter(None, [self.data.id, *self.data.withhold, self.folds.column]))
