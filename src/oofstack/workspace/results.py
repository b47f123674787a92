"""A model's folder: its pair and manifest, its fitted models, and the user's code that they run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oofstack.common.files import write_bytes
from oofstack.common.pickles import write_pickle
from oofstack.data.levels import FEW_LEVELS
from oofstack.ensemble.fitted import FittedModel
from oofstack.ensemble.post import Post, fit_post
from oofstack.problem.pair import Manifest, Pair, mean_shares, write_frames, write_manifest
from oofstack.settings.sections import ModelEntry
from oofstack.training.loop import Outcome
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store

MOST_IMPORTANCES = 100
CODE = "code"


@dataclass(frozen=True)
class ModelResult:
    """One entry's outcomes for all its targets, after its post steps."""

    name: str
    entry: ModelEntry
    pair: Pair
    post: Post
    outcomes: Sequence[Outcome]
    folds_verified: bool = True

    @classmethod
    def after_post(
        cls,
        store: Store,
        name: str,
        entry: ModelEntry,
        pair: Pair,
        outcomes: Sequence[Outcome] = (),
    ) -> "ModelResult":
        pair, post = fit_post(entry.post, f"{name}.post", store.problem, pair, lambda: store.rows)
        return cls(name, entry, pair, post, outcomes)

    def write(self, store: Store, folder: Path, libraries: Mapping[str, str]) -> Manifest:
        trained = [unit for outcome in self.outcomes for unit in outcome.trained]
        manifest = Manifest(
            self.name,
            self.entry.learner or "outside",
            store.fingerprint,
            {task.target.name: task.target.classes for task in store.tasks},
            store.problem.score(self.pair.oof),
            store.problem.fold_scores(self.pair.oof),
            params=dict(trained[0].params) if trained else {},
            rounds=[at for outcome in self.outcomes for _, at in outcome.bag.members if at],
            importance=mean_shares([unit.importance for unit in trained], MOST_IMPORTANCES),
            post=self.post.scores,
            folds_verified=self.folds_verified,
            libraries=dict(libraries),
            metric="" if "." in store.record["metric"] else store.problem.metric.name,
        )
        write_frames(folder, *self.pair.frames(store.tasks, *store.ids))
        write_manifest(folder, manifest)
        return manifest

    def save_models(
        self, store: Store, folder: Path, chains: Mapping[str, bytes], inputs: Sequence[str] = ()
    ) -> None:
        bags = [outcome.bag for outcome in self.outcomes]
        reading = reading_of(store, for_storing=True)
        write_pickle(folder / "fitted.pkl", FittedModel(bags, self.post, chains, reading, inputs))


def reading_of(store: Store, for_storing: bool = False) -> dict[str, Any]:
    """What it takes to type new rows as test was. What is stored quotes no cell of a long list."""
    schema = store.schema
    if for_storing:
        readings = {
            name: replace(each, levels=None) if len(each.levels or ()) > FEW_LEVELS else each
            for name, each in schema.readings.items()
        }
        schema = replace(schema, notes=[], readings=readings)
    return {"schema": schema.record(), "types": store.record["types"], "digest": store.digest}


def pair_of(outcomes: Sequence[Outcome]) -> Pair:
    return Pair.joined([Pair(outcome.oof, outcome.test) for outcome in outcomes])


def keep_sources(paths: Paths, spec: Spec, spec_file: Path, folder: Path) -> None:
    """The user's code and then the spec, whose presence shows that the folder is whole."""
    for name in spec.code:
        write_bytes(folder / CODE / name, (paths.root / name).read_bytes())
    spec.require_unchanged(paths)
    write_bytes(folder / "spec.yaml", spec_file.read_bytes())
