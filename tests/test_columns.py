"""How a column is read, in training and in new rows."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oofstack.common.errors import UserError
from oofstack.data.reading import Table, from_frame
from oofstack.data.schema import Schema, typed_alone

THOUSANDTHS = [f"{1 + n % 7}.{101 + 13 * n}" for n in range(60)]
WHOLE = [str(18 + n) for n in range(60)]
DAYS = list(pd.date_range("2021-03-01", periods=60))


def file_of(separator=",", **columns):
    return Table("rows.csv", pd.DataFrame(columns, dtype=str), separator)


def settled(cells, separator=",", **settings):
    schema = Schema(**settings)
    return schema.settle([file_of(separator, a=cells)])[0], "\n".join(schema.notes)


def stored(*tables):
    schema = Schema()
    schema.settle(tables)
    return Schema.from_record(json.loads(json.dumps(schema.record())))


def applied(schema, table):
    said = []
    return schema.apply(table, [*schema.readings, *schema.word_columns], said.extend), "\n".join(
        said
    )


def spelt(pattern):
    return [day.strftime(pattern) for day in DAYS]


@pytest.mark.parametrize("odd_cells", [1, 9])
def test_a_few_decimal_commas_do_not_make_thousands_of_the_rest(odd_cells):
    frame, said = settled([*THOUSANDTHS, *["2,5"] * odd_cells])
    assert list(frame.a) == [*map(float, THOUSANDTHS), *[2.5] * odd_cells]
    assert "'2,5' as 2.5" in said


def test_one_decimal_comma_does_not_make_fractions_of_thousands():
    cells = [cell.replace(".", ",") for cell in THOUSANDTHS]
    assert list(settled([*cells, "7,5"])[0].a) == [*(int(c.replace(",", "")) for c in cells), 7.5]
    with pytest.raises(UserError, match=r"row 1: '1,101' can be read in two ways"):
        settled([*cells, "7,5"], ";")


def test_a_column_that_shows_both_decimal_marks_is_asked_about():
    with pytest.raises(UserError, match=r"row 21: '3\.125'"):
        settled(["1,5", "2.5"] * 10 + ["3.125"])


@pytest.mark.parametrize(
    "words", [["unknown"] * 5, ["<18"] * 8, ["ask", "later", "tbc", "oops"], ["refused"] * 200]
)
def test_numbers_and_the_words_among_them_are_both_kept(words):
    frame, said = settled([*words, *WHOLE, "NA"])
    assert list(frame.a.dropna()) == list(range(18, 78))
    assert list(frame["a (words)"].dropna()) == words
    assert f"{len(words)} cells with no number, kept in 'a (words)' ({words[0]!r})" in said
    assert "1 cell read as missing ('NA')" in said


def test_the_column_of_words_takes_no_name_and_shows_no_hidden_column():
    cells = [*WHOLE, "unknown"]
    table = file_of(a=cells, b=cells, **{"a (words)": ["mine"] * 61})
    frame = Schema().settle([table], hidden=["b"], taken=["a (words)_"])[0]
    assert list(frame) == ["a", "a (words)__", "b", "a (words)"]
    assert set(frame["a (words)"]) == {"mine"}


def test_codes_that_are_often_numbers_stay_text():
    cells = [*WHOLE, *(f"PX {n}" for n in range(25))]
    assert list(settled(cells)[0].a) == cells


@pytest.mark.parametrize(
    "codes", [["3.1", "3.10", "3.2"], ["00731", "731", "80331"], ["6'1", "6'11", "5'9"]]
)
def test_different_codes_stay_different(codes):
    assert list(settled(codes * 8)[0].a) == codes * 8


def test_amounts_in_two_formats_stay_numbers():
    frame, said = settled(["2.5", "2.50", "2.05", "3"] * 8)
    assert list(frame.a) == [2.5, 2.5, 2.05, 3] * 8
    assert "'2.50' as 2.5" in said
    assert list(settled(["1'234'567.5", "12'000"])[0].a) == [1234567.5, 12000]


@pytest.mark.parametrize(
    ("pattern", "never"),
    [("%Y-%m-%d", "9999-12-31"), ("%d/%m/%Y", "31/12/9999"), ("%Y-%m-%d", "0000-00-00")],
)
def test_an_open_end_is_a_word_among_dates(pattern, never):
    frame, said = settled([*spelt(pattern), *[never] * 30])
    assert list(frame.a.dropna()) == DAYS
    assert list(frame["a (words)"].dropna()) == [never] * 30
    assert never in said
    assert settled([*spelt(pattern)[-2:], never])[0].a[0] == DAYS[-2]


@pytest.mark.parametrize(
    ("zone", "utc"),
    [
        ("EST", "14:00"),
        ("AM PDT", "16:00"),
        ("UTC+02:00", "07:00"),
        ("GMT-3", "12:00"),
        ("GMT+0530 (India Standard Time)", "03:30"),
        ("+01:00", "08:00"),
        ("UTC", "09:00"),
    ],
)
def test_a_zone_becomes_utc(zone, utc):
    frame, _ = settled([f"2023-05-06 09:00 {zone}", "2023-05-07 09:00"])
    assert list(frame.a) == [pd.Timestamp(f"2023-05-06 {utc}"), pd.Timestamp("2023-05-07 09:00")]


def test_an_unknown_zone_is_said():
    frame, said = settled(["2023-05-06 09:00 IST"])
    assert frame.a[0] == pd.Timestamp("2023-05-06 09:00")
    assert "unknown time zone" in said


@pytest.mark.parametrize("pattern", ["17/08/{}", "17-Aug-{}"])
@pytest.mark.parametrize("years", [[1956], [1934, 1961, 1988, 2003], [2019, 2024, 2049]])
def test_two_digit_years_lie_close_together(pattern, years):
    table = file_of(a=[pattern.format(str(year)[2:]) for year in years])
    schema = stored(table)
    alone = [applied(schema, file_of(a=[cell]))[0].a[0].year for cell in table.cells.a]
    assert alone == years
    assert "two-digit years" in schema.notes[0]


def test_days_and_months_in_both_orders_are_asked_about():
    cells = ["20/01/2022", "21/01/2022", "01/22/2022", "01/23/2022", "03/04/2022"]
    with pytest.raises(UserError, match=r"(?s)row 5: '03/04/2022'.*row 3 has '01/22/2022'"):
        settled(cells)
    assert list(settled(cells, dayfirst=True)[0].a.dt.day) == [20, 21, 22, 23, 3]


def test_each_column_of_dates_keeps_its_own_order():
    schema = stored(file_of(a=spelt("%d/%m/%Y"), b=spelt("%m/%d/%Y")))
    row = applied(schema, file_of(a=["05/06/2021"], b=["05/06/2021"]))[0]
    assert (row.a[0].month, row.b[0].month) == (6, 5)
    with pytest.raises(UserError, match="row 2: '05/06/2021'"):
        applied(schema, file_of(a=["05/26/2021", "05/06/2021"]))


@pytest.mark.parametrize(
    ("separator", "a", "b", "expected"),
    [
        (",", "6.125", "3", 6.125),
        (";", "6,125", "3", 6.125),
        (";", "6.125", "3", 6125),
        (";", "6.125", "3.5", 6.125),
        ("\t", "6,125", "3", 6.125),
    ],
)
def test_one_new_row_after_training_on_decimal_commas(separator, a, b, expected):
    schema = stored(file_of(";", a=["1,5", "2,25", "3,125"], b=["0,5", "1", "1,5"]))
    assert applied(schema, file_of(separator, a=[a], b=[b]))[0].a[0] == expected


def test_a_column_of_text_says_nothing_of_a_new_row_s_decimal_mark():
    schema = stored(file_of(";", a=["1.200,5", "3,5"], version=["2.1", "beta"]))
    assert applied(schema, file_of(";", a=["1.200"], version=["2.1"]))[0].a[0] == 1200


def test_thousands_are_never_guessed_in_another_kind_of_file():
    schema = stored(file_of(a=["1.5", "2.25"]))
    with pytest.raises(UserError, match="'6,125' can be read in two ways"):
        applied(schema, file_of(";", a=["6,125"]))


def test_new_cells_are_matched_where_that_is_plain_and_else_counted():
    schema = stored(file_of(area=WHOLE, rooms=["1", "2", "3+"] * 20, lift=["Yes", "No"] * 30))
    new = file_of(area=["71.5 m2", "40"], rooms=["2.0", "7"], lift=["yes", "NO"])
    rows, said = applied(schema, new)
    assert rows.fillna(-1).to_numpy().tolist() == [[-1, "2", "Yes"], [40, "7", "No"]]
    assert "'area': 1 cell with no number, read as missing ('71.5 m2')" in said
    assert "'rooms': 1 cell with a level unseen in training ('7')" in said
    assert "'lift': 2 cells matched to a known level ('yes' as Yes)" in said
    with pytest.raises(UserError, match="row 1: '50 m2' is no number"):
        applied(schema, file_of(area=["50 m2"] * 9))


def test_levels_that_differ_in_case_are_not_matched():
    schema = stored(file_of(a=["b", "B", "c"]))
    assert list(applied(schema, file_of(a=["C", "B"]))[0].a) == ["C", "B"]


def test_test_takes_the_spelling_of_train():
    tables = [file_of(a=["Yes", "No"]), file_of(a=["NO", "YES", "MAYBE"])]
    assert list(Schema().settle(tables)[1].a) == ["No", "Yes", "MAYBE"]


def test_typed_rows_are_read_as_they_are():
    table = file_of(a=[*WHOLE, *["unknown"] * 70], b=[*spelt("%d/%m/%y"), *["open"] * 70])
    schema = Schema()
    frame = schema.settle([table])[0]
    again = schema.apply(from_frame("typed", frame), list(frame))
    pd.testing.assert_frame_equal(again, frame)


def test_another_table_shares_the_kinds_of_train():
    schema = stored(file_of(key=["1", "x"]))
    assert list(typed_alone(file_of(key=["1"], size=["2"]), schema).iloc[0]) == ["1", 2]


STYLES = {
    "points": lambda n: f"{n / 1000:.3f}",
    "commas": lambda n: f"{n / 1000:.3f}".replace(".", ","),
    "grouped": lambda n: f"{n:,}",
    "dotted groups": lambda n: f"{n:,}".replace(",", "."),
    "day first": lambda n: (DAYS[0] + pd.Timedelta(days=n % 9000)).strftime("%d/%m/%y"),
    "month first": lambda n: (DAYS[0] + pd.Timedelta(days=n % 9000)).strftime("%m/%d/%Y"),
    "with words": lambda n: str(n) if n % 4 else "unknown",
    "codes": lambda n: ["2.1", "2.10", "02"][n % 3],
}
ODD_CELLS = ["4,5", "4.5", "unknown", "<5", "", "25/12/2020", "12/25/2020", "007", "9" * 18, "1.50"]


def random_file(styles, seed, separator):
    random = np.random.default_rng(seed)
    # Some values are small and some large, so that each column shows how it is meant.
    values = (
        (10 ** random.permuted([np.linspace(2, 7.5, 60)] * len(styles), axis=1))
        .astype(int)
        .tolist()
    )
    columns = {s: list(map(STYLES[s], own)) for s, own in zip(styles, values, strict=True)}
    return file_of(separator, **columns)


files = st.builds(
    random_file,
    st.lists(st.sampled_from(list(STYLES)), min_size=1, max_size=3, unique=True),
    st.integers(0, 10**6),
    st.sampled_from(",;"),
)


@given(files, st.integers(0, 59))
def test_a_row_alone_is_read_as_in_its_file(table, row):
    whole = Schema().settle([table])[0]
    alone = applied(stored(table), Table("one", table.cells.iloc[[row]], table.separator))[0]
    expected = whole.iloc[[row]].reset_index(drop=True)
    pd.testing.assert_frame_equal(alone[list(whole)], expected, check_dtype=False)


@given(files, st.integers(0, 59), st.sampled_from(ODD_CELLS))
def test_one_odd_cell_changes_no_other(table, row, odd):
    before = Schema().settle([table])[0]
    cells = table.cells.copy()
    cells.iloc[row, 0] = odd
    after = Schema().settle([Table("odd", cells, table.separator)])[0]
    pd.testing.assert_frame_equal(
        after[list(before)].drop(row), before.drop(row), check_dtype=False
    )
