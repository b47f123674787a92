"""Tuning against the notebook recipe, and what each way of tuning does to the stack.

The recipe runs 30 trials. oofstack gets half their time. Clocks start with the first trial.
"""

import argparse
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import optuna
from measure import keep_result, timed
from score import held_out_error, metric_of

from oofstack import Workspace
from oofstack.ensemble.choice import choose
from oofstack.ensemble.meta import meta_jobs
from oofstack.learners.blenders import Weighted
from oofstack.problem.pair import Pair
from oofstack.search.tuner import Tuner
from oofstack.training.loop import cross_validate
from oofstack.training.recipe import Recipe
from oofstack.workers.pool import in_this_process
from oofstack.workspace.params import dump_yaml, load_yaml, read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import pair_of
from oofstack.workspace.store import Store

TRIALS, SEEDS, KEEP = 30, (1, 2, 3), 3


class Bench:
    """A competition's default workspace on five folds, and the errors of what is added to it."""

    def __init__(self, competition, folder):
        self.competition, self.folder = competition, folder
        timed(
            "oofstack",
            "init",
            folder,
            "--data",
            competition / "raw",
            "--metric",
            metric_of(competition),
        )
        self.params = load_yaml((folder / "params.yaml").read_bytes())
        self.params["folds"]["n"] = 5
        (folder / "params.yaml").write_text(dump_yaml(self.params))
        timed("dvc", "repro", "oof", cwd=folder)
        self.store, self.trained = Store(Paths(folder)), cache(self._train)

    def _train(self, params):
        entry = self.params["models"]["lightgbm"]
        attempt = Workspace(self.folder).try_model(
            entry | {"params": entry["params"] | dict(params)}, "lightgbm"
        )
        return Pair(*(frame.iloc[:, 1:].to_numpy() for frame in (attempt.oof, attempt.test)))

    def pair(self, trial):
        return self.trained(tuple(trial.user_attrs["params"].items()))

    def errors(self, pair):
        """Held out, and cross-validated."""
        (rule,), file = choose(self.store.problem, {"": pair.oof}).rules, self.folder / "scored.csv"
        self.store.submission([rule(pair.test)]).to_csv(file, index=False)
        score = self.store.problem.score(pair.oof)
        cv = 1 - score if self.store.problem.metric.higher_is_better else score
        return {
            "error": held_out_error(self.competition, file),
            "cv_error": round(cv, 6),
        }

    def stack_errors(self, trials):
        pairs = {
            name: Pair.read(self.folder / "models/oof" / name) for name in self.params["models"]
        }
        pairs |= {str(trial.number): self.pair(trial) for trial in trials}
        jobs = meta_jobs(
            Recipe("", Weighted, "", inputs=dict.fromkeys(pairs, 1.0)), self.store.problem, pairs
        )
        return self.errors(pair_of(cross_validate(jobs, in_this_process(jobs, 1))))


def best_within(study, seconds):
    """The best trial among those that had ended so long after the first began."""
    start, sign = study.trials[0].datetime_start, 1 if study.direction.name == "MAXIMIZE" else -1
    done = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    in_time = [
        trial for trial in done if (trial.datetime_complete - start).total_seconds() <= seconds
    ]
    return max(in_time or done[:1], key=lambda trial: sign * trial.value)


def compare(bench, seed, folder):
    def keep(what, seconds, errors):
        key = {"competition": bench.competition.name, "seed": seed, "what": what}
        keep_result("tuning", key, seconds=round(seconds, 1), **errors)

    paths = Paths(shutil.copytree(bench.folder, folder))
    timed(sys.executable, Path(__file__).with_name("notebook_recipe.py"), folder, TRIALS, seed)
    recipe = optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/recipe.db")
    whole = (recipe.trials[-1].datetime_complete - recipe.trials[0].datetime_start).total_seconds()
    keep("untuned", 0, bench.errors(bench.pair(recipe.trials[0])))
    keep("stack, untuned", 0, bench.stack_errors([]))
    for share in (0.25, 0.5, 1):
        keep(
            f"recipe, {share:g} of the time",
            share * whole,
            bench.errors(bench.pair(best_within(recipe, share * whole))),
        )
    for goal in ("model", "stack"):
        timed(
            "oofstack",
            "tune",
            "lightgbm",
            "--timeout",
            whole / 2,
            "--for",
            goal,
            "--seed",
            seed,
            cwd=folder,
        )
        paths.params.write_text(dump_yaml(bench.params))
        tuner = Tuner(paths, read_settings(paths), "lightgbm", goal, seed)
        for share in (0.25, 0.5) if goal == "model" else ():
            best = best_within(tuner.study.optuna, share * whole)
            keep(f"oofstack, {share:g} of the time", share * whole, bench.errors(bench.pair(best)))
        keep(f"stack, --for {goal}", whole / 2, bench.stack_errors(tuner.chosen(None)[0]))
        keep(
            f"stack, --for {goal} --keep {KEEP}",
            whole / 2,
            bench.stack_errors(tuner.chosen(KEEP)[0]),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("competitions", nargs="+", type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    for competition in args.competitions:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(competition, Path(scratch) / "base")
            for seed in SEEDS:
                compare(bench, seed, Path(scratch) / str(seed))
