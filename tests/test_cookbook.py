"""Every recipe in docs/cookbook.md, run as it is written, with the effect that it promises."""

import contextlib
import re
import shlex
import tarfile

import numpy as np
import pandas as pd
import pytest
from support import CHECKOUT, LINEAR, TREES, Project

from oofstack import Workspace
from oofstack.workspace.params import load_yaml


def recipes_in(page):
    sections = re.split(r"^## ", page, flags=re.M)[1:]
    return {
        text.partition("\n")[0]: re.findall(r"```(\w+)\n(.*?)```", text, re.S) for text in sections
    }


def released_cookbook():
    with tarfile.open(CHECKOUT / "tests/released/format-1.tar.xz") as archive:
        return archive.extractfile("./cookbook.md").read().decode()


RECIPES = recipes_in((CHECKOUT / "docs/cookbook.md").read_text("utf-8"))
RELEASED = recipes_in(released_cookbook())


def houses(rows, seed):
    random = np.random.default_rng(seed)
    area, visits = random.uniform(40, 200, rows).round(1), random.integers(1, 6, rows)
    district = random.integers(5, size=rows)
    return pd.DataFrame(
        {
            "id": range(rows),
            "area": area,
            "district": np.array(list("abcde"))[district],
            "street": [f"street {number}" for number in random.integers(60, size=rows)],
            "price": (
                (1.5 + district / 4) * area + 10 * visits + random.normal(0, 3, rows)
            ).round(),
        }
    ), visits


@pytest.fixture
def project(tmp_path):
    whole, visits = houses(300, 0)
    project = Project.start(tmp_path, whole, "rmse", targets=["price"])
    raw, ana = project.root / "data/raw", project.root / "data/external/ana"
    pd.DataFrame({"house": np.repeat(whole.id, visits), "minutes": 20}).to_csv(
        raw / "visits.csv", index=False
    )
    dearer = houses(150, 1)[0].assign(price=lambda frame: frame.price + 60)
    dearer.drop(columns="id").to_csv(raw / "original.csv", index=False)
    ana.mkdir()
    guesses = whole[["id"]].assign(price=2 * whole.area + 30)
    guesses[:200].to_csv(ana / "oof.csv", index=False)
    guesses[200:].to_csv(ana / "test.csv", index=False)
    return project.set(
        folds={"kind": "plain", "n": 3}, models={"linear": LINEAR, "lightgbm": TREES}
    )


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def follow(project, blocks):
    later = []
    for language, text in blocks:
        if language == "yaml":
            project.set(**merged(project.params, load_yaml(text)))
        elif text.startswith("# src/"):
            project.write(text.split()[1], text)
        else:
            later.append((language, text))
    project.run()
    with contextlib.chdir(project.root):
        for language, text in later:
            if language == "python":
                exec(text, {})
            for line in text.splitlines() if language == "sh" else ():
                project.call(*shlex.split(line, comments=True)[1:])
    return project.run() if any(language == "python" for language, _ in later) else project


HOUSES = houses(300, 0)[0]


def oof(project, name, folder="oof"):
    return project.pair(name, folder)[0].price


def prices(project, name="reports/submission.csv"):
    return project.csv(name).price.to_numpy(float)


def columns(project, name):
    return pd.read_feather(project.root / f"data/features/{name}/table.arrow")


def beats(project, name, other, by=0.85):
    return project.score_of(name) < by * project.score_of(other)


def own_feature(project):
    expected = HOUSES.area / HOUSES.groupby("district").area.transform("mean")
    assert columns(project, "sizes")["relative area"].to_numpy() == pytest.approx(expected)
    assert project.json("models/oof/sized/manifest.json")["importance"]["relative area"] > 0.05


def child_table(project):
    assert beats(project, "joined", "linear")
    assert columns(project, "joined")["original price"].notna().mean() > 0.8


def own_learner(project):
    assert oof(project, "descent").corr(HOUSES.area) > 0.98
    assert len(project.json("models/oof/descent/manifest.json")["rounds"]) == 3
    assert beats(project, "huber", "linear", by=1.15)


def own_metric(project):
    errors = (oof(project, "linear") - HOUSES.price[:200]).abs()
    assert project.score_of("linear") == pytest.approx(errors.clip(upper=100).mean())


