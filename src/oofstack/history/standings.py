"""Each run beside the one that it followed, and beside its public score."""

from collections import Counter
from dataclasses import dataclass

from oofstack.common.files import file_digest
from oofstack.history.runs import Run, RunLog
from oofstack.kaggle.log import SubmissionLog
from oofstack.problem.noise import Estimate
from oofstack.workspace.paths import Paths

MOST_CHANGES = 6


@dataclass(frozen=True)
class Standing:
    run: Run
    is_current: bool
    cv: float | None
    gain: Estimate | None
    """Over the run before it, paired. None where their data, folds or metric differ."""
    public: str

    @property
    def what_changed(self) -> str:
        run = self.run
        since = f"from run {run.after}: " if run.after not in (None, run.number - 1) else ""
        more = f" and {len(run.changes) - MOST_CHANGES} more" * (len(run.changes) > MOST_CHANGES)
        return since + ", ".join(run.changes[:MOST_CHANGES]) + more


def standings(paths: Paths) -> list[Standing]:
    history = RunLog(paths)
    runs = {run.number: run for run in history.runs()}
    current = history.current()
    public = _public_scores(paths)
    tries: Counter[object] = Counter()
    found = []
    for run in runs.values():
        estimate = Estimate(**run.score["estimate"]) if run.score else None
        before = runs.get(run.after or 0)
        gain = None
        if estimate and before and _terms(before) == _terms(run):
            tries[_terms(run)] += 1
            earlier = Estimate(**before.score["estimate"])
            gain = estimate.gain_over(earlier, run.score["sign"], tries[_terms(run)])
        sent = public.get(run.result or "", {})
        scores = [
            score if model == run.score["submitted"] else f"{score} ({model})"
            for model, score in sent.items()
        ]
        cv = estimate.value if estimate else None
        found.append(Standing(run, run == current, cv, gain, ", ".join(scores)))
    return found


def _terms(run: Run) -> tuple[object, ...]:
    return tuple(run.score.get(key) for key in ("fingerprint", "metric", "method"))


def _public_scores(paths: Paths) -> dict[str, dict[str, str]]:
    """By a run's result, and then by the model that was sent."""
    log = SubmissionLog(paths.submissions)
    scores: dict[str, dict[str, str]] = {}
    for entry in log.entries():
        summary = log.folder_of(entry) / "used-summary.json"
        if entry.ref and summary.exists():
            sent = scores.setdefault(file_digest(summary), {})
            sent[entry.model] = entry.public_score or entry.status
    return scores
