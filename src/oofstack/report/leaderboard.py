"""The leaderboard as the terminal shows it, with what is new since the previous run."""

from typing import Any

from oofstack.common.files import read_json, write_json
from oofstack.common.formatting import duration, figure, table
from oofstack.problem.noise import Estimate
from oofstack.workspace import scratch
from oofstack.workspace.paths import Paths
from oofstack.workspace.submissions import read_summary

Summary = dict[str, Any]


def leaderboard(paths: Paths, most: int | None = 10) -> str:
    summary = read_summary(paths)
    runs = _runs(paths, summary)
    timings = scratch.latest_timings(paths)
    known = {row["name"] for row in (runs["previous"] or summary)["models"]}
    rows = [["#", "model", "learner", summary["metric"], "weight", "time", ""]]
    post = []
    for rank, row in enumerate(summary["models"], start=1):
        name = row["name"]
        weight = row["weight"]
        marks = {
            "meta": row["is_meta"],
            "submitted": name == summary["submitted"],
            "new": name not in known,
            "folds not verified": not row["folds_verified"],
            "left out": name in summary["left_out"],
        }
        if most is None or rank <= most or marks["submitted"] or marks["new"]:
            share = "" if weight is None else f"{weight:.0%}"
            time = duration(timings[name]["seconds"]) if name in timings else ""
            said = ", ".join(mark for mark, holds in marks.items() if holds)
            rows.append([str(rank), name, row["learner"], figure(row["score"]), share, time, said])
            post += _post_lines(name, row["post"])
    post += _post_lines("stack", summary["post"])
    return "\n".join(["", table(rows), "", *post, *_verdict(summary, runs)])


def _post_lines(name: str, steps: list[dict[str, Any]]) -> list[str]:
    return [
        f"{name}, {s['step']}: {figure(s['before'])} before, {figure(s['after'])} after"
        for s in steps
    ]


def _verdict(summary: Summary, runs: Summary) -> list[str]:
    estimate = Estimate(**summary["estimate"])
    best = summary["best_single"]["name"]
    rules = "; ".join(rule for rule in summary["rules"][:3] if rule != "plain")
    lines = [
        f"CV {summary['metric']} {figure(estimate.value)} +/- {figure(estimate.margin)} (95%) "
        f"from {summary['submitted']}" + (f" with {rules}" if rules else ""),
        f"  The table's scores are {summary['method']}.",
        "  This one repeats the choice of model and rule without each fold's rows"
        + (
            f", and allows {figure(summary['luck'])} for the luck of {summary['tries']} tries."
            if summary["luck"]
            else "."
        ),
        f"{best} is the best single model, and no blend is submitted."
        if best == summary["submitted"]
        else f"Against the best single model, {best}: {describe(Estimate(**summary['gain']))}",
        *(f"{name!r} is left out: {reason}" for name, reason in summary["left_out"].items()),
    ]
    if (previous := runs["previous"]) and _comparable(previous, summary):
        tries = max(runs.get("tries", 1), 1)
        change = estimate.gain_over(Estimate(**previous["estimate"]), summary["sign"], tries)
        lines.append(f"Against the previous run: {describe(change)}")
    elif previous:
        lines.append("The previous run had other data, folds or metric, and cannot be compared.")
    return lines


def _comparable(previous: Summary, summary: Summary) -> bool:
    return all(previous.get(key) == summary[key] for key in ("fingerprint", "metric", "method"))


def describe(gain: Estimate) -> str:
    if gain.value == 0:
        return "no change"
    verdict = "more than noise" if gain.beyond_noise else "within noise"
    if gain.value > 0 and gain.tries > 1:
        verdict += f" for the best of {gain.tries} tries"
    return f"{figure(abs(gain.value))} {'better' if gain.value > 0 else 'worse'}, {verdict}"


def _runs(paths: Paths, summary: Summary) -> Summary:
    """The latest run, the one before, and how many have been tried on these folds."""
    path = paths.work / "runs.json"
    runs: Summary = read_json(path) if path.exists() else {"latest": None}
    if repr(runs["latest"]) != repr(summary):  # As text, since NaN equals nothing.
        goes_on = runs["latest"] and _comparable(runs["latest"], summary)
        tries = runs.get("tries", 0) + 1 if goes_on else 0
        runs = {"latest": summary, "previous": runs["latest"], "tries": tries}
        write_json(path, runs)
    return runs
