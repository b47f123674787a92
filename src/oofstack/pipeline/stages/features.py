"""Fit one feature set's steps, up to the first that sees the target."""

from oofstack.common.files import write_bytes
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths, name: str) -> None:
    spec = Spec.read(paths.built(paths.specs / f"features/{name}.yaml"))
    features = FeatureSets(Store(paths), spec.settings)
    features.fit(name)
    spec.require_unchanged(paths, data_too=True)
    print(f"{name}: {len(set(features.frames(name)[0]) - features.hidden):,} columns")
    features.write(name)
    write_bytes(paths.features / name / "spec.yaml", spec.text.encode())
