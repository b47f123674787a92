import re

import pytest
from jsonschema import Draft202012Validator
from support import CHECKOUT, LINEAR, Project, refusal, table, write_files

from oofstack.common.errors import UserError
from oofstack.common.files import read_json
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths


def model(**entry):
    return {"models": {"a": LINEAR | entry}}


def steps(*listed):
    return {"features": {"base": {"steps": list(listed)}}}


@pytest.mark.parametrize(
    ("change", "wrong", "nearest"),
    [
        ({"modles": {}}, "modles", "models"),
        (model(featurs="base"), "featurs", "features"),
        (model(learner="lightgmb"), "lightgmb", "lightgbm"),
        (model(learner="sklearn.svm.SVCC"), "SVCC", "SVC"),
        (model(features="bsae"), "bsae", "base"),
        (model(learner="lightgbm", params={"num_leafs": 4}), "num_leafs", "num_leaf"),
        (model(learner="xgboost", params={"max_dept": 4}), "max_dept", "max_depth"),
        (model(learner="catboost", params={"dept": 4}), "dept", "depth"),
        (model(learner="svm", params={"kernal": "rbf"}), "kernal", "kernel"),
        (model(learner="sklearn.linear_model.Ridge", params={"alfa": 1}), "alfa", "alpha"),
        (model(search={"alfa": [1, 2]}), "alfa", "alpha"),
        (model(post=["clipp"]), "clipp", "clip"),
        (model(fit=[{"weigh": {"colum": "x"}}]), "colum", "column"),
        ({"metric": "rmsee"}, "rmsee", "rmse"),
        ({"folds": {"kind": "stratifed"}}, "stratifed", "stratified"),
        ({"models": {"my model; rm": LINEAR}}, "my model; rm", "my_model_rm"),
        (steps("count"), "count", "counts"),
        (steps({"counts": {"column": "x"}}), "column", "columns"),
        (steps({"drop": {"columns": "nosie"}}), "nosie", "noise"),
        ({"folds": {"kind": "group", "group": "color"}}, "color", "colour"),
        ({"stack": {"submit": "linar"}}, "linar", "linear"),
        ({"stack": {"models": {"m": {"learner": "mean", "inputs": ["linar"]}}}}, "linar", "linear"),
    ],
)
def test_a_slip_is_named_with_the_nearest_choice_before_anything_trains(
    tmp_path, change, wrong, nearest
):
    project = Project.start(tmp_path, table()).set(**change)
    message = refusal(project.run)
    assert repr(wrong) in message
    assert f"Did you mean {nearest!r}?" in message
    assert not (project.root / "models/oof").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"folds": {"n": 1}}, "folds.n: 1 is not between"),
        ({"folds": {"n": "five"}}, "expected a whole number"),
        ({"folds": {"group": "colour"}}, "would ignore `group:`"),
        ({"models": None}, "at least one"),
        ({"models": {"a": LINEAR, "A": LINEAR}}, "is taken"),
        ({"features": {"base": {"from": "base"}}}, "circle"),
        (model(device="cuda"), "CPU only"),
        ({"models": {"a": {"pair": "../elsewhere"}}}, "data/external"),
        (model(post={"clip": {"low": 9, "high": 1}}), "post.clip: `low` must be below `high`"),
        (model(post={"round": {"to": "sen"}}), "post.round.to: unknown value 'sen'"),
        (model(seeds=True), "models.a.seeds: expected a whole number, found True"),
        (model(params=[1]), "models.a.params: expected `key: value` pairs"),
        (steps({"text": {"terms": "many"}}), "text.terms: expected a whole number, found 'many'"),
        (steps({"target_encode": {"smoothing": -1}}), "smoothing: -1.0 is not between 0"),
        (steps({"drop": ["x"]}), "write a step as `name`"),
        ({"data": {"train": "train.csv"}}, "data: the key 'test' is required"),
        ({"run": {"workers": 0}}, "run.workers: 0 is not between"),
        ({"run": {"workers": "all"}}, "Did you mean 'auto'?"),
        (
            {"stack": {"models": {"m": {"inputs": {"linear": "x"}}}}},
            "inputs.linear: expected a number",
        ),
    ],
)
def test_other_faults_in_the_settings(tmp_path, change, words):
    assert words in refusal(Project.start(tmp_path, table()).set(**change).run)


def test_broken_yaml_is_reported_with_its_line(tmp_path):
    project = Project(tmp_path).write("params.yaml", "metric: auc\nmetric: rmse\n")
    assert "params.yaml, line 2: found duplicate key" in refusal(project.call, "run")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "models:\n  a: {learner: svm} # mine\n\n  # next\n  b: {}\n",
            "  a: {learner: svm} # mine\n  new: {seeds: 2}\n\n",
        ),
        (
            "models:\n    a:\n        learner: svm\n# end\nrun: {}",
            "        learner: svm\n    new: {seeds: 2}\n# end",
        ),
        ("models:\r\n  a: {\r\n    learner: svm\r\n  }", "  }\r\n  new: {seeds: 2}\r\n"),
        (
            "models: {a: {learner: svm}} # mine\n",
            "models: {new: {seeds: 2}, a: {learner: svm}} # mine\n",
        ),
    ],
)
def test_adding_a_model_keeps_comments_and_layout(tmp_path, before, after):
    (tmp_path / "params.yaml").write_bytes(before.encode())
    add_model(Paths(tmp_path), "new", {"seeds": 2}, after="a")
    assert after in (tmp_path / "params.yaml").read_bytes().decode()


def test_a_file_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="newer oofstack"):
        read_json(tmp_path / "manifest.json")


def test_the_checkout_and_workspaces_share_one_dvc_yaml():
    template = CHECKOUT / "src/oofstack/init/template/pipeline.yaml"
    assert (CHECKOUT / "dvc.yaml").read_text() == template.read_text()


def test_the_editors_schema_accepts_real_settings_and_marks_slips(tmp_path):
    project = Project.from_files(write_files(tmp_path / "data", table()), "auc")
    assert "$schema=models/params.schema.json" in (project.root / "params.yaml").read_text()
    validator = Draft202012Validator(project.json("models/params.schema.json"))
    cookbook = re.findall(
        r"```yaml\n(.*?)```", (CHECKOUT / "docs/cookbook.md").read_text("utf-8"), re.S
    )
    for change in (Project(CHECKOUT).params, *map(load_yaml, cookbook)):
        data = project.params["data"] | change.get("data", {})
        validator.validate(project.params | change | {"data": data})
    slips = [model(featurs="base"), model(learner="lightgmb"), steps({"text": {"term": 3}})]
    for slip in [*slips, {"folds": {"n": 0}}]:
        assert not validator.is_valid(project.params | slip), slip
