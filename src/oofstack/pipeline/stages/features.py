"""Fit one feature set's steps, up to the first that runs inside the folds."""

from oofstack.common.errors import listing
from oofstack.common.files import write_bytes
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths, name: str) -> None:
    spec = Spec.read(paths.built(paths.specs / f"features/{name}.yaml"))
    store = Store(paths)
    features = FeatureSets(store, spec.settings)
    # DVC cannot order the entries of a `foreach`, so a parent may not have run yet.
    parent = features.stored_parent(
        name, lambda each: (paths.specs / f"features/{each}.yaml").read_text("utf-8")
    )
    features.fit(name, parent, paths.features / name)
    spec.require_unchanged(paths, data_too=True)
    write_bytes(paths.features / name / "spec.yaml", spec.text.encode())
    columns = set(features[name].frame) - spec.settings.hidden
    kept = columns | spec.settings.hidden
    dropped = [column for column in store.record["features"] if column not in kept]
    print(f"{name}: {len(columns):,} columns" + f", without {listing(dropped)}" * bool(dropped))
