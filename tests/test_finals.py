import numpy as np
import pytest
from support import LINEAR, TREES, Project, refusal, regression_problem, table

from oofstack.ensemble.finals import pick_finals

ROWS = 600
PRIVATE = 300


def simulated(seed):
    """Three families of four models. Those of a family make nearly the same errors."""
    random = np.random.default_rng(seed)
    y = random.normal(size=ROWS + PRIVATE)
    shared = random.normal(size=len(y))
    guesses = {}
    for family in range(3):
        errors = shared + random.uniform(0.48, 0.52) * random.normal(size=len(y))
        for member in range(4):
            guesses[f"{family}-{member}"] = y + errors + 0.05 * random.normal(size=len(y))
    return y, guesses


def test_the_better_of_the_picks_beats_the_better_of_the_top_two(monkeypatch):
    monkeypatch.setattr("oofstack.ensemble.finals.DRAWS", 100)
    gains = []
    for seed in range(60):
        y, guesses = simulated(seed)
        known = {name: [guess[:ROWS]] for name, guess in guesses.items()}
        finals = pick_finals(regression_problem(y[:ROWS]), known, PRIVATE)
        private = {name: np.sqrt(np.mean((g - y)[ROWS:] ** 2)) for name, g in guesses.items()}
        top_two = sorted(finals.scores, key=finals.scores.get)[:2]
        gains.append(min(map(private.get, top_two)) - min(map(private.get, finals.picks)))
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


@pytest.mark.parametrize(("rows", "private"), [(2000, 100), (2000, 50_000), (30_000, 20_000)])
def test_the_shake_up_is_that_of_two_samples(rows, private):
    errors = np.random.default_rng(0).normal(size=(2, rows))
    finals = pick_finals(
        regression_problem(np.zeros(rows)), {"a": [errors[0]], "b": [errors[1]]}, private
    )
    expected = np.sqrt((1 / rows + 1 / private) / 2)
    assert finals.spread == pytest.approx(expected, rel=0.15)
    assert finals.shuffle == pytest.approx(np.sqrt(2) * expected, rel=0.15)


def test_rows_of_a_group_count_as_one():
    errors = np.random.default_rng(0).normal(size=(2, 200)).repeat(9, axis=1)
    decisions = {"a": [errors[0]], "b": [errors[1]]}
    apart, together = (
        pick_finals(regression_problem(np.zeros(1800), groups), decisions, 1800).spread
        for groups in (None, np.arange(200).repeat(9))
    )
    assert together == pytest.approx(3 * apart, rel=0.2)


@pytest.mark.slow
def test_the_command_writes_both_as_write_would(tmp_path, capsys):
    project = Project.start(tmp_path, table(), "accuracy").merge(models={"trees": TREES}).run()
    capsys.readouterr()
    project.call("finals", "--private", "80%")
    said = capsys.readouterr().out
    picks = [line.split()[1] for line in said.splitlines() if line.startswith("reports/final-")]
    assert len(set(picks)) == 2
    assert "80 rows" in said
    assert "shake-up" in said
    for number, name in enumerate(picks, start=1):
        project.call("write", name)
        written = project.csv(f"reports/submission-{name}.csv")
        assert project.csv(f"reports/final-{number}.csv").equals(written)

    project.set(models={"linear": LINEAR}, stack={"models": {"same": {"learner": "mean"}}}).run()
    assert "only one model" in refusal(project.call, "finals")
