"""An original data set in the download: recognised, used, and no way to held-out labels."""

import numpy as np
import pandas as pd
import pytest
from support import TREES, Project, table, write_files


def started(tmp_path, capsys, other, *flags):
    whole = table(500)
    folder = write_files(tmp_path / "data", whole, test_rows=200)
    other(whole).to_csv(folder / "more.csv", index=False)
    project = Project.from_files(folder, "auc", *flags)
    used = [entry.get("fit") for entry in project.params["models"].values()]
    return any(used), capsys.readouterr().out


def test_other_rows_with_trains_columns_are_used(tmp_path, capsys):
    is_used, said = started(
        tmp_path, capsys, lambda _: table(400, seed=1).rename(columns=str.upper)
    )
    assert is_used
    assert "more.csv has train's columns and target, so models use it" in said


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda whole: whole[:300], "train's own rows"),
        (lambda whole: whole[:300].assign(noise=0.0).drop(columns="id"), "train's own rows"),
        (lambda whole: whole[:100].assign(x=whole.x.round(1)), "train's own rows"),
        (lambda whole: whole[:300].round(2), "train's own rows"),
        (lambda whole: pd.concat([whole[:80].round(2), table(200, seed=1)]), "train's own rows"),
        (lambda whole: pd.concat([whole[-30:], table(200, seed=1)]), "labels of test's own rows"),
        (lambda whole: whole.round({"x": 2}), "labels of test's own rows"),
        (lambda whole: whole, "labels of test's own rows"),
        (lambda whole: whole[300:], "labels of test's own rows"),
        (lambda _: table(400, "multiclass", seed=1), "'y'"),
    ],
)
def test_copies_and_answers_are_not_used(tmp_path, capsys, other, reason):
    is_used, said = started(tmp_path, capsys, other)
    assert not is_used
    assert reason in said.partition("more.csv has train's columns and target, but is not used")[2]


@pytest.mark.parametrize(
    "change", [lambda y: 1000 * y, lambda y: y / 1000, lambda y: y.mask(y.index == 3, -999)]
)
@pytest.mark.parametrize("metric", ["rmse", "rmsle"])
def test_a_target_in_another_unit_or_with_a_code_is_not_used(tmp_path, capsys, change, metric):
    folder = write_files(tmp_path / "data", table(kind="regression"))
    other = table(kind="regression", seed=1)
    other.assign(y=change(other.y)).to_csv(folder / "more.csv", index=False)
    Project.from_files(folder, metric)
    assert "is not used: its 'y' runs from" in capsys.readouterr().out


@pytest.mark.parametrize("columns", [["id", "y"], ["id", "x", "noise", "colour"]])
def test_other_tables_are_not_taken_for_one(tmp_path, capsys, columns):
    is_used, said = started(tmp_path, capsys, lambda _: table(400, seed=1)[columns])
    assert not is_used
    assert "has train's columns" not in said


def looking_up(tmp_path, whole, original):
    project = Project.start(tmp_path, whole)
    original.to_csv(project.root / "data/raw/original.csv", index=False)
    looked_up = TREES | {"fit": [{"look_up": {"table": "original.csv"}}]}
    return project.set(models={"plain": TREES, "looked_up": looked_up}).run()


def test_look_up_learns_what_train_has_too_few_rows_for(tmp_path):
    def shops(rows, seed):
        shop = np.random.default_rng(seed).integers(2000, size=rows)
        return table(rows, seed=seed).assign(shop=shop, y=shop * 7919 % 13 % 2)

    project = looking_up(tmp_path, shops(500, 0), shops(8000, 1))
    assert project.score_of("plain") < 0.7 < 0.95 < project.score_of("looked_up")
    project.call("predict", project.root / "data/raw/test.csv", "--out", tmp_path / "new.csv")
    assert np.allclose(pd.read_csv(tmp_path / "new.csv").y, project.csv().y.astype(float))


def test_look_up_passes_over_copies_of_trains_rows(tmp_path):
    whole = table(700, "random")
    project = looking_up(tmp_path, whole, pd.concat([whole[:600], table(50, "random", seed=1)]))
    assert abs(project.score_of("looked_up") - 0.5) < 0.08
