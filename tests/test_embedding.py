"""With a real sentence model, which is downloaded once."""

import os

import numpy as np
import pandas as pd
import pytest
from support import Project, write_files

from oofstack.features.embedding import USUAL_MODEL

pytestmark = pytest.mark.slow
ANIMALS = """dog cat horse cow sheep goat lion tiger bear wolf fox rabbit mouse deer zebra monkey
camel otter pig donkey"""
FOODS = """bread pasta rice soup salad cheese pizza cake pie stew curry toast butter yoghurt noodles
biscuit jam honey porridge sandwich"""


def download(folder):
    """No noun of test is in train."""
    nouns = zip(ANIMALS.split(), FOODS.split(), strict=True)
    forms = ["I saw the {} there today", "We all like that {} a lot", "Here is a {} for you"]
    rows = [
        (form.format(noun), y) for pair in nouns for form in forms for y, noun in enumerate(pair)
    ]
    whole = pd.DataFrame(rows, columns=["text", "y"]).rename_axis("id").reset_index()
    return whole, write_files(folder, whole, 30)


def only_meaning(project, **options):
    features = {"meaning": {"steps": [{"embed": options}]}}
    return project.set(features=features, models={"meaning": project.params["models"]["meaning"]})


def test_init_uses_it_and_it_knows_words_that_train_lacks(tmp_path):
    whole, folder = download(tmp_path / "data")
    project = only_meaning(Project.from_files(folder, "accuracy"))
    project.sh("dvc", "repro")
    assert np.mean(project.csv().y.astype(int) == whole.y[-30:].to_numpy()) > 0.9

    save = f"import sentence_transformers as s; s.SentenceTransformer({USUAL_MODEL!r})"
    save += ".save('data/external/model')"
    project.sh("python", "-c", save)
    by_name = project.pair("meaning")[1]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    only_meaning(project, folder="data/external/model").sh("dvc", "repro", env=offline)
    pd.testing.assert_frame_equal(project.pair("meaning")[1], by_name)
    project.sh("oofstack", "predict", "data/raw/test.csv", "--out", "new.csv", env=offline)
    assert project.csv("new.csv").equals(project.csv())

    said = only_meaning(project).sh("dvc", "repro", env=offline, fails=True)
    assert "could not be loaded" in said
    assert "give `folder:`" in said


def test_a_bundle_holds_the_weights(tmp_path):
    _, folder = download(tmp_path / "data")
    project = only_meaning(Project.from_files(folder, "accuracy"))
    project.sh("dvc", "repro")
    project.sh("oofstack", "bundle", "--out", "bundle", "--python")
    offline = os.environ | {"HF_HOME": str(tmp_path / "empty")}
    project.sh("python", "bundle/predict.py", folder / "test.csv", "new.csv", env=offline)
    assert project.csv("new.csv").equals(project.csv())
