import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TREES, Project, refusal, table

from oofstack.features import AUTO, STEPS, distances
from oofstack.features.adapters import adapt
from oofstack.features.compact import Compact
from oofstack.problem.folds import Structure
from oofstack.problem.task import Target
from oofstack.settings.fields import Call
from oofstack.training.step import Context, Labels, apply_chain, fit_chain
from oofstack.training.step_runner import StepRunner


def messy(rows=400, seed=0):
    random = np.random.default_rng(seed)
    words = np.array([f"word{n}" for n in range(60)])
    return table(rows, seed=seed).assign(
        when=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9000, size=rows), "h"),
        cabin=[
            f"{random.choice(list('ABC'))}/{random.integers(900)}/{random.choice(list('PS'))}"
            for _ in range(rows)
        ],
        review=[" ".join(random.choice(words, 8)) for _ in range(rows)],
        shop=random.choice(random.integers(10_000, 99_999, 25), rows),
        lat=random.uniform(40, 41, rows),
        lon=random.uniform(3, 4, rows),
        a=np.where(random.random(rows) < 0.2, np.nan, 1.0),
        b=np.where(random.random(rows) < 0.2, None, "b"),
    )


def runner(name, **options):
    return StepRunner(STEPS.make(Call(name, options), name, validate=True), name)


def fitted(name, frame, y=None, times=None, **options):
    step, labels = runner(name, **options), None
    if y is not None:
        y = np.asarray(y, float)
        splits = Structure(times=times).blocks(0 * y, 5).splits()
        labels = Labels(Target("y", "regression"), y, splits)
    return step, step.fit(frame, Context(frozenset(["id"]), len(frame), "id", labels))


def test_automatic_steps_find_their_columns():
    frame, steps = messy().drop(columns="y"), [runner(name) for name in AUTO]
    made = fit_chain(steps, frame, Context(frozenset(["id"]), 400, "id"))
    assert list(made["when hour"]) == list(frame.when.dt.hour)
    assert list(made["cabin part 1"]) == list(frame.cabin.str[0])
    assert list(made["cabin part 2"]) == [int(cabin.split("/")[1]) for cabin in frame.cabin]
    assert list(made["review has word7"] > 0) == ["word7" in text.split() for text in frame.review]
    assert list(made["missing values"]) == list(frame[["a", "b"]].isna().sum(axis=1))
    assert list(made["count of shop as category"]) == list(
        frame.groupby("shop").x.transform("size")
    )
    assert not [name for name in made if name.startswith(("id ", "x ", "noise "))]


@given(st.lists(st.integers(0, 399), min_size=1, max_size=9))
def test_a_rows_features_do_not_depend_on_the_other_rows(rows):
    frame = messy().drop(columns="y")
    steps = [*(runner(name) for name in AUTO), Compact()]
    whole = fit_chain(steps, frame, Context(frozenset(["id"]), 400, "id"))
    alone = apply_chain(steps, frame.iloc[rows].reset_index(drop=True))
    expected = whole.iloc[rows].reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.astype(object), expected.astype(object))
    assert list(alone.cabin.cat.codes) == list(expected.cabin.cat.codes)


def test_a_timestamp_id_gives_date_parts():
    frame = pd.DataFrame({"id": pd.date_range("2024-01-01", periods=50, freq="h")})
    assert list(fitted("dates", frame)[1]["id hour"]) == list(frame.id.dt.hour)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("target_encode", {"columns": ["shop", ["shop", "colour"]]}),
        ("nearby", {}),
        ("text_model", {}),
    ],
)
@pytest.mark.parametrize("row", [0, 123])
def test_a_rows_encoding_ignores_its_own_label(name, options, row):
    frame = messy()
    y = frame.pop("y").to_numpy(float)
    before = fitted(name, frame, y, **options)[1].iloc[:, frame.shape[1] :]
    y[row] += 1
    after = fitted(name, frame, y, **options)[1].iloc[:, frame.shape[1] :]
    change = (after - before).abs()
    assert (
        change.iloc[row].max() <= 1 / 400 + 1e-6 < change.max(axis=None)
    )  # The overall mean moves.


