"""Pick and write the two final submissions."""

from oofstack.common.errors import UserError
from oofstack.common.files import digest, write_csv
from oofstack.common.formatting import figure, table
from oofstack.ensemble.choice import likely_decisions
from oofstack.ensemble.finals import Decisions, pick_finals
from oofstack.ensemble.post import fit_post
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.stored_models import stored_code
from oofstack.workspace.submissions import read_summary, submission_of, submitted_from


def run(paths: Paths, private: float) -> None:
    store = Store(paths)
    submitted_from(store)  # It refuses a stack that its pairs have outrun.
    rows = max(round(private * len(store.ids[1])), 1)
    with stored_code(paths, paths.stack):
        finals = pick_finals(store.problem, _candidates(store), rows)
    lines = [["file", "model", f"CV {store.problem.metric.name}", "to upload it"]]
    for number, name in enumerate(finals.picks, start=1):
        file = paths.reports / f"final-{number}.csv"
        write_csv(file, submission_of(store, submitted_from(store, name)))
        upload = f"oofstack submit --model {name}"
        lines.append([paths.relative(file), name, figure(finals.scores[name]), upload])
    first, second = finals.picks
    print(
        table(lines),
        f"\nOn a private leaderboard of {rows:,} rows ({private:.0%} of test; --private sets it):",
        f"  {second} beats {first} {finals.second_wins:.0%} of the time. The better of the two "
        f"gains {figure(finals.gain)} on average.",
        f"  {first} lands within {figure(2 * finals.spread)} of its CV score 95% of the time. "
        "Most of that moves every team alike.",
        f"  Expect a shake-up among scores less than {figure(2 * finals.shuffle)} apart: "
        "your own leading models can change places over that much.",
        sep="\n",
    )
    say_if_out_of_date(paths)


def _candidates(store: Store) -> Decisions:
    """A blend that gives all its weight to one model is no second one."""
    summary = read_summary(store.paths)
    post = Spec.read(store.paths.stack / "spec.yaml").settings.stack.post
    names = [row["name"] for row in summary["models"] if row["name"] not in summary["left_out"]]
    found = {}
    seen = set()
    for name in names:
        pair = store.read_pair(store.folder_of(name))[0]
        pair, _ = fit_post(post, "stack.post", store.problem, pair, lambda: store.rows)
        if (values := digest(pair.test.astype("float32").tobytes())) not in seen:
            seen.add(values)
            found[name] = likely_decisions(store.problem, pair.oof)
    if len(found) < 2:
        raise UserError("there is only one model to pick from. Add another, and run `dvc repro`.")
    return found