def withheld_column(project):
    for fit, rows in Workspace(project.root).folds:
        assert not set(HOUSES.street[fit]) & set(HOUSES.street[rows])
    assert "street" not in project.json("models/oof/lightgbm/manifest.json")["importance"]
    assert project.json("models/stack/summary.json")["post"][0]["step"] == "average_within"


def training_side(project):
    assert (
        8 < (oof(project, "careful") - oof(project, "lightgbm")).mean() < 30
    )  # Dearer rows joined.


def building_on_a_model(project):
    alike = {
        name: oof(project, name).corr(oof(project, "linear")) for name in project.params["models"]
    }
    assert min(alike["residual"], alike["pseudo"]) > alike["lightgbm"]


def after_prediction(project):
    assert (prices(project) % 1 == 0).all()
    assert (prices(project) >= 1.5 * HOUSES.area[200:] - 0.5).all()
    steps = project.json("models/stack/summary.json")["post"]
    assert [step["step"] for step in steps[::2]] == ["calibrate", "clip"]
    assert steps[0]["before"] != steps[0]["after"]


def deeper_stack(project):
    ridge, trees = (project.pair(name, "stack")[1].price for name in ("ridge", "trees"))
    assert prices(project) == pytest.approx((2 * ridge + trees) / 3)
    assert prices(project, "reports/submission-ridge.csv") == pytest.approx(ridge)


def made_elsewhere(project):
    assert oof(project, "ana").to_numpy() == pytest.approx(2 * HOUSES.area[:200] + 30)
    assert set(project.csv("reports/folds.csv").fold) == {"0", "1", "2"}


def notebook(project):
    assert project.json("models/oof/notebook/manifest.json")["folds_verified"]
    assert oof(project, "notebook").corr(HOUSES.area) > 0.99


def all_together(project):
    assert beats(project, "ridge", "linear")
    assert project.score < 1.05 * project.score_of("ridge")
    assert (prices(project) % 1 == 0).all()


def holds(claim):
    def effect(project):
        assert claim(project)

    return effect


EFFECTS = {
    "Your own feature": own_feature,
    "A child table, or a lookup": child_table,
    "A feature that sees the target": holds(lambda project: beats(project, "rated", "linear")),
    "A step as a class": holds(lambda project: beats(project, "valued", "linear")),
    "Your own learner": own_learner,
    "Your own objective": holds(lambda p: np.mean(oof(p, "generous") > HOUSES.price[:200]) > 0.65),
    "Your own metric": own_metric,
    "Columns for folds and post steps only": withheld_column,
    "The training side of a fold": training_side,
    "Building on another model": building_on_a_model,
    "After prediction": after_prediction,
    "Several seeds": holds(lambda p: len(p.json("models/oof/steady/manifest.json")["rounds"]) == 9),
    "A deeper stack": deeper_stack,
    "Predictions made elsewhere": made_elsewhere,
    "New rows": holds(lambda p: prices(p, "new.csv") == pytest.approx(prices(p))),
    "Before a long run": holds(lambda project: project.params["models"]["linear"]["frozen"]),
    "In a notebook": notebook,
    "All together": all_together,
}


@pytest.mark.slow
@pytest.mark.parametrize("title", [title for title in RECIPES if "GPU" not in title])
def test_recipe(project, title):
    EFFECTS[title](follow(project, RECIPES[title]))


@pytest.mark.slow
@pytest.mark.parametrize("title", [title for title in RELEASED if "GPU" not in title])
def test_a_recipe_of_the_first_release(project, title, capsys):
    follow(project, RELEASED[title])
    if title == "Before a long run":
        assert "0 of 2 models would train" in capsys.readouterr().out
    else:
        next(EFFECTS[each] for each in EFFECTS if title.startswith(each))(project)


def test_the_gpu_recipe_is_valid(project):
    ((_, text),) = next(blocks for title, blocks in RECIPES.items() if "GPU" in title)
    project.set(**merged(project.params, load_yaml(text))).call("stage", "check")
    assert "cuda" in (project.root / "models/specs/models/on_gpu.yaml").read_text()
