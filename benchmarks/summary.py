"""Print results/ as the tables of docs/performance.md, and draw its plot."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from measure import RESULTS

OURS, AUTOGLUON = "oofstack:normal", "autogluon:best_quality_v150:120"
IMPROVED = "oofstack:normal:300"
HOUR = "autogluon:best_quality_v150:3600"
PEERS = [AUTOGLUON, "autogluon:medium_quality:120", "sklearn-stack"]
WINNERS = {"abalone": 0.14514, "loans": 1 - 0.97059, "otto": 0.3962}
"""The cross-validated errors that the winners reported."""
PLOT = RESULTS.parents[1] / "docs/error-against-time.png"


def with_mean(table):
    return pd.concat([table, np.exp(np.log(table).mean()).to_frame("geometric mean").T])


def show(title, table, digits=".4g"):
    print(f"\n{title}\n\n{table.to_markdown(floatfmt=digits)}")


def scores():
    rows = pd.read_csv(RESULTS / "scores.csv")
    error, wall, claimed = (
        rows.pivot(index="competition", columns="system", values=column)
        for column in ("error", "wall_s", "cv_error")
    )
    suites = rows.groupby("suite").competition.unique()
    best = error[PEERS].min(axis=1)
    table = pd.DataFrame(
        {
            "error": error[OURS],
            "best peer": best,
            "ratio": error[OURS] / best,
            "seconds": wall[OURS],
            "AutoGluon's": wall[AUTOGLUON],
            "time ratio": wall[OURS] / wall[AUTOGLUON],
        }
    )
    for suite in ("benchmark", "unseen"):
        show(suite, with_mean(table.loc[suites[suite]]), ".5g")
    winners = pd.DataFrame({"CV error": claimed[OURS], "seconds": wall[OURS]}).loc[list(WINNERS)]
    show(
        "winners", with_mean(winners.assign(ratio=winners["CV error"] / pd.Series(WINNERS))), ".5g"
    )
    ten = rows[rows.system.str.contains("10folds")].set_index(["competition", "system"])
    ten["ratio"] = ten.cv_error.div(pd.Series(WINNERS), level="competition")
    show("winners, with ten folds", ten[["cv_error", "ratio", "wall_s"]], ".5g")
    gains = {
        "held out": error[IMPROVED] / error[OURS],
        "reported": claimed[IMPROVED] / claimed[OURS],
        "seconds": wall[IMPROVED] - wall[OURS],
    }
    improved = pd.DataFrame(gains).dropna()
    show("improve", with_mean(improved), ".5g")
    systems = [OURS, IMPROVED, HOUR]
    hour = error[systems].join(wall[systems].add_suffix(", seconds")).dropna()
    show("AutoGluon's hour", hour.assign(ratio=error[IMPROVED] / error[HOUR]), ".5g")
    systems = [OURS, IMPROVED, AUTOGLUON, "sklearn-stack"]
    draw(error.div(best, axis=0).loc[improved.index, systems], wall.loc[improved.index])


def draw(ratios, wall):
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for system in ratios:
        dots = axes.scatter(wall[system], ratios[system], s=12, alpha=0.4)
        middle = (with_mean(each[[system]]).iloc[-1] for each in (wall, ratios))
        axes.scatter(*middle, s=110, color=dots.get_facecolor()[0][:3], label=system)
    axes.axhline(1, color="grey", linewidth=0.6)
    axes.set(xscale="log", xlabel="seconds", ylabel="held-out error / best peer's")
    axes.set_xticks(ticks := [10, 20, 50, 100, 300], ticks)
    axes.set_title("Small dots are tables, large ones their geometric mean", fontsize=10)
    axes.legend(fontsize=8, markerscale=0.6)
    figure.savefig(PLOT, dpi=100)


def tuning():
    rows = pd.read_csv(RESULTS / "tuning.csv").set_index(["competition", "seed", "what"])
    for column in ("error", "cv_error"):
        errors = np.log(rows[column].unstack())
        is_stack = errors.columns.str.startswith("stack")
        for part, against in ((~is_stack, "recipe, 1 of the time"), (is_stack, "stack, untuned")):
            ratios = errors.loc[:, part].sub(errors[against], axis=0)
            table = np.exp(ratios.groupby("competition").mean().T)
            table = table.assign(mean=np.exp(ratios.mean()), standard_error=ratios.sem())
            show(f"Tuning: {column} against {against}", table, ".4f")


if __name__ == "__main__":
    scores()
    if (RESULTS / "tuning.csv").exists():
        tuning()
    timings = pd.read_csv(RESULTS / "interfaces.csv")
    show("Interfaces", timings.pivot_table("wall_s", "what", "input", sort=False), ".1f")
    rows = pd.read_csv(RESULTS / "scores.csv").set_index(["suite", "competition", "system"])
    others = [
        "tables",
        "related",
        "unseen-related",
        "text",
        "forecasting",
        "panels",
        "unseen-panels",
    ]
    show("Side tables, text and forecasts", rows.loc[others].reset_index())
    for name in ("child_tables", "panels", "busy", "scale", "honesty", "kills"):
        if (file := RESULTS / f"{name}.csv").exists():
            show(name, pd.read_csv(file, index_col=0))