def test_in_time_order_an_encoding_uses_earlier_rows_only():
    frame, y = pd.DataFrame({"key": ["a"] * 100}), np.repeat([0.0, 1.0], [80, 20])
    encoded = fitted("target_encode", frame, y, np.arange(100), columns="key", smoothing=0)[1]
    assert encoded["target by key"][20:].to_numpy() == pytest.approx(0, abs=1e-6)


def test_screening_finds_a_planted_pair_ratio_and_group():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 9, (4000, 6)), columns=list("abcdef")).assign(
        k=random.integers(12, size=4000), m=random.integers(12, size=4000)
    )
    y = random.normal(size=(12, 12))[frame.k, frame.m]
    assert {"target by k & m", "target by m & k"} & set(fitted("target_encode", frame, y)[1])
    assert {"a - b", "b - a", "a / b", "b / a"} & set(
        fitted("arithmetic", frame, frame.a > frame.b)[1]
    )
    shifted = frame.assign(a=frame.a + 4 * random.normal(size=12)[frame.k])
    assert "a less its mean by k" in fitted("group_by", shifted, frame.a)[1]


def test_generated_columns_are_bounded(monkeypatch):
    monkeypatch.setattr("oofstack.features.columns.MOST_NEW_CELLS", 4000)
    frame = messy().drop(columns="y")
    assert fitted("text", frame)[1].shape[1] == frame.shape[1] + 10 + 2


@pytest.mark.slow
@pytest.mark.parametrize("column", ["shop", "review", "when"])
def test_default_features_carry_a_signal_that_raw_columns_hide(tmp_path, column):
    whole = messy(500)
    hidden = {
        "shop": whole.shop.rank(method="dense") % 2 == 0,
        "review": whole.review.str.contains(r"\bword[1-5]\b"),
        "when": whole.when.dt.hour < 12,
    }
    project = Project.start(tmp_path, whole.assign(y=hidden[column].astype(int)))
    features = {"base": {"steps": ["auto", "target_encode", "text_model"]}}
    assert (
        project.set(features=features, models={"trees": TREES}, folds={"n": 4}).run().score > 0.93
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return frame[1:]", "given 300 rows and returned 299"),
        ("return frame.sort_values('x').reset_index(drop=True)", "changed the order"),
        ("frame['z'] = 1", "must return a DataFrame"),
        ("return frame['y']", "(mine.py, line 2): KeyError: 'y'"),
    ],
)
def test_a_users_step_that_goes_wrong_is_named(tmp_path, body, words):
    project = Project.start(tmp_path, table()).write(
        "src/competition/mine.py", f"def step(frame):\n {body}"
    )
    message = refusal(project.set(features={"base": {"steps": ["competition.mine.step"]}}).run)
    assert "step competition.mine.step" in message
    assert words in message


@pytest.mark.parametrize(
    ("result", "columns"),
    [
        ("{'x': frame.x.fillna(0), 'z': frame.x}", "id x noise colour z"),
        ("frame[['id']].assign(z=1)", "id x noise colour z"),
        ("frame.drop(columns='noise').assign(z=1)", "id x colour z"),
        ("frame[['x']].fillna(0)", "id x noise colour"),
        ("{'noise': None}", "id x colour"),
    ],
)
def test_a_function_drops_columns_only_when_it_returns_the_table(result, columns):
    step = StepRunner(adapt(eval(f"lambda frame: {result}"), {}, ""), "")
    frame = table().drop(columns="y")
    assert set(step.fit(frame, Context(frozenset(), 200, "id"))) == set(columns.split())
    assert set(step.apply(frame[:3])) == set(columns.split())


