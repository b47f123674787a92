"""YAML on which DVC would fail or hang."""

import pytest
from support import Project, refusal, table

from oofstack.workspace.params import dump_yaml, load_yaml

LISTS = "\n".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30))
MERGES = "\n".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(60))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("metric: auc\nnote: 2024-01-05", "line 2: DVC cannot read a bare date. Put it in quotes"),
        ("note: [2024-13-45 10:00:00]", "bare date"),
        ("note: {2024-01-05: tried}", "bare date"),
        ("note: !!set {a, b}", "only text, numbers"),
        ("note: {[a, b]: c}", "a key must be"),
        ("note: {1: a, b: c}", "cannot mix words and numbers"),
        ("note: !!int many", "this is no int"),
        ("note: &self [1, *self]", "used inside itself"),
        ("note: &self {<<: *self}", "used inside itself"),
        pytest.param(f"a0: &a0 x\n{LISTS}", "anchors repeat", id="nested lists"),
        pytest.param(f"a0: &a0 {{k: v}}\n{MERGES}", "anchors repeat", id="nested merges"),
        pytest.param(f"note: {'[' * 600}{']' * 600}", "nested too deeply", id="deep"),
    ],
)
def test_it_is_refused_before_dvc_starts(tmp_path, text, words):
    assert words in refusal(Project(tmp_path).write("params.yaml", text).call, "run")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "params.yaml").write_text("metric: auc", "utf-16")
    assert "Save it as UTF-8" in refusal(Project(tmp_path).call, "run")


def test_a_quoted_date_and_ordinary_anchors_are_read():
    text = "a: &a {k: '2024-01-05', n: 1}\nb: {<<: *a, n: 2}\nc: *a"
    shared = {"k": "2024-01-05", "n": 1}
    assert load_yaml(text) == {"a": shared, "b": shared | {"n": 2}, "c": shared}


@pytest.mark.slow
def test_dvc_takes_anchors_merges_and_odd_notes(tmp_path):
    project = Project.start(tmp_path, table())
    settings = {name: part for name, part in project.params.items() if name != "models"}
    models = """
models:
  a: &shared {learner: linear, note: '2024-01-05'}
  b: {<<: *shared, note: {1: .nan, 2: '${price}', 3: é}}
"""
    project.write("params.yaml", dump_yaml(settings) + models)
    assert project.repro("stack") == {"a", "b"}
    assert project.repro("stack") == set()
