"""Turning a finished fold loop into a model's folder: its pair, manifest and fitted models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oofstack.common.files import write_pickle
from oofstack.ensemble.fitted import FittedModel
from oofstack.ensemble.post import Post, fit_post
from oofstack.problem.pair import Manifest, Pair, mean_shares, write_frames, write_manifest
from oofstack.settings.sections import Entry
from oofstack.training.loop import Outcome
from oofstack.workspace.store import Store

MOST_IMPORTANCES = 100


@dataclass(frozen=True)
class Result:
    name: str
    entry: Entry
    pair: Pair
    post: Post
    outcomes: Sequence[Outcome]
    folds_verified: bool = True

    @classmethod
    def after_post(
        cls, store: Store, name: str, entry: Entry, pair: Pair, outcomes: Sequence[Outcome] = ()
    ) -> "Result":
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
        )
        write_frames(folder, *self.pair.frames(store.tasks, *store.ids))
        write_manifest(folder, manifest)
        return manifest

    def save_models(
        self, folder: Path, feature_sets: Sequence[str], inputs: Sequence[str] = ()
    ) -> None:
        bags = [outcome.bag for outcome in self.outcomes]
        write_pickle(folder / "fitted.pkl", FittedModel(bags, self.post, feature_sets, inputs))


def pair_of(outcomes: Sequence[Outcome]) -> Pair:
    return Pair.joined([Pair(outcome.oof, outcome.test) for outcome in outcomes])
