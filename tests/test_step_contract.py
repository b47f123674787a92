"""One contract, over every built-in step and each kind of the user's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import TargetEncoder
from test_features import messy

import oofstack
from oofstack.common import pickles
from oofstack.features import STEPS
from oofstack.features.adapters import adapt
from oofstack.features.compact import ForLearner
from oofstack.problem import scores
from oofstack.problem.folds import Structure
from oofstack.problem.task import Target
from oofstack.settings.fields import Call
from oofstack.training.step import Context, Labels, apply_chain, fit_chain
from oofstack.training.step_runner import StepRunner

ROWS = 600
OPTIONS = {
    "holidays": {"country": "Japan"},
    "strongest": {"count": 2},
    "drop": {"columns": "noise"},
    "keep": {"columns": ["x", "colour"]},
    "group_size": {"column": "cabin", "pattern": "^(.*)/"},
}


class Memory(oofstack.Step):
    """It would give every row its own label, and keeps adding to one dictionary."""

    sees = "labels"

    def __init__(self):
        self.seen = {}

    def learn(self, rows, y):
        self.seen.update(y.groupby(rows["noise"].round(2)).mean())

    def transform(self, rows):
        return {"remembered": rows["noise"].round(2).map(self.seen)}


def looked_up(fit, y, rows):
    return {"looked up": rows["cabin"].map(y.groupby(fit["cabin"]).mean())}


USERS = {
    "a subclass": Memory,
    "a function": lambda: adapt(lambda frame: {"double": 2 * frame.x}, {}, ""),
    "a function of y": lambda: adapt(looked_up, {}, ""),
    "a transformer": lambda: adapt(PCA, {"columns": ["x", "lat"]}, ""),
    "a transformer of y": lambda: adapt(TargetEncoder, {"columns": "cabin"}, ""),
}
# These need tables, weights or a forecast, and meet the same demands in their own files.
ELSEWHERE = {"join", "aggregate", "embed", "history", "in_advance", "lead"}
BUILT_IN = [name for name in STEPS.built_in if name not in ELSEWHERE]
every_step = pytest.mark.parametrize("name", [*BUILT_IN, *USERS])


def rows_and_labels():
    frame = messy(ROWS).drop(columns="y")
    frame["x"] += 2 * (frame.shop % 3)
    by_shop = frame.x - frame.groupby("shop").x.transform("mean")
    shop_effect = frame.shop.rank(method="dense") % 2
    return frame, (2 * (frame.lat - 40 > frame.lon - 3) + by_shop + shop_effect).to_numpy()


def fitted(name, frame, y, times=None):
    step = (
        USERS[name]() if name in USERS else STEPS.make(Call(name, OPTIONS.get(name, {})), "", True)
    )
    labels = Labels(Target("y", "regression"), y, Structure(times=times).blocks(0 * y, 5).splits())
    context = Context(frozenset(["id"]), len(frame), "id", labels if step.runs_in_folds else None)
    chain = [StepRunner(step, name)]
    return chain, fit_chain(chain, frame, context)


@every_step
def test_it_does_something_and_leaves_its_input_alone(name):
    frame, y = rows_and_labels()
    chain, made = fitted(name, frame, y)
    assert set(made) != set(frame)
    assert list(apply_chain(chain, frame[:3])) == list(made)
    pd.testing.assert_frame_equal(frame, rows_and_labels()[0])
    kept = made.columns.intersection(frame.columns)
    pd.testing.assert_frame_equal(made[kept], frame[kept])


@every_step
def test_shuffled_labels_score_at_chance(name):
    """On the very rows that it was fitted on, where a leak would score 0.7 or more."""
    frame, _ = rows_and_labels()
    y = np.random.default_rng(1).permutation(np.arange(ROWS) % 2)
    made = fitted(name, frame, y.astype(float))[1]
    x = ForLearner().fit(made, Context(frozenset(), ROWS))
    for column, values in x.items():
        values = values.cat.codes if values.dtype == "category" else values.fillna(values.mean())
        assert abs(scores.auc(y, values.to_numpy(float)) - 0.5) < 0.1, column


@every_step
def test_a_rows_output_does_not_depend_on_the_other_rows(name):
    frame, y = rows_and_labels()
    chain, _ = fitted(name, frame[:500], y[:500])
    if name != "a function":  # A lambda cannot be pickled.
        chain = pickles.loads(pickle.dumps(chain))
    whole = apply_chain(chain, frame)

    @settings(max_examples=5)
    @given(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=5))
    def holds(rows):
        alone = apply_chain(chain, frame.iloc[rows].reset_index(drop=True))
        expected = whole.iloc[rows].reset_index(drop=True)
        pd.testing.assert_frame_equal(alone.astype(object), expected.astype(object))

    holds()


@pytest.mark.parametrize(
    "name", ["nearby", "distances", "text_model", "a subclass", "a function of y"]
)
def test_in_time_order_later_labels_change_nothing(name):
    frame, y = rows_and_labels()
    later = np.where(np.arange(ROWS) >= 360, -y, y)
    before, after = (fitted(name, frame, each, np.arange(ROWS))[1] for each in (y, later))
    pd.testing.assert_frame_equal(before[:480], after[:480])
    assert not before[480:].equals(after[480:])


@pytest.mark.parametrize("name", sorted({*BUILT_IN} - {"drop", "keep", "strongest"}))
def test_a_built_in_never_replaces_a_users_column(name):
    frame, y = rows_and_labels()
    taken = fitted(name, frame, y)[1].columns.difference(frame.columns)[0]
    made = fitted(name, frame.assign(**{taken: 7}), y)[1]
    assert set(made[taken]) == {7}
    assert made[f"{taken} (2)"].nunique() > 1


@pytest.mark.parametrize("name", ["categories", "missing"])
def test_inside_a_fold_a_steps_categories_keep_their_codes(name):
    frame, y = rows_and_labels()
    chain = [StepRunner(STEPS.make(Call(name), ""), name), ForLearner()]
    labels = Labels(Target("y", "regression"), y, [])
    made = fit_chain(chain, frame, Context(frozenset(), ROWS, labels=labels)).iloc[:, -1]
    later = apply_chain(chain, frame[::-1]).iloc[:, -1]
    assert list(later.cat.codes) == list(made.cat.codes[::-1])
