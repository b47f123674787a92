"""The real DVC: what trains again, and its other commands."""

import shutil

import pytest
from support import LINEAR, Project, table

CODE = {
    "shapes.py": """
from competition.helper import POWER
def curve(frame): return {"c": frame.x ** POWER}
""",
    "helper.py": "POWER = 2\n",
    "joins.py": """
def joined(frame, extra): return {"e": frame["id"].map(extra.set_index("id")["e"])}
""",
    "learner.py": """
import oofstack
class Slope(oofstack.Learner):
    def fit(self, fold): self.mean = fold.fit.y.mean()
    def predict(self, x): return (self.mean + self.params.get("slope", 0.1) * x.x).clip(0, 1)
""",
}
SLOPE = {"learner": "competition.learner.Slope"}
FEATURES = {
    "base": {"steps": ["competition.shapes.curve"]},
    "wide": {"steps": [{"competition.joins.joined": {"tables": {"extra": "extra.csv"}}}]},
}
MODELS = {
    "a": SLOPE,
    "wide": LINEAR | {"features": "wide"},
    "on_a": {
        "learner": "network",
        "params": {"rounds": 1},
        "fit": [{"pseudo_label": {"model": "a"}}],
    },
}
ALL = set(MODELS)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.start(
        tmp_path_factory.mktemp("dvc"),
        table().assign(z=lambda t: 1 - t.y),
        "auc",
        "--target",
        "y",
        test=lambda test: test.drop(columns="z"),
    )
    for name, code in CODE.items():
        project.write(f"src/competition/{name}", code)
    project.write("data/raw/extra.csv", "id,e\n0,1\n1,2\n")
    project.set(
        folds={"n": 2},
        features=FEATURES,
        models=MODELS,
        stack={"models": {"m": {"learner": "mean"}}},
    )
    assert project.repro() == ALL
    return project


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built.root, tmp_path / "copy"))


def append(project, name, text):
    return project.write(name, (project.root / name).read_text() + text)


