"""From a competition's files to a submission in the right shape."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, TREES, Project, refusal, table, write_files


def agreement(project, whole, column="y"):
    return np.mean(project.csv()[column].to_numpy() == whole.y.astype(str).to_numpy()[-100:])


def follows(values, truth):
    return np.corrcoef(np.asarray(values, float), np.asarray(truth, float))[0, 1] > 0.7


def with_columns(*names):
    return lambda sample: sample[["id"]].assign(**dict.fromkeys(names, 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels", [("false", "true"), ("007", "1"), ("None", "NA"), ("1.0", "2.0")]
)
def test_labels_keep_their_spelling(tmp_path, labels):
    whole = table().assign(y=lambda frame: np.array(labels)[frame.y])
    assert agreement(Project.start(tmp_path, whole, "accuracy").run(), whole) > 0.85


def test_booleans_that_a_spreadsheet_rewrote_take_the_samples_spelling(tmp_path):
    whole = table().assign(y=lambda frame: np.array(["FALSE", "TRUE"])[frame.y])
    project = Project.start(tmp_path, whole, "accuracy", sample=lambda s: s.assign(y="False"))
    assert set(project.run().csv().y) == {"False", "True"}


def test_ids_keep_their_spelling_and_the_samples_order(tmp_path):
    whole = table().assign(id=[f"{n:05}" if n % 2 else str(2**53 + n) for n in range(300)])
    changes = {"sample": lambda sample: sample[::-1], "test": lambda test: test[test.columns[::-1]]}
    submission = Project.start(tmp_path, whole, **changes).run().csv()
    assert list(submission.id) == list(whole.id[:199:-1])
    assert follows(submission.y, whole.y[:199:-1])


@pytest.mark.parametrize(
    "columns", [("top", "low", "mid"), ("Y_MID", "Y_top", "Y_low"), ("p_top", "p_low", "p_mid")]
)
def test_a_column_per_class(tmp_path, columns):
    whole = table(kind="multiclass")
    submission = (
        Project.start(tmp_path, whole, "logloss", sample=with_columns(*columns)).run().csv()
    )
    assert list(submission) == ["id", *columns]
    guesses = submission[list(columns)].astype(float).idxmax(axis=1).str[-3:].str.lower()
    assert np.mean(guesses.to_numpy() == whole.y[200:].to_numpy()) > 0.6


def test_a_binary_target_as_two_columns(tmp_path):
    submission = (
        Project.start(tmp_path, table(), "logloss", sample=with_columns("y_1", "y_0")).run().csv()
    )
    assert follows(submission.y_1, table().y[200:])
    assert submission[["y_0", "y_1"]].astype(float).sum(axis=1).to_numpy() == pytest.approx(1)


def test_the_sample_can_name_the_positive_class(tmp_path):
    whole = table().assign(y=lambda frame: np.array(["stay", "churn"])[frame.y])
    submission = Project.start(tmp_path, whole, sample=with_columns("Churn")).run().csv()
    assert follows(submission.Churn, table().y[200:])


def test_an_ordinal_target(tmp_path):
    project = Project.start(tmp_path, table(kind="ordinal"), "qwk").run()
    assert project.params["data"]["task"] == "ordinal"
    assert set(project.csv().y) == {"3", "4", "5", "6"}
    assert project.pair("linear")[0].y.mean() == pytest.approx(4.5, abs=0.3)


def test_ordinal_words_need_their_order(tmp_path):
    whole = table(kind="multiclass").replace({"low": "small", "top": "large"})
    assert "--classes" in refusal(Project.start, tmp_path, whole, "qwk")
    assert (
        Project.start(tmp_path, whole, "qwk", "--classes", "small", "mid", "large").run().score
        > 0.8
    )


def test_the_top_labels_in_one_cell(tmp_path):
    whole = table(kind="multiclass")
    ranked = Project.start(tmp_path, whole, "map@2").run().csv().y.str.split()
    assert set(map(len, ranked)) == {2}
    assert np.mean([truth in top for truth, top in zip(whole.y[200:], ranked, strict=True)]) > 0.95


@pytest.mark.parametrize(("kind", "metric"), [("binary", "auc"), ("regression", "rmse")])
def test_several_targets(tmp_path, kind, metric):
    whole = table(kind=kind).assign(z=lambda frame: frame.y.max() - frame.y)
    project = Project.start(tmp_path, whole, metric, targets=("z", "y")).run()
    assert list(project.pair("linear")[0]) == ["id", "z", "y"]
    assert all(follows(project.csv()[name], whole[name][200:]) for name in "yz")


def test_rmsle_trains_on_logs_and_never_predicts_below_zero(tmp_path):
    whole = table(kind="regression").assign(y=lambda frame: np.expm1((2 * frame.x + 2).clip(0)))
    project = Project.start(tmp_path, whole, "rmsle").run()
    assert project.score < 0.5
    assert project.csv().y.astype(float).min() == 0


def test_renamed_columns_and_an_id_that_train_lacks(tmp_path):
    changes = {
        "train": lambda train: train.drop(columns="id"),
        "sample": lambda s: s.set_axis(["Key", "P"], axis=1),
    }
    submission = Project.start(tmp_path, table(), **changes).run().csv()
    assert list(submission.Key) == list(map(str, range(200, 300)))
    assert follows(submission.P, table().y[200:])


def test_an_id_that_is_the_row_number(tmp_path):
    changes = dict.fromkeys(["train", "test"], lambda frame: frame.drop(columns="id"))
    project = Project.start(
        tmp_path, table(), sample=lambda s: s.assign(id=range(100, 0, -1)), **changes
    )
    assert project.params["data"]["id"] is None
    assert follows(project.run().csv().y, table().y[:199:-1])


def test_no_sample(tmp_path):
    project = Project.start(tmp_path, table(kind="multiclass"), "logloss", sample=None).run()
    assert list(project.csv()) == ["id", "low", "mid", "top"]


def test_labels_in_a_file_of_their_own(tmp_path):
    folder = write_files(tmp_path / "data", table(), train=lambda train: train.drop(columns="y"))
    table()[199::-1][["id", "y"]].to_csv(folder / "train_labels.csv", index=False)
    assert Project.from_files(folder, "auc").set(models={"linear": LINEAR}).run().score > 0.95


def test_columns_only_in_train_are_never_features(tmp_path, capsys):
    whole = table(kind="random").assign(leak=lambda frame: frame.y, later=lambda frame: frame.y)
    project = Project.start(
        tmp_path, whole, test=lambda test: test.drop(columns="leak").assign(later=None, y=None)
    )
    assert "withhold: [leak, later] # only in train" in capsys.readouterr().out
    assert project.set(models={"trees": TREES}).run().score < 0.65


def test_unlabelled_rows_are_left_out_and_counted(tmp_path, capsys):
    project = Project.start(
        tmp_path, table(), train=lambda train: train.assign(y=train.y.where(train.id >= 7))
    )
    assert "7 unlabelled rows" in capsys.readouterr().out
    assert list(project.run().pair("linear")[0].id) == list(range(7, 200))


@pytest.mark.parametrize(
    "names",
    [("cs-training", "cs-test", "sampleEntry"), ("application_train", "Test", "gender_submission")],
)
def test_a_zip_with_other_names(tmp_path, names, capsys):
    folder = write_files(tmp_path / "data/inner", table())
    for old, new in zip(["train", "test", "sample_submission"], names, strict=True):
        (folder / f"{old}.csv").rename(folder / f"{new}.csv")
    shutil.make_archive(tmp_path / "download", "zip", folder.parent)
    project = Project.from_files(tmp_path / "download.zip", "auc")
    assert [project.params["data"][role] for role in ("train", "test", "sample")] == [
        f"{n}.csv" for n in names
    ]
    assert "id: id # test and the sample both have it" in capsys.readouterr().out
    assert project.sh("git", "status", "--porcelain") == ""
    assert project.sh("git", "ls-files", "data/raw") == "data/raw/.gitignore\n"


def test_a_users_files_are_never_overwritten(tmp_path):
    folder, own = write_files(tmp_path / "data", table()), Project(tmp_path / "data workspace")
    own.write("Makefile", "mine").write("data/.gitignore", "mine").write(
        "data/raw/test.csv", "mine"
    )
    assert "test.csv exists with other content" in refusal(Project.from_files, folder, "auc")
    (own.root / "data/raw/test.csv").unlink()
    Project.from_files(folder, "auc")
    assert (
        (own.root / "Makefile").read_text() == (own.root / "data/.gitignore").read_text() == "mine"
    )
    assert "data/raw/t" not in own.sh("git", "status", "--porcelain", "--untracked-files=all")
    assert "params.yaml exists" in refusal(Project.from_files, folder, "auc")


@pytest.mark.parametrize(
    ("metric", "changes", "words"),
    [
        (
            "auc",
            {"test": lambda t: t.assign(id=t.id.clip(201))},
            "test.csv, column 'id', row 2: the id 201",
        ),
        ("auc", {"sample": lambda s: s[:-1]}, "sample_submission.csv lacks: '299'"),
        ("auc", {"test": lambda t: t[1:]}, "test.csv lacks: '200'"),
        ("auc", {"train": lambda t: t.assign(y=1)}, "train.csv, column 'y' has one class"),
        ("auc", {"train": lambda t: t[:4]}, "4 labelled rows"),
        ("auc", {"test": None}, "--test"),
        ("auc", {"train": lambda t: t.rename(columns={"y": "a"}).assign(b=t.y)}, "--target"),
        ("rmsle", {"train": lambda t: t.assign(y=t.id - 1)}, "row 1: rmsle is undefined for -1"),
        ("rmse", {"train": lambda t: t.assign(y=t.colour)}, "column 'y', row 1"),
        ("f1", {"train": lambda t: t.assign(y=t.colour)}, "f1_macro"),
        (
            "accuracy",
            {"train": lambda t: pd.concat([t] * 6).assign(y=range(1200))},
            "The limit is 1,000",
        ),
        ("acuracy", {}, "Did you mean 'accuracy'?"),
    ],
)
def test_bad_input_gets_one_message_and_no_workspace(tmp_path, metric, changes, words):
    folder = write_files(tmp_path / "data", table(), **changes)
    assert words in refusal(Project.from_files, folder, metric)
    assert not (tmp_path / "data workspace").exists()


@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
def test_every_effort_lists_the_three_boosters_and_passes_the_check(tmp_path, effort):
    project = Project.from_files(write_files(tmp_path / "data", table()), "auc", "--effort", effort)
    learners = {entry["learner"] for entry in project.params["models"].values()}
    assert learners >= ({"lightgbm"} if effort == "quick" else {"lightgbm", "xgboost", "catboost"})
    project.call("stage", "check")


def test_a_column_that_the_host_zeroed_in_test_is_withheld(tmp_path):
    whole = table(kind="regression").assign(paid=lambda frame: frame.y)
    project = Project.start(tmp_path, whole, "rmse", test=lambda test: test.assign(paid=0))
    assert project.params["data"]["withhold"] == ["paid"]


def test_under_f1_the_rarer_word_is_the_positive_class(tmp_path):
    whole = table().assign(y=lambda frame: np.where(frame.x > 0.7, "fraud", "legit"))
    assert Project.start(tmp_path, whole, "f1").params["data"]["classes"] == ["legit", "fraud"]
