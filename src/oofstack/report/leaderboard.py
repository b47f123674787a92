"""The leaderboard as the terminal shows it, with what is new since the previous run."""

from typing import Any

from oofstack.common.files import read_json, write_json
from oofstack.common.formatting import duration, figure, table
from oofstack.problem.noise import Estimate
from oofstack.workspace import scratch
from oofstack.workspace.paths import Paths

Summary = dict[str, Any]


def leaderboard(paths: Paths, most: int | None = 10) -> str:
    summary = read_json(paths.built(paths.stack / "summary.json"))
    previous, timings = _previous_run(paths, summary), scratch.latest_timings(paths)
    known = {row["name"] for row in (previous or summary)["models"]}
    rows, post = [["#", "model", "learner", summary["metric"], "weight", "time", ""]], []
    for rank, row in enumerate(summary["models"], start=1):
        name, weight = row["name"], row["weight"]
        marks = {
            "meta": row["is_meta"],
            "submitted": name == summary["submitted"],
            "new": name not in known,
            "folds not verified": not row["folds_verified"],
        }
        if most is None or rank <= most or marks["submitted"] or marks["new"]:
            share = "" if weight is None else f"{weight:.0%}"
            time = duration(timings[name]["seconds"]) if name in timings else ""
            said = ", ".join(mark for mark, holds in marks.items() if holds)
            rows.append([str(rank), name, row["learner"], figure(row["score"]), share, time, said])
            post += _post_lines(name, row["post"])
    post += _post_lines("stack", summary["post"])
    return "\n".join(["", table(rows), "", *post, *_verdict(summary, previous)])


def _post_lines(name: str, steps: list[dict[str, Any]]) -> list[str]:
    return [
        f"{name}, {s['step']}: {figure(s['before'])} before, {figure(s['after'])} after"
        for s in steps
    ]


def _verdict(summary: Summary, previous: Summary | None) -> list[str]:
    estimate, best = Estimate(**summary["estimate"]), summary["best_single"]
    rules = "; ".join(rule for rule in summary["rules"][:3] if rule != "plain")
    lines = [
        f"CV {summary['metric']} {figure(estimate.value)} +/- {figure(2 * estimate.error)} "
        f"from {summary['submitted']}" + (f" with {rules}" if rules else ""),
        f"Against the best single model, {best['name']}: {describe(Estimate(**summary['gain']))}",
    ]
    if previous and all(previous[key] == summary[key] for key in ("fingerprint", "metric")):
        change = estimate.gain_over(Estimate(**previous["estimate"]), summary["sign"])
        lines.append(f"Against the previous run: {describe(change)}")
    elif previous:
        lines.append("The previous run had other data, folds or metric, and cannot be compared.")
    return lines


def describe(gain: Estimate) -> str:
    if gain.value == 0:
        return "no change"
    verdict = "more than noise" if gain.beyond_noise else "within noise"
    return f"{figure(abs(gain.value))} {'better' if gain.value > 0 else 'worse'}, {verdict}"


def _previous_run(paths: Paths, summary: Summary) -> Summary | None:
    path = paths.work / "runs.json"
    runs = read_json(path) if path.exists() else {"latest": None}
    if repr(runs["latest"]) != repr(summary):  # As text, since NaN equals nothing.
        runs = {"latest": summary, "previous": runs["latest"]}
        write_json(path, runs)
    previous: Summary | None = runs["previous"]
    return previous
