"""`join` and `aggregate` against plain pandas, on random tables."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oofstack.common.errors import UserError
from oofstack.data import pieces
from oofstack.data.schema import Schema
from oofstack.features import STEPS
from oofstack.relations.reading import compact, read_side_table
from oofstack.settings.fields import Call
from oofstack.training.step import Context
from oofstack.training.step_runner import StepRunner

START = pd.Timestamp("2024-01-01").as_unit("us")
TIMED = {"table": "child.csv", "key": "who", "time": "when", "before": "now"}
BY_PANDAS = {
    "count": lambda values: values.count(),
    "sum": lambda values: values.sum(),
    "mean": lambda values: values.mean(),
    "std": lambda values: values.std(),
    "min": lambda values: values.min(),
    "max": lambda values: values.max(),
    "distinct": lambda values: values.nunique(),
    "first": lambda values: next(iter(values.dropna()), np.nan),
    "last": lambda values: next(iter(values.dropna()[::-1]), np.nan),
}


def random_tables(seed, rows=25, children=300):
    """With ties in time, blanks everywhere, a huge mean, and keys that only one side has."""
    random = np.random.default_rng(seed)

    def days(count):
        return pd.Series(START + pd.to_timedelta(random.integers(30, size=count), "D"))

    def gappy(values):
        return pd.Series(values).mask(random.random(len(values)) < 0.1)

    main = pd.DataFrame({"who": gappy(random.integers(8, size=rows)), "now": gappy(days(rows))})
    child = {
        "who": random.integers(1, 10, size=children),
        "when": days(children),
        "amount": 1e5 + random.integers(12, size=children) / 4,
        "kind": random.choice(["a", "b", "c"], children),
    }
    return main, pd.DataFrame({name: gappy(values) for name, values in child.items()})


def fitted(name, options, frame, train_rows=None, **tables):
    runner = StepRunner(STEPS.make(Call(name, options), name, validate=True), name)
    runner.step.provided = {f"{file}.csv": compact(table) for file, table in tables.items()}
    made = runner.fit(frame, Context(frozenset(), train_rows or len(frame)))
    return runner, made.drop(columns=list(frame))


@settings(max_examples=4)
@given(st.integers(0, 10**6), st.booleans())
def test_every_aggregate_is_what_pandas_gives(seed, is_timed):
    main, child = random_tables(seed)
    cases = list(product(BY_PANDAS, [{}, {"kind": ["a", "c"]}], [None, 7]))
    listed = [{"stat": s, "of": "amount", "where": w, "window": days} for s, w, days in cases]
    options = TIMED | {"aggregates": listed, "count": 0, "before": "now" if is_timed else None}
    child = child if is_timed else child.dropna(subset="when")
    made = fitted("aggregate", options, main, child=child)[1]
    child = child.sort_values("when", kind="stable")
    expected = []
    for row in main.itertuples():
        now = row.now if is_timed else child.when.max() + pd.Timedelta(1, "us")
        earlier = child[(child.who == row.who) & (child.when < now)]
        recent = {None: earlier, 7: earlier[earlier.when >= now - pd.Timedelta(days=7)]}
        chosen = {days: rows.amount[rows.kind.isin(["a", "c"])] for days, rows in recent.items()}
        expected.append(
            [BY_PANDAS[s](chosen[days] if w else recent[days].amount) for s, w, days in cases]
        )
    np.testing.assert_allclose(made.to_numpy(float), np.array(expected, float), 1e-6, 1e-6)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"until": "2024-01-20", "every": 6}]))
def test_child_rows_from_a_rows_future_never_change_its_features(seed, stale):
    main, child = random_tables(seed)
    runner, before = fitted("aggregate", TIMED | stale | {"windows": [3, 9]}, main, child=child)
    moment = START + pd.Timedelta(days=seed % 15 + 10)
    future = random_tables(seed + 1)[1].query("when >= @moment").assign(amount=-1e18)
    runner.step.provided = {"child.csv": compact(pd.concat([future, child[child.when < moment]]))}
    after = runner.apply(main).drop(columns=list(main))
    pd.testing.assert_frame_equal(before[main.now <= moment], after[main.now <= moment])
    assert before.shape[1] > 30
    assert stale or not before.equals(after)


def test_a_rows_aggregates_do_not_depend_on_the_other_rows():
    main, child = random_tables(0)
    runner, whole = fitted("aggregate", TIMED | {"windows": 5}, main, child=child)
    runner = pickle.loads(pickle.dumps(runner))
    for row in range(6):
        alone = runner.apply(main.iloc[[row]]).drop(columns=list(main))
        pd.testing.assert_frame_equal(alone.astype(object), whole.iloc[[row]].astype(object))


def test_names_say_what_a_column_is():
    main = pd.DataFrame({"who": [1], "now": [START + pd.Timedelta(days=9)]})
    child = pd.DataFrame({"who": 1, "when": [START], "amount": 4.0, "kind": "a"})
    listed = [
        {"stat": "sum", "of": "amount", "where": {"kind": "A"}, "window": 28},
        {"stat": "since_last"},
    ]
    made = fitted("aggregate", TIMED | {"aggregates": listed}, main, child=child)[1]
    assert made.iloc[0].to_dict() == {
        "child by who: sum of amount where kind = A, last 28 days": 4,
        "child by who: days since last": 9,
    }


def test_a_rows_own_day_is_left_out_where_the_table_has_whole_days():
    main = pd.DataFrame({"who": [1], "now": [START + pd.Timedelta(hours=36)]})
    child = pd.DataFrame({"who": 1, "when": [START, START + pd.Timedelta(days=1)]})
    options = TIMED | {"grain": "day", "aggregates": {"stat": "count"}}
    assert fitted("aggregate", options, main, child=child)[1].iloc[0, 0] == 1


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([7, 12], ["012", "007"]),
        (["7", "12"], [12.0, 7.0]),
        (["ab", "cd"], ["CD", "AB"]),
        (["aB", "Ab"], ["Ab", "aB"]),
        ([2**62, 2**62 + 1], [str(2**62 + 1), str(2**62)]),
        ([START, START + pd.Timedelta(days=1)], ["2024-01-02", "2024-01-01"]),
    ],
)
def test_keys_match_across_types_and_spellings(ours, theirs):
    table = pd.DataFrame({"code": theirs, "size": [20, 10]})
    options = {"table": "t.csv", "key": {"k": "code"}}
    assert list(fitted("join", options, pd.DataFrame({"k": ours}), t=table)[1]["t.size"]) == [
        10,
        20,
    ]


def test_a_repeated_key_never_multiplies_rows(capsys):
    table = pd.DataFrame({"k": [1, 1, 2, 2], "size": [5, 5, 6, 7], "town": ["x", "x", "y", None]})
    for rows in (table, table[::-1]):
        made = fitted(
            "join", {"table": "t.csv", "key": "k"}, pd.DataFrame({"k": [2, 1, 3]}), t=rows
        )[1]
        assert made.astype(object).fillna("").values.tolist() == [["", "y"], [5, "x"], ["", ""]]
    assert "t.csv, column 'k': rows disagree for 1 key" in capsys.readouterr().err


def test_a_lookup_hides_what_lies_after_a_rows_time():
    later = START + pd.Timedelta(days=5)
    table = pd.DataFrame({"k": [1, 2], "opened": [START, later], "closed": later, "size": 3})
    options = {"table": "t.csv", "key": "k", "time": "opened", "before": "now"}
    made = fitted("join", options, pd.DataFrame({"k": [1, 2], "now": START}), t=table)[1]
    assert made.notna().values.tolist() == [[True, False, True], [False, False, False]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key": {"who": "amount"}}, "'child.csv', by 'amount', has no row for any training row"),
        ({"key": {"who": "whom"}}, "child.csv: unknown column 'whom'. Did you mean 'who'"),
        ({"time": "amount"}, "only one holds dates"),
        ({"aggregates": {"stat": "mean", "of": "kind"}}, "column 'kind' holds text"),
        ({"aggregates": {"stat": "meen", "of": "amount"}}, "Did you mean 'mean'"),
        ({"aggregates": {"stat": "mean"}}, "`mean` needs `of:`"),
        ({"time": None, "before": None, "windows": 3}, "need `time:`"),
    ],
)
def test_a_wrong_relation_is_named(change, message):
    main, child = random_tables(0)
    with pytest.raises(UserError, match=message):
        fitted("aggregate", TIMED | change, main, child=child)


def test_a_table_that_only_train_has_is_refused():
    frame = pd.DataFrame({"k": range(100)})
    with pytest.raises(UserError, match="matches 30% of train's rows and 0% of test's"):
        fitted("join", {"table": "t.csv", "key": "k"}, frame, 50, t=frame[:15].assign(size=1))


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".csv.zip", ".parquet"])
def test_a_table_read_in_pieces_is_the_table_read_whole(tmp_path, monkeypatch, suffix):
    child = random_tables(0, children=3000)[1].assign(note='two\nlines; "quoted"')
    file = tmp_path / f"child{suffix}"
    child.to_parquet(file) if "parquet" in suffix else child.to_csv(
        file, sep=";", decimal=",", index=False
    )
    whole = read_side_table(file, Schema())
    monkeypatch.setattr(pieces, "PIECE_BYTES", 30_000)
    monkeypatch.setattr(pieces, "PIECE_CELLS", 1)
    assert len(pieces.typed_pieces(file, Schema(), len)) > 2
    assert read_side_table(file, Schema()).equals(whole)
    assert whole["amount"].sum() == pytest.approx(child.amount.sum())