CHANGES = {
    "add a model": (lambda p: p.merge(models={"extra": SLOPE}), {"extra"}),
    "edit a model": (
        lambda p: p.merge(models={"a": SLOPE | {"params": {"slope": 1}}}),
        {"a", "on_a"},
    ),
    "remove a model": (lambda p: p.set(models={"a": SLOPE}), set()),
    "edit the stack": (lambda p: p.set(stack={"models": {"g": {"learner": "greedy"}}}), set()),
    "add a feature set": (
        lambda p: p.merge(features={"more": {"from": "base", "steps": ["counts"]}}),
        set(),
    ),
    "edit a feature set": (lambda p: p.merge(features={"wide": {"steps": []}}), {"wide"}),
    "edit its code": (lambda p: append(p, "src/competition/joins.py", "MORE = 1\n"), {"wide"}),
    "edit its helper": (
        lambda p: p.write("src/competition/helper.py", "POWER = 1 + 2\n"),
        {"a", "on_a"},
    ),
    "edit a learner": (
        lambda p: append(p, "src/competition/learner.py", "MORE = 1\n"),
        {"a", "on_a"},
    ),
    "train": (lambda p: append(p, "data/raw/train.csv", "999,0.5,0.5,red,1,0\n"), ALL),
    "test": (
        lambda p: p.write(
            "data/raw/test.csv", p.csv("data/raw/test.csv").assign(noise=1).to_csv(index=False)
        ),
        ALL,
    ),
    "target": (lambda p: p.merge(data={"target": "z"}), ALL),
    "metric": (lambda p: p.set(metric="logloss"), ALL),
    "folds": (lambda p: p.merge(folds={"seed": 1}), ALL),
    "another table": (
        lambda p: append(p, "data/raw/extra.csv", "2,3\n").write("data/raw/new.csv", "a\n1\n"),
        {"wide"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_what_trains_again(project, change, capsys):
    edit, expected = CHANGES[change]
    edit(project).call("plan")
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()[1:-2]} == expected
    assert project.repro("stack") == expected
    assert set(project.json("reports/metrics.json")["models"]) == {
        *project.params["models"],
        *project.params["stack"]["models"],
    }


@pytest.mark.slow
def test_notes_ranges_workers_and_the_report_train_nothing(project):
    project.merge(models={"wide": MODELS["wide"] | {"note": "hm", "search": {"alpha": [1, 2]}}})
    project.set(run={"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, report={"worst_rows": 3})
    project.write("src/oofstack/report/page.html", "report code, as in the checkout")
    assert project.repro() == set()
    assert "up to date" in project.sh("dvc", "status")


@pytest.mark.slow
def test_going_back_restores_from_the_run_cache(project, capsys):
    before = project.csv()
    assert project.merge(models={"wide": LINEAR}).repro("submission") == {"wide"}
    project.set(models=MODELS).call("plan")
    assert "from the cache" in capsys.readouterr().out
    assert project.repro("submission") == set()
    assert project.csv().equals(before)


@pytest.mark.slow
def test_a_failing_model_does_not_stop_the_others_and_is_named_last(project):
    project.set(models={"bad": LINEAR | {"params": {"alpha": -1}}, **MODELS, "late": SLOPE})
    output = project.sh("make", "run", fails=True)
    assert "oof@bad: model 'bad', fold 1/2 failed" in output.rpartition("did not finish")[2]
    assert len(project.pair("late")[0]) == 200


@pytest.mark.slow
def test_what_a_kill_leaves_is_mended_without_training(project):
    lock = (project.root / "dvc.lock").read_text()
    project.write(".dvc/tmp/rwlock", "").write("dvc.lock", lock[: lock.rindex("path:") + 2])
    for entry in project.root.glob(".dvc/cache/runs/*/*/*"):
        if "stage folds" in entry.read_text():
            entry.unlink()
    output = project.sh("make", "run")
    assert "dvc.lock is damaged" in output
    assert "  fold " not in output
    assert (project.root / "dvc.lock").read_text().count("cmd:") == lock.count("cmd:")


def test_the_check_is_never_taken_from_the_run_cache(project):
    (project.root / "dvc.lock").unlink()
    assert "Running stage 'check'" in project.sh("dvc", "repro", "check")


def test_an_edit_during_a_run_leaves_no_stale_pair(project):
    meddler = "        open('src/competition/learner.py', 'a').write('# edited')"
    code = CODE["learner.py"].replace(
        " self.mean = fold.fit.y.mean()", f"\n        self.mean = 0.5\n{meddler}"
    )
    output = project.write("src/competition/learner.py", code).sh(
        "dvc", "repro", "oof@a", fails=True
    )
    assert "learner.py changed after the settings were checked" in output
    assert not (project.root / "models/oof/a/oof.parquet").exists()


@pytest.mark.slow
def test_dvcs_other_commands(project, tmp_path):
    assert "oof@wide" in project.sh("dvc", "dag")
    assert "stack.score" in project.sh("dvc", "metrics", "show")
    assert "index.html" in project.sh("dvc", "plots", "show")
    project.sh("git", "add", ".")
    project.sh("git", "commit", "-m", "first run")
    output = project.sh("dvc", "exp", "run", "-S", "models.on_a.params.rounds=3")
    assert "Running stage 'oof@on_a'" in output
    assert "Running stage 'oof@wide'" not in output
    assert "models.on_a" in project.sh("dvc", "metrics", "diff")
    experiment = project.sh("git", "for-each-ref", "--format=%(objectname)", "refs/exps").split()[0]
    files = project.sh("git", "ls-tree", "-r", "--name-only", experiment, "data").split()
    assert files == ["data/.gitignore", "data/external/.gitkeep", "data/raw/.gitignore"]


def commit(project):
    project.sh("git", "add", "-A")
    project.sh("git", "commit", "-m", "a run")


@pytest.mark.slow
def test_a_push_holds_no_table_and_a_clone_trains_nothing(project, tmp_path):
    project.sh("dvc", "remote", "add", "-d", "folder", tmp_path / "remote")
    commit(project)
    project.sh("dvc", "push", "--all-commits", "--run-cache")
    pushed = {file.read_bytes() for file in (tmp_path / "remote").rglob("*") if file.is_file()}
    private = [*project.root.glob("data/*/**/*.*"), project.root / "reports/index.html"]
    tables = [file for file in private if file.suffix in (".csv", ".arrow", ".html")]
    assert {file.parts[-2] for file in tables} >= {"raw", "prepared", "folds", "base"}
    assert not [file for file in tables if file.read_bytes() in pushed]

    project.sh("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    shutil.copytree(project.root / "data/raw", clone.root / "data/raw", dirs_exist_ok=True)
    clone.sh("dvc", "pull")
    assert clone.csv().equals(project.csv())
    assert clone.repro() == set()
    assert clone.csv().equals(project.csv())


@pytest.mark.slow
def test_going_back_restores_an_outside_pair(project):
    def bring(shrink):
        for name, part in zip(("oof", "test"), project.pair("wide"), strict=True):
            shrunk = part.assign(y=0.5 + shrink * (part.y - 0.5))
            project.write(f"data/external/ana/{name}.csv", shrunk.to_csv(index=False))
        project.repro("submission")
        commit(project)
        return project.pair("ana")[1], project.csv()

    project.merge(models={"ana": {"pair": "data/external/ana"}})
    old_pair, old_submission = bring(0.9)
    assert not bring(0.5)[0].equals(old_pair)
    project.sh("git", "checkout", "HEAD~")
    assert project.repro("submission") == set()
    assert project.pair("ana")[1].equals(old_pair)
    assert project.csv().equals(old_submission)
