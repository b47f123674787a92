"""Read, check and type the competition's files."""

from oofstack.data.dataset import build_dataset
from oofstack.data.reading import read_table
from oofstack.problem.metrics import find_metric
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths) -> None:
    spec = Spec.read(paths.built(paths.specs / "data.yaml"))
    metric = find_metric(spec.settings.metric)
    dataset = build_dataset(spec.settings.data, metric, lambda name: read_table(paths.raw / name))
    spec.require_unchanged(paths, data_too=True)
    Store(paths).write_dataset(dataset, spec.settings.metric)
    rows = f"{len(dataset.train):,} training and {len(dataset.test):,} test rows"
    print(f"{rows}, {dataset.test.shape[1]:,} columns", *dataset.schema.notes, sep="\n")
