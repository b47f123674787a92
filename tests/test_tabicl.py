"""TabICL through the real library, on a small checkpoint with random weights."""

import numpy as np
import pytest
from support import Project, refusal, table

pytestmark = pytest.mark.slow

SMALL = {"embed_dim": 16, "col_num_blocks": 1, "col_nhead": 2, "col_num_inds": 4}
SMALL |= {"row_num_blocks": 1, "row_nhead": 2, "icl_num_blocks": 1, "icl_nhead": 2}
WEIGHTS = "data/raw/small.ckpt"


def write_checkpoint(file, kind, seed):
    import torch
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(seed)
    config = SMALL | {"max_classes": 0 if kind == "regression" else 10}
    weights = {
        name: each + 0.2 * torch.randn_like(each)
        for name, each in TabICL(**config).state_dict().items()
    }
    torch.save({"config": config, "state_dict": weights}, file)


@pytest.mark.parametrize(("kind", "metric"), [("binary", "auc"), ("regression", "rmse")])
def test_it_predicts_from_the_named_weights_and_follows_a_change_of_them(tmp_path, kind, metric):
    project = Project.start(tmp_path, table(160, kind), metric, test_rows=40).merge(folds={"n": 2})
    project.set(models={"icl": {"learner": "tabicl", "params": {"model_path": WEIGHTS}}})
    assert f"{WEIGHTS} is missing" in refusal(project.call, "stage", "check")
    write_checkpoint(project.root / WEIGHTS, kind, seed=0)
    assert project.repro() == {"icl"}
    first = project.pair("icl")[1].y
    assert first.std() > 0
    project.sh("oofstack", "predict", "data/raw/test.csv", "--model", "icl", "--out", "new.csv")
    assert np.allclose(project.csv("new.csv").y.astype(float), first, rtol=1e-4)
    write_checkpoint(project.root / WEIGHTS, kind, seed=1)
    assert project.repro("oof") == {"icl"}
    assert not np.allclose(project.pair("icl")[1].y, first)


def test_without_weights_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    project = Project.start(tmp_path, table()).set(models={"icl": {"learner": "tabicl"}})
    assert "name it as `model_path`" in project.sh("oofstack", "run", fails=True)
