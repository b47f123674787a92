"""`aggregate` beside featuretools, and on long tables: child_tables.py [--peer-python PYTHON]

Both read the same CSV files, and work out the same aggregates with the same cutoff times. Each way
yields once it has read them, and then yields its columns.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import keep_result, timed

NUMBERS = ["price", "weight", "count", "rating", "discount"]
STATISTICS = ["sum", "mean", "min", "max", "std"]
RELATION = {"table": "child.csv", "key": "customer", "time": "time", "before": "now"}


def write_tables(folder, children, rows, cutoffs):
    """Ten columns. A customer has 40 child rows, and one row of ours at one of the cutoffs."""
    import polars as pl

    random = np.random.default_rng(0)
    start = np.datetime64("2024-01-01", "ms")
    customers = children // 40
    now = start + (2400 + 6240 // cutoffs * random.integers(cutoffs, size=rows)).astype("m8[h]")
    pd.DataFrame({"customer": np.arange(rows) % customers, "now": now}).to_csv(
        folder / "main.csv", index=False
    )
    with (folder / "child.csv").open("wb") as file:
        for done in range(0, children, 1_000_000):
            size = min(children - done, 1_000_000)
            columns = {
                "customer": random.integers(customers, size=size),
                "time": start + random.integers(365 * 86_400, size=size).astype("m8[s]"),
                **{name: random.gamma(2, 10, size).round(2) for name in NUMBERS},
                "kind": random.choice([f"kind {n}" for n in range(20)], size),
                "channel": random.choice(["web", "shop", "app"], size),
                "product_id": random.integers(50_000, size=size),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not done, datetime_format="%F %T")


def by_oofstack(folder, **options):
    from oofstack.data.schema import Schema
    from oofstack.features.aggregate import Aggregate
    from oofstack.training.step import Context

    main = pd.read_csv(folder / "main.csv", parse_dates=["now"])
    step = Aggregate(**RELATION, **options)
    step.provided = {"child.csv": step.read(folder / "child.csv", Schema())}
    yield
    step.fit(main, Context(frozenset(), len(main)))
    yield pd.DataFrame(step.transform(main), copy=False)


def listed(folder):
    wanted = [{"stat": stat, "of": name} for stat in STATISTICS for name in NUMBERS]
    return by_oofstack(folder, count=0, aggregates=[*wanted, {"stat": "count"}])


def automatic(folder):
    return by_oofstack(folder, windows=[7, 28, 91])


def by_featuretools(folder):
    import featuretools

    main = pd.read_csv(folder / "main.csv", parse_dates=["now"])
    child = pd.read_csv(
        folder / "child.csv", usecols=["customer", "time", *NUMBERS], parse_dates=["time"]
    )
    yield
    tables = featuretools.EntitySet()
    tables.add_dataframe(child, "child", "row", make_index=True, time_index="time")
    tables.add_dataframe(main[["customer"]].drop_duplicates(), "customers", "customer")
    tables.add_relationship("customers", "customer", "child", "customer")
    made, _ = featuretools.dfs(
        entityset=tables,
        target_dataframe_name="customers",
        agg_primitives=[*STATISTICS, "count"],
        trans_primitives=[],
        cutoff_time=main.set_axis(["instance_id", "time"], axis=1),
        include_cutoff_time=False,
    )
    yield made


def measure(way, folder, case):
    """In a process of its own. Imports do not count."""
    for library in (
        ["featuretools"]
        if way is by_featuretools
        else ["polars", "bs4", "oofstack.features.aggregate"]
    ):
        __import__(library)
    started = time.perf_counter()
    work = way(folder)
    next(work)
    reading = time.perf_counter() - started
    made = next(work)
    seconds = time.perf_counter() - started
    keep_result(
        "child_tables",
        {"way": way.__name__, "case": case},
        reading_s=round(reading, 2),
        step_s=round(seconds - reading, 2),
        peak_gb=round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 2),
        columns=made.shape[1],
        checksum=f"{made.select_dtypes('number').astype(float).sum().sum():.5g}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        sys.exit(measure(globals()[args.one[0]], Path(args.one[1]), args.one[2]))
    side_by_side = [(sys.executable, "listed"), (args.peer_python, "by_featuretools")]
    alone = [(sys.executable, "automatic")]
    for children, rows, cutoffs, ways in [
        (400_000, 10_000, 20, side_by_side),
        (400_000, 10_000, 260, side_by_side),
        (400_000, 10_000, 1040, side_by_side),
        (2_000_000, 20_000, 20, alone),
        (20_000_000, 200_000, 20, alone),
    ]:
        with tempfile.TemporaryDirectory() as scratch:
            write_tables(Path(scratch), children, rows, cutoffs)
            for python, way in ways:
                if python:
                    timed(
                        python,
                        __file__,
                        "--one",
                        way,
                        scratch,
                        f"{children} rows {cutoffs} cutoffs",
                    )
