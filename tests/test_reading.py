import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oofstack.common.errors import UserError
from oofstack.data.archives import unpack
from oofstack.data.reading import read_table
from oofstack.data.schema import Schema

CLEAN = "id,size,name,day\n1,1234.5,Zoë,2024-01-31\n2,,NA,2024-02-01\n3,-0.25,None,2024-03-02\n"
ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25")


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def typed(tmp_path, *contents, name="table.csv", **settings):
    tables = []
    for content in contents:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        tables.append(read_table(tmp_path / name))
    frames = Schema(**settings).settle(tables)
    return frames[0] if len(frames) == 1 else frames


def dated(*days):
    return (
        CLEAN.replace("2024-01-31", days[0])
        .replace("2024-02-01", days[1])
        .replace("2024-03-02", days[2])
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        "\n\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
        "Export of 2024\n\n" + CLEAN,
        "Export, final,,\n,,,\n" + CLEAN,
        CLEAN.replace(",", " , "),
        CLEAN + "Total,1234.25,,\n",
        CLEAN.replace("1234.5", "\uff11\uff12\uff13\uff14.5"),
        "\n".join([*ROWS[:2], ROWS[0], *ROWS[2:]]),
        CLEAN.replace("\n", ",\n"),
        "\n".join([ROWS[0], *(row + "," for row in ROWS[1:])]),
        "\n".join(", ".join(f'"{cell}"' for cell in row.split(",")) for row in ROWS),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "(0.25)").replace("2,,", "2,NA,"),
        CLEAN.replace("1234.5", "1 234.5").replace("-0.25", "\u221225%").replace("2,,", "2,#N/A,"),
        dated("31/01/2024", "01/02/2024", "02/03/2024"),
        dated("1/31/24", "2/1/24", "3/2/24"),
        dated("31.01.2024", "01.02.2024", "02.03.2024"),
        dated("31-Jan-2024", "1 February 2024", '"Mar 2, 2024"'),
        dated("2024/01/31 00:00", "2024-02-01T00:00:00Z", "2024-03-02T01:00:00+01:00"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    frame = typed(tmp_path, content)
    assert list(frame) == ["id", "size", "name", "day"]
    assert list(frame["id"]) == [1, 2, 3]
    assert frame["size"].to_numpy() == pytest.approx([1234.5, np.nan, -0.25], nan_ok=True)
    assert list(frame["name"]) == ["Zoë", "NA", "None"]
    assert list(frame["day"]) == list(pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-02"]))


def test_packed_files_and_parquet(tmp_path):
    clean = typed(tmp_path, CLEAN)
    assert typed(tmp_path, gzip.compress(CLEAN.encode()), name="t.csv.gz").equals(clean)
    assert typed(tmp_path, zipped(**{"t.csv": CLEAN, "__MACOSX/._t.csv": ""}), name="t.zip").equals(
        clean
    )
    assert typed(tmp_path, clean.to_parquet(), name="t.parquet").equals(clean)


cells = st.text('ab,;"\n é', min_size=1).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(cells, st.integers(-(10**6), 10**6)), min_size=3), st.sampled_from(",;\t")
)
def test_whatever_pandas_writes_comes_back(tmp_path_factory, rows, separator):
    frame = pd.DataFrame(rows, columns=["words", "eighths"]).assign(
        eighths=lambda f: f.eighths / 16 + 0.0625
    )
    frame.loc[len(frame)] = ["x", 0.5]
    content = frame.to_csv(index=False, sep=separator, decimal="," if separator == ";" else ".")
    assert typed(tmp_path_factory.mktemp("any"), content).equals(frame)


def test_a_column_is_typed_once_for_train_and_test(tmp_path):
    train, test = typed(tmp_path, "code,flag\n1,True\n2,False\n", "code;flag\n2;TRUE\nb;FALSE\n")
    assert (list(train.code), list(test.code)) == (["1", "2"], ["2", "b"])
    assert list(train.flag) == list(test.flag) == [1, 0]


def test_a_few_stray_words_do_not_turn_numbers_into_text(tmp_path):
    frame = typed(tmp_path, "a,b\n" + "".join(f"{n},1\n" for n in range(50)) + "unknown,1\n")
    assert (frame.a.sum(), frame.a.isna().sum()) == (1225, 1)


def test_a_row_of_units_is_no_data(tmp_path):
    rows = "".join(f"{n},{n % 2}\n" for n in range(9))
    assert typed(tmp_path, "a,b\nkg,(yes/no)\n" + rows).equals(typed(tmp_path, "a,b\n" + rows))
    assert typed(tmp_path, "a,b\n,-\n" + rows).equals(typed(tmp_path, "a,b\n" + rows))
    assert len(typed(tmp_path, "a,b\nNA,\n" + rows)) == 10


def test_a_last_row_is_a_total_only_if_more_than_its_word_says_so(tmp_path):
    rows = "quality,price\ngood,3\npoor,1\n"
    assert list(typed(tmp_path, rows + "average,2\n").price) == [3, 1, 2]
    assert list(typed(tmp_path, "quality,price\naverage,2\n").price) == [2]
    assert list(typed(tmp_path, rows + "Total,4\n").price) == [3, 1]


def test_long_codes_are_not_rounded(tmp_path):
    frame = typed(tmp_path, "a,b\n9007199254740993,1\n9007199254740992,1\n,1\n")
    assert frame.a.nunique() == 2


@pytest.mark.parametrize(
    ("content", "flag", "setting", "expected"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "--dayfirst",
            {"dayfirst": True},
            pd.Timestamp("2024-02-01"),
        ),
        ("a;b\n1.234;1\n2.500;2\n", "--decimal", {"decimal": ","}, 1234),
    ],
)
def test_what_is_ambiguous_is_asked_about(tmp_path, content, flag, setting, expected):
    with pytest.raises(UserError, match=f"table.csv, column 'a', row 1: .* {flag}"):
        typed(tmp_path, content)
    assert typed(tmp_path, content, **setting).a[0] == expected


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", 'a,b\n1,x\n2,"y\n3,z,w\n', "line 3: a quotation mark is never closed"),
        ("t.csv", "a,a\n1,2\n", "'a' more than once"),
        ("t.csv", "a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4: 3 cells"),
        ("t.csv", b"\x00\x01\x02\x03" * 9, "not text"),
        ("t.csv", zipped(sheet="x"), "workbook"),
        ("t.csv", ",".join(f"c{n}" for n in range(20_001)) + "\n" + "1," * 20_000 + "1", "limit"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be unpacked"),
        ("t.parquet", b"PAR1 and no more", "cannot be read"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused_by_name(tmp_path, name, content, words):
    with pytest.raises(UserError, match=f"{name}.*{words}"):
        typed(tmp_path, content, name=name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("oofstack.data.limits.ALWAYS_UNPACKED_BYTES", 1000)
    for name, content in (
        ("t.gz", gzip.compress(b"0" * 10**7)),
        ("t.zip", zipped(**{"t.csv": "0" * 10**7})),
    ):
        with pytest.raises(UserError, match="unpacks to more than"):
            typed(tmp_path, content, name=name)


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    (tmp_path / "data.zip").write_bytes(zipped(**{"../train.csv": CLEAN}))
    with pytest.raises(UserError, match="outside its folder"):
        unpack(tmp_path / "data.zip", tmp_path / "inside")
    assert not list(tmp_path.rglob("train.csv"))
