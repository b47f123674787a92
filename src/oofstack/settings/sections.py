"""The shape of params.yaml. docs/settings.md describes each key."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from oofstack.settings.plugins import Call

Kind = Literal["binary", "multiclass", "ordinal", "regression"]
Shape = Literal["per_target", "per_class"]
ColumnType = Literal["number", "date", "text"]
FoldKind = Literal[
    "stratified", "plain", "group", "stratified_group", "forward", "holdout", "column"
]


@dataclass(frozen=True)
class Between:
    low: float
    high: float


@dataclass(frozen=True)
class DataSettings:
    train: str
    test: str
    target: list[str]
    sample: str | None = None
    labels: str | None = None
    id: str | None = None
    task: Kind | None = None
    shape: Shape | None = None
    classes: list[str] = field(default_factory=list)
    withhold: list[str] = field(default_factory=list)
    types: dict[str, ColumnType] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None

    @property
    def files(self) -> list[str]:
        return [name for name in (self.train, self.test, self.sample, self.labels) if name]


@dataclass(frozen=True)
class FoldSettings:
    kind: FoldKind = "stratified"
    n: Annotated[int, Between(2, 100)] = 5
    seed: Annotated[int, Between(0, 2**30)] = 42
    repeats: Annotated[int, Between(1, 100)] = 1
    fraction: Annotated[float, Between(0.01, 0.99)] = 0.3
    gap: Annotated[int, Between(0, 10**9)] = 0
    group: str | None = None
    time: str | None = None
    column: str | None = None


@dataclass(frozen=True)
class FeatureSet:
    parents: list[str] = field(default_factory=list, metadata={"key": "from"})
    steps: list[Call] = field(default_factory=list)
    note: Any = None


@dataclass(frozen=True)
class Entry:
    """What base models and meta-models have in common."""

    learner: str | None = None
    features: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    seeds: Annotated[int, Between(1, 100)] = 1
    device: Literal["cpu", "cuda"] = "cpu"
    post: list[Call] = field(default_factory=list)
    note: Any = None


@dataclass(frozen=True)
class Model(Entry):
    fit: list[Call] = field(default_factory=list)
    refit: bool | None = None
    pair: str | None = None
    search: dict[str, Any] = field(default_factory=dict)

    @property
    def feature_set(self) -> str:
        return self.features or "base"


@dataclass(frozen=True)
class MetaModel(Entry):
    inputs: dict[str, Annotated[float, Between(0, 10**9)]] | list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StackSettings:
    models: dict[str, MetaModel] = field(
        default_factory=lambda: {"weighted": MetaModel(learner="weighted")}
    )
    submit: str = "auto"
    post: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class RunSettings:
    workers: Annotated[int, Between(1, 4096)] | Literal["auto"] = "auto"
    scheduler: str | None = None
    save_models: bool = True


@dataclass(frozen=True)
class ReportSettings:
    worst_rows: Annotated[int, Between(0, 1000)] = 15


@dataclass(frozen=True)
class KaggleSettings:
    competition: str | None = None
    wait: Annotated[float, Between(0, 86400)] = 180
    timeout: Annotated[float, Between(0.1, 86400)] = 60


@dataclass(frozen=True)
class Settings:
    data: DataSettings
    metric: str
    format: Annotated[int, Between(1, 1)] = 1
    folds: FoldSettings = field(default_factory=FoldSettings)
    features: dict[str, FeatureSet] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    stack: StackSettings = field(default_factory=StackSettings)
    run: RunSettings = field(default_factory=RunSettings)
    report: ReportSettings = field(default_factory=ReportSettings)
    kaggle: KaggleSettings = field(default_factory=KaggleSettings)
