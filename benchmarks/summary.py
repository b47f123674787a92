"""Print results/ as the tables of docs/performance.md, and draw its plot."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from measure import RESULTS

OURS, AUTOGLUON = "oofstack:normal", "autogluon:best_quality_v150:120"
PLOT = RESULTS.parents[1] / "docs/error-against-time.png"


def with_mean(table):
    return pd.concat([table, np.exp(np.log(table).mean()).to_frame("geometric mean").T])


def show(title, table, digits=".4g"):
    print(f"\n{title}\n\n{table.to_markdown(floatfmt=digits)}")


def scores():
    rows = pd.read_csv(RESULTS / "scores.csv")
    error, wall = (
        rows.pivot(index="competition", columns="system", values=v) for v in ("error", "wall_s")
    )
    longer = [system for system in error if system.endswith(":600")]
    peers = [
        system for system in error if not system.startswith("oofstack") and system not in longer
    ]
    best, tuned_on = error[peers].min(axis=1), rows[rows.suite == "benchmark"].competition.unique()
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
    show("The tables that the defaults were tuned on", with_mean(table.loc[tuned_on]), ".5g")
    show("The others", with_mean(table.drop(tuned_on)), ".5g")
    show("Against 600 s", (error[OURS] / error[longer].min(axis=1)).dropna().to_frame("ratio"))
    ratios, wall = error.div(best, axis=0).loc[tuned_on], wall.loc[tuned_on]
    complete = ratios.dropna(axis=1).columns
    means = pd.DataFrame({"error": with_mean(ratios).iloc[-1], "seconds": with_mean(wall).iloc[-1]})
    show("By system", means.loc[complete])
    draw(ratios[complete], wall, means)


def draw(ratios, wall, means):
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for system in ratios:
        dots = axes.scatter(wall[system], ratios[system], s=12, alpha=0.4)
        colour = dots.get_facecolor()[0][:3]
        axes.scatter(*means.loc[system, ["seconds", "error"]], s=110, color=colour, label=system)
    axes.axhline(1, color="grey", linewidth=0.6)
    axes.set(xscale="log", xlabel="seconds", ylabel="held-out error / best peer's")
    axes.set_xticks(ticks := [5, 10, 20, 50, 100], ticks)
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
    tuning()
    timings = pd.read_csv(RESULTS / "interfaces.csv")
    show("Interfaces", timings.pivot_table("wall_s", "what", "input", sort=False), ".1f")
    for name in ("scale", "honesty", "kills"):
        show(name, pd.read_csv(RESULTS / f"{name}.csv", index_col=0))