def test_scikit_learn_transformers_are_steps(tmp_path):
    steps = [
        {"sklearn.decomposition.PCA": {"columns": ["x", "noise"], "n_components": 1}},
        {"sklearn.discriminant_analysis.LinearDiscriminantAnalysis": {"columns": ["x", "noise"]}},
        {"drop": {"columns": ["x", "noise"]}},
    ]
    project = Project.start(tmp_path, table()).set(
        features={"base": {"steps": steps}}, models={"trees": TREES}
    )
    assert project.run().score > 0.93
    used = project.json("models/oof/trees/manifest.json")["importance"]
    assert {name[:3] for name in used} == {"PCA", "Lin", "col"}


def test_withheld_columns_reach_steps_and_no_model(tmp_path):
    project = Project.start(tmp_path, table(), "auc", "--withhold", "x").set(
        models={"trees": TREES}
    )
    assert project.run().score < 0.65
    project.write("src/competition/mine.py", "def step(frame): return {'double': 2 * frame.x}")
    assert project.set(features={"base": {"steps": ["competition.mine.step"]}}).run().score > 0.93


@pytest.mark.parametrize(("train_rows", "has_month"), [(300, False), (500, True)])
def test_months_count_only_if_they_cannot_be_mistaken_for_the_trend(train_rows, has_month):
    frame = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=train_rows + 300)})
    made = runner("dates").fit(frame, Context(frozenset(), train_rows))
    assert ("day month" in made, "day weekday" in made) == (has_month, True)


def coded(rows=3000):
    """Neither `a` nor `b` tells anything alone, and `shop` tells nothing by its size."""
    random = np.random.default_rng(0)
    a, b, shop, age = random.integers([8, 8, 150, 60], size=(rows, 4)).T
    price = random.integers(100_000, size=rows) / 100
    return pd.DataFrame({"a": a, "b": b, "shop": shop, "age": age, "price": price})


def test_every_key_finds_pairs_and_digits():
    frame = coded()
    pair, cents = (frame.a + frame.b) % 2, (frame.price * 100).round() % 10 == 9
    made = fitted("every_key", frame, pair + 2 * cents)[1]
    by_pair = made.filter(regex="^target by (a & b|b & a)$").iloc[:, 0]
    assert by_pair.corr(pair) > 0.9
    assert made["target by price digit at 0.01"].corr(cents) > 0.95
    assert made["share of a"].corr(frame.groupby("a").b.transform("size")) > 0.5
    assert "target by price" not in made  # Its values do not repeat.


def test_codes_are_told_from_amounts_by_what_they_do_for_the_fit():
    frame = coded()
    noise = np.random.default_rng(1).normal(size=len(frame))
    y = frame.shop * 7919 % 13 % 2 + frame.age / 60 + noise
    assert list(fitted("codes", frame, y)[1].columns[5:]) == ["shop as category"]
    assert "age as category" in fitted("codes", frame, y, every=True)[1]


@given(st.integers(1, 250), st.integers(0, 100))
def test_distances_within_one_block_are_those_of_a_plain_search(known_rows, seed):
    random = np.random.default_rng(seed)
    points, known = (random.integers(-800, 800, (n, 6), np.int16) for n in (300, known_rows))
    every = np.sort(np.linalg.norm(points[:, None].astype(float) - known, axis=2))
    expected = np.column_stack([every[:, :count].mean(axis=1) for count in distances.RANKS])
    assert distances._to_nearest(points, known) == pytest.approx(expected, rel=1e-5)


def test_distances_among_many_rows_are_exact_for_the_nearest_and_close_for_the_rest():
    random = np.random.default_rng(0)
    points, known = (random.integers(-800, 800, (n, 6), np.int16) for n in (100, 3000))
    every = np.sort(np.linalg.norm(points[:, None].astype(float) - known, axis=2))
    found = distances._to_nearest(points, known)
    assert found[:, 0] == pytest.approx(every[:, 0], rel=1e-5)
    assert found[:, -1] == pytest.approx(every[:, :8].mean(axis=1), rel=0.06)
