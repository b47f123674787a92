import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from support import Project, write_files

from oofstack.learners.terms import Tfidf, words


def reviews(rows=500):
    """Each telling word is rare, and only its stem is shared."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=rows)
    filler = [f"w{number}" for number in range(300)]
    texts = [
        " ".join([*random.choice(filler, 8), ["dreadful", "splendid"][label] + f"x{row}"])
        for row, label in enumerate(y)
    ]
    return pd.DataFrame({"id": range(rows), "review": texts, "y": y})


def test_hashed_words_give_the_likenesses_that_scikit_learn_does():
    texts = reviews(60).review
    ours = Tfidf(words, 10_000, 1000).fit(texts)
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auc", "r2"])
def test_the_default_linear_member_reads_characters_and_new_rows(tmp_path, metric):
    whole = reviews()
    whole.loc[[3, 450], "review"] = [None, "温度 \N{SNOWMAN}"]
    project = Project.from_files(write_files(tmp_path / "data", whole), metric)
    project.set(
        models={"words": project.params["models"]["words"]}, features={"base": {"steps": []}}
    ).run()
    assert project.score > 0.9
    project.call("predict", project.root / "data/raw/test.csv", "--out", tmp_path / "new.csv")
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "new.csv").y, project.csv().y.astype(float), 1e-5
    )
