"""Every recipe in docs/cookbook.md, run as it is written."""

import contextlib
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import CHECKOUT, LINEAR, TREES, Project

from oofstack.workspace.params import load_yaml

SECTIONS = re.split(r"^## ", (CHECKOUT / "docs/cookbook.md").read_text("utf-8"), flags=re.M)[1:]
RECIPES = {
    text.partition("\n")[0]: re.findall(r"```(\w+)\n(.*?)```", text, re.S) for text in SECTIONS
}


def houses(rows, seed):
    random = np.random.default_rng(seed)
    area, visits = random.uniform(40, 200, rows).round(1), random.integers(1, 6, rows)
    return pd.DataFrame(
        {
            "id": range(rows),
            "area": area,
            "district": random.choice(list("abcde"), rows),
            "street": [f"street {number}" for number in random.integers(60, size=rows)],
            "price": (2 * area + 10 * visits + random.normal(0, 5, rows)).round(),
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
    houses(150, 1)[0].drop(columns="id").to_csv(raw / "original.csv", index=False)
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


@pytest.mark.parametrize("title", [title for title in RECIPES if "GPU" not in title])
def test_recipe(project, title):
    assert RECIPES[title]
    later = []
    for language, text in RECIPES[title]:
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
    if any(language == "python" for language, _ in later):
        project.run()
    assert max(project.json("reports/metrics.json")["models"].values()) < 45  # A constant: 95.
    assert len(project.csv()) == 100


def test_the_gpu_recipe_is_valid(project):
    ((_, text),) = next(blocks for title, blocks in RECIPES.items() if "GPU" in title)
    project.set(**merged(project.params, load_yaml(text))).call("stage", "check")
    assert "cuda" in (project.root / "models/specs/models/on_gpu.yaml").read_text()
