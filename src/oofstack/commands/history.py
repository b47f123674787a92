"""List every run, or go back to one."""

import shutil
import sys
import textwrap

from oofstack.common.formatting import figure, table
from oofstack.history.standings import Standing, standings
from oofstack.workspace.paths import Paths

HEADER = ["run", "time", "CV", "gain", "public", "what changed"]
LEGEND = """
> marks the present run. A gain is over the run before: + is better, * is more than noise.
To go back to one: oofstack history --restore RUN"""


def run(paths: Paths, restore: int | None) -> None:
    if restore:
        _restore(paths, restore)
    elif rows := [_row(each) for each in standings(paths)]:
        print(table(_fitted([HEADER, *rows])), LEGEND, sep="\n")
    else:
        print("No run has been recorded yet. `make run` makes the first.")


def _restore(paths: Paths, number: int) -> None:
    from oofstack.pipeline.going_back import go_back  # A listing needs none of the pipeline.
    from oofstack.pipeline.pending import say_if_out_of_date

    score = go_back(paths, number).score
    if score:
        cv = f"CV {score['metric']} {figure(score['estimate']['value'])}"
        print(f"Back at run {number}: {cv} from {score['submitted']}. Nothing was trained.")
        say_if_out_of_date(paths)
    else:
        print(f"The edits of number {number} are back. `make run` runs them.")


def _row(each: Standing) -> list[str]:
    gain = figure(each.gain.value, signed=True) + "*" * each.gain.beyond_noise if each.gain else ""
    return [
        f"{'>' if each.is_current else ' '} {each.run.number}",
        each.run.time[5:16].replace("T", " "),
        "not run" if each.cv is None else figure(each.cv),
        gain,
        each.public,
        each.what_changed,
    ]


def _fitted(rows: list[list[str]]) -> list[list[str]]:
    """On a terminal, the last column goes on in further rows."""
    if not sys.stdout.isatty():
        return rows
    taken = table([[*row[:-1], "|"] for row in rows]).index("|")
    width = max(shutil.get_terminal_size().columns - taken, 20)
    return [
        [*(cell * (number == 0) for cell in row[:-1]), part]
        for row in rows
        for number, part in enumerate(textwrap.wrap(row[-1], width, max_lines=3))
    ]
