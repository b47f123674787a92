"""Formats and layouts: every row of a file is read, or reported."""

import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Project, table, write_files

from oofstack import Workspace
from oofstack.common.errors import UserError
from oofstack.data.archives import gather_tables
from oofstack.data.dataset import build_dataset
from oofstack.data.reading import read_table
from oofstack.data.schema import Schema
from oofstack.problem.metrics import find_metric
from oofstack.settings.sections import DataSettings

ROWS = [f"r{n},{n / 4},{n % 3},shop {n % 2}" for n in range(30)]
HEADER = "key,weight,count,note"


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name)


def lines(*rows):
    return "\n".join(rows) + "\n"


def dataset_of(folder, metric="auc", **settings):
    names = {"train": "train.csv", "test": "test.csv", "target": ["y"], "id": "id"}
    settings = DataSettings(**{"sample": "sample_submission.csv"} | names | settings)
    return build_dataset(settings, find_metric(metric), lambda name: read_table(folder / name))


def workbook(**sheets):
    """The least that a spreadsheet program writes."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f"<workbook><sheets>{listed}</sheets></workbook>")
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        link = '<Relationship Id="{0}" Type="' + kind + '/{1}" Target="{2}"/>'
        links = "".join(link.format(n, "worksheet", f"worksheets/{n}.xml") for n in sheets)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        root = link.format("book", "officeDocument", "xl/workbook.xml")
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
    return content.getvalue()


def feather(frame):
    content = io.BytesIO()
    frame.to_feather(content)
    return content.getvalue()


FORMATS = {
    "t.xlsx": lambda f: workbook(about=[["Hello"]], data=[["Title"], list(f), *f.to_numpy()]),
    "t.feather": feather,
    "records.json": lambda f: f.to_json(orient="records"),
    "columns.json": lambda f: f.to_json(),
    "split.json": lambda f: f.to_json(orient="split"),
    "t.jsonl": lambda f: f.to_json(orient="records", lines=True),
    "t.json.gz": lambda f: gzip.compress(f.to_json(orient="records").encode()),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats_read_like_csv(tmp_path, name):
    frame = table(20)
    pd.testing.assert_frame_equal(
        Schema().settle([read(tmp_path, FORMATS[name](frame), name)])[0], frame
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.xlsx", "a,b"),
        ("t.json", "{"),
        ("t.json", "[1]"),
        ("t.json", '{"a": 1}'),
        ("t.ftr", "ARROW1"),
    ],
)
def test_a_damaged_file_of_another_format_is_refused(tmp_path, name, content):
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        read(tmp_path, content, name)


def test_init_finds_other_formats_and_leaves_a_token_alone(tmp_path):
    folder = write_files(tmp_path / "data", table(), train=None, test=None)
    (folder / "train.xlsx").write_bytes(FORMATS["t.xlsx"](table()[:200]))
    table()[200:].drop(columns="y").to_json(folder / "test.json", orient="records")
    (folder / "kaggle (1).json").write_text("{}")
    assert gather_tables(folder, tmp_path)[1] == [
        "sample_submission.csv",
        "test.json",
        "train.xlsx",
    ]
    assert Project.from_files(folder, "auc").params["data"]["train"] == "train.xlsx"


def test_parquet_with_durations_bytes_lists_and_its_id_twice(tmp_path):
    frame = pd.DataFrame(
        {
            "id": [4, 5],
            "wait": pd.to_timedelta(["90s", None]),
            "tag": [b"ok", b"\xff"],
            "parts": [["a", "b"], []],
        }
    )
    found = read(tmp_path, frame.set_index("id", drop=False).to_parquet(), "t.parquet")
    typed = Schema().settle([found])[0].fillna(-1)
    assert typed.to_numpy().tolist() == [[4, 90, "ok", "['a', 'b']"], [5, -1, "\\xff", "[]"]]
    assert found.notes == ["t.parquet, column 'wait': 1 duration read as seconds"]
    assert Schema().convert(read(tmp_path, frame.to_csv()), "wait", "number")[0] == 90


def test_long_codes_in_parquet_are_not_rounded(tmp_path):
    pq.write_table(pa.table({"a": [2**60, 2**60 + 1, None]}), tmp_path / "t.parquet")
    assert Schema().settle([read_table(tmp_path / "t.parquet")])[0].a.nunique() == 2


@pytest.mark.parametrize("cells", [np.zeros(10**6), ["long" * 5000] * 5000], ids=["rows", "text"])
def test_parquet_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, cells):
    monkeypatch.setattr("oofstack.data.limits.ALWAYS_UNPACKED_BYTES", 1000)
    pq.write_table(pa.table({"a": cells}), tmp_path / "t.parquet", compression="zstd")
    with pytest.raises(UserError, match="unpacks to more than"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "cells",
    [
        {(3, "note"): '"Best buy', (25, "note"): 'a 9" nail'},
        {(3, "note"): '"Best buy', (4, "note"): 'nail 9"'},
        {(0, "key"): '"r0'},
        {(3, "key"): '"r3', (9, "note"): 'nail 9"'},
    ],
)
def test_stray_quotation_marks_swallow_no_rows(tmp_path, separator, cells):
    expected = read(tmp_path, lines(HEADER, *ROWS)).cells
    for place, cell in cells.items():
        expected.loc[place] = cell
    found = read(tmp_path, lines(*map(separator.join, [list(expected), *expected.to_numpy()])))
    pd.testing.assert_frame_equal(found.cells, expected.astype(str))
    assert re.search(r"stray quotation mark.*line [25]$", found.notes[0])


def test_a_quoted_cell_keeps_its_spaces_and_lines(tmp_path):
    found = read(tmp_path, 'a,b\n1,"x, ""y"", "\n2,"Dear all\nyes, we do"\n')
    assert list(found.cells.b) == ['x, "y",', "Dear all\nyes, we do"]


def test_a_stray_quotation_mark_beside_real_ones_is_named(tmp_path):
    rows = ['a,1,1,"two\nlines"', *ROWS, 'b,1,1,"open', *ROWS, 'c,1,1,"closed"']
    with pytest.raises(UserError, match="line 34: a quotation mark is never closed"):
        read(tmp_path, lines(HEADER, *rows))


@pytest.mark.parametrize(
    "first", ["r99,unknown,NA,", ",unknown,unknown,", "x,<1,<1,", "x,ask,ask,shop 1"]
)
def test_a_first_row_with_words_for_numbers_is_data(tmp_path, first):
    assert len(read(tmp_path, lines(HEADER, first, *ROWS)).cells) == 31


EXTRAS = ["", "  ", ",,,", HEADER]


@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from(EXTRAS)), max_size=6),
    st.sampled_from([[], ["Stock list"], ["Stock list", "As of May,,,"]]),
    st.sampled_from([[], ["text,kg,pieces,"]]),
    st.sampled_from([[], ["Total,108.75,30,"]]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rows_in_are_rows_out_and_rows_reported(
    tmp_path_factory, extras, titles, units, totals, ending
):
    body = list(ROWS)
    for at, row in extras:
        body.insert(at, row)
    rows = [*titles, HEADER, *units, *body, *totals]
    found = read(tmp_path_factory.mktemp("rows"), ending.join(rows) + ending)
    reported = sum(map(int, re.findall(r"skipped (\d+)", " ".join(found.notes))))
    assert list(map(",".join, found.cells.to_numpy())) == ROWS
    assert len(rows) == 1 + len(found.cells) + reported


@pytest.mark.parametrize("ids", [int, "r{}".format])
def test_the_lower_row_of_a_header_is_found(tmp_path, ids):
    folder = write_files(tmp_path, table().assign(id=lambda frame: frame.id.map(ids)))
    sample = folder / "sample_submission.csv"
    sample.write_text("Row,Answer\n" + sample.read_text())
    dataset = dataset_of(folder)
    assert dataset.layout.header == ["id", "y"]
    assert dataset.schema.notes == [f"{sample.name}: skipped 1 line above the header: 'Row,Answer'"]


def test_every_file_has_its_notes(tmp_path):
    folder = write_files(tmp_path, table(), train=lambda frame: frame.drop(columns="y"))
    table()[["id", "y"]].to_csv(folder / "labels.csv", index=False)
    for file in folder.iterdir():
        file.write_text("Exported today\n" + file.read_text())
    notes = dataset_of(folder, labels="labels.csv").schema.notes
    for file in folder.iterdir():
        assert f"{file.name}: skipped 1 title line: 'Exported today'" in notes
    assert "labels.csv: skipped 100 rows, such as '200', which train.csv lacks" in notes


def test_dotted_classes_stay_apart_and_whole_ones_join(tmp_path):
    folder = write_files(tmp_path, table().assign(y=["4.1", "4.10", "5", "5", "5.0"] * 60))
    dataset = dataset_of(folder, "accuracy")
    assert dataset.tasks[0].target.classes == ["4.1", "4.10", "5"]
    assert list(dataset.ys[0][:5]) == [0, 1, 2, 2, 2]
    assert "'5.0' as '5'" in dataset.schema.notes[0]


def test_one_decimal_comma_among_the_labels_is_read_and_said(tmp_path):
    labels = ["6,5", *(f"6.{101 + n}" for n in range(299))]
    dataset = dataset_of(write_files(tmp_path, table().assign(y=labels)), "rmse")
    assert list(dataset.ys[0][:3]) == [6.5, 6.101, 6.102]
    assert "'6,5' as 6.5" in dataset.schema.notes[0]


def test_predict_makes_the_column_of_words_and_keeps_an_empty_row(tmp_path, capsys):
    whole = table().drop(columns="id").astype({"noise": str})
    whole.loc[(whole.y == 1) & (whole.index % 2 == 0), "noise"] = "withheld"
    folder = tmp_path / "data"
    write_files(folder, whole.assign(id=0), sample=None, train=without_id, test=without_id)
    project = Project.from_files(folder, "auc")
    assert "'withheld'" in capsys.readouterr().out
    linear = {"linear": {"learner": "linear", "features": "base"}}
    project.set(features={"base": {"steps": []}}, models=linear).run()
    workspace = Workspace(project.root)
    expected = project.csv().y.to_numpy(float)
    for rows in (workspace.test, folder / "test.csv"):
        assert workspace.predict(rows).y.to_numpy() == pytest.approx(expected, abs=1e-6)

    capsys.readouterr()
    (tmp_path / "new.csv").write_text("x,noise,colour\n0,withheld,red\n,,\n0,0,pink\n")
    found = workspace.predict(tmp_path / "new.csv").y
    assert len(found) == 3
    assert found[0] > found[2] + 0.1
    assert "unseen in training ('pink')" in capsys.readouterr().err


def without_id(frame):
    return frame.drop(columns="id")
