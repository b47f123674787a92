"""What is saved so that new rows can be scored later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oofstack.common.arrays import Array
from oofstack.common.pickles import loads
from oofstack.ensemble.decisions import Rule
from oofstack.ensemble.meta import meta_frames
from oofstack.ensemble.post import Post
from oofstack.problem.task import by_target
from oofstack.training.fold_model import Bag
from oofstack.training.rows import AS_READ, Frames


@dataclass(frozen=True)
class FittedModel:
    """All that lies between a file of new rows and one model's predictions."""

    bags: Sequence[Bag]
    """One for each target."""
    post: Post
    feature_sets: Mapping[str, bytes]
    """By name, the pickled steps that come before the folds."""
    reading: Mapping[str, Any]
    """How its rows were typed."""
    inputs: Sequence[str] = ()

    def inputs_in_use(self) -> list[str]:
        """Without those that a blend gives no weight, for any target."""
        learners = [loads(model).learner for bag in self.bags for model, _ in bag.members]
        weights: list[dict[str, float]] = [
            each.weights() if each.blends else {} for each in learners
        ]
        return [name for name in self.inputs if any(each.get(name, 1) for each in weights)]

    def predict(self, frames: Frames, inputs: Mapping[str, Array], threads: int) -> Array:
        """`inputs` has the predictions of those in use."""
        views = [{name: frames[name] for name in self.feature_sets}] * len(self.bags)
        if self.inputs:
            features = next((frames[name] for name in self.feature_sets), None)
            width = sum(task.target.width for task in self.post.tasks)
            stand_in = np.full((len(frames[AS_READ]), width), 0.5)
            every = {name: inputs.get(name, stand_in) for name in self.inputs}
            views = meta_frames(self.post.tasks, every, features)
        parts = [bag.predict(view, threads) for bag, view in zip(self.bags, views, strict=True)]
        return self.post.apply(np.hstack(parts), frames[AS_READ])


@dataclass(frozen=True)
class Submitted:
    """The last steps from the submitted model's predictions to the submission's values."""

    model: str
    post: Post
    rules: Sequence[Rule]
    cv_score: float

    def decide(self, predictions: Array) -> list[Array]:
        parts = by_target(self.post.tasks, predictions)
        return [rule(part) for rule, part in zip(self.rules, parts, strict=True)]
