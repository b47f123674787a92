"""From a download of several tables to a submission, with nothing but the metric named."""

import numpy as np
import pandas as pd
import pytest
from support import TREES, Project, refusal, write_files

START = pd.Timestamp("2024-01-01")


def shop(folder, rows=400):
    """A customer's target follows their orders' items, and their town's region."""
    random = np.random.default_rng(0)
    regions = pd.DataFrame({"region_id": range(4), "wealth": [0, 3, 1, 2]})
    towns = pd.DataFrame({"id": range(12), "region_id": np.arange(12) % 4})
    orders = pd.DataFrame(
        {"order_no": 1000 + np.arange(3 * rows), "client": np.arange(3 * rows) % rows}
    )
    orders["client"] = "C" + orders.client.astype(str)
    items = pd.DataFrame(
        {"order_no": orders.order_no.repeat(2), "price": random.gamma(2, size=6 * rows).round(2)}
    )
    whole = pd.DataFrame({"id": orders.client[:rows], "town_id": random.integers(12, size=rows)})
    spent = items.merge(orders).groupby("client").price.sum()
    whole["y"] = whole.id.map(spent) + 3 * regions.wealth[whole.town_id % 4].to_numpy()
    write_files(folder, whole)
    return whole, {"regions": regions, "towns": towns, "orders": orders, "items": items}


def project_of(folder, tables, metric="r2", *flags):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    project = Project.from_files(folder, metric, *flags)
    return project.set(
        models={"trees": TREES}, features={"base": project.params["features"]["base"]}
    )


def relations(project):
    steps = (step for step in project.params["features"]["base"]["steps"] if isinstance(step, dict))
    return {
        options["table"]: (kind, options)
        for step in steps
        for kind, options in step.items()
        if "table" in options and isinstance(options["table"], str)
    }


def test_lookups_children_and_second_hops_are_found_and_used(tmp_path, capsys):
    _, tables = shop(tmp_path / "data")
    tables |= {
        "empty": tables["items"][:0],
        "glossary": pd.DataFrame({"term": ["a"], "means": ["b"]}),
    }
    project = project_of(tmp_path / "data", tables)
    assert {
        name: (kind, options["key"]) for name, (kind, options) in relations(project).items()
    } == {
        "towns.csv": ("join", {"town_id": "id"}),
        "regions.csv": ("join", {"towns.region_id": "region_id"}),
        "orders.csv": ("aggregate", {"id": "client"}),
        "items.csv": ("aggregate", {"id": "orders.client"}),
    }
    said = capsys.readouterr().out
    assert "empty.csv is not used: empty.csv has no rows" in said
    assert "glossary.csv is not used: none of its columns holds a key" in said
    assert project.run(report=True).score > 0.85
    page = (project.root / "reports/index.html").read_text("utf-8")
    assert "items by id: sum of price" in page
    assert "<td>towns.csv<td>town_id<td>100.0%<td>100.0%" in page


@pytest.mark.slow
def test_predict_takes_newer_tables_and_a_changed_table_retrains_only_its_models(tmp_path):
    _, tables = shop(tmp_path / "data")
    project = project_of(tmp_path / "data", tables)
    project.merge(
        features={"bare": {"steps": []}}, models={"bare": TREES | {"features": "bare"}}
    ).run()
    test, out = project.root / "data/raw/test.csv", tmp_path / "new.csv"
    project.call("predict", test, "--out", out)
    same = pd.read_csv(out).y
    np.testing.assert_allclose(same, project.csv().y.astype(float), 1e-6)
    (tmp_path / "newer").mkdir()
    assert "none of the side tables" in refusal(
        project.call, "predict", test, "--out", out, "--tables", tmp_path / "newer"
    )
    dearer = tables["items"].assign(price=tables["items"].price + 1)
    dearer.to_parquet(tmp_path / "newer/items.parquet")
    project.call("predict", test, "--out", out, "--tables", tmp_path / "newer")
    assert (pd.read_csv(out).y - same).mean() > 3

    plans = [project.root / f"models/plans/{name}.yaml" for name in ("trees", "bare")]
    before = [plan.read_text() for plan in plans]
    dearer.to_csv(project.root / "data/raw/items.csv", index=False)
    project.run()
    assert [plan.read_text() == text for plan, text in zip(plans, before, strict=True)] == [
        False,
        True,
    ]


def noise(rows=600):
    random = np.random.default_rng(1)
    days = START + pd.to_timedelta(np.sort(random.integers(300, size=rows)), "D")
    people = random.integers(40, size=rows)
    columns = {
        "id": 5000 + np.arange(rows),
        "day": days,
        "person_id": people,
        "x": random.random(rows),
    }
    return pd.DataFrame(columns | {"y": random.integers(2, size=rows)}).drop_duplicates(
        ["day", "person_id"]
    )


def events(whole):
    """Everyone has two visits. Only train's positive rows have a cancellation too."""
    cancelled = whole[:-100].query("y == 1")[["id"]].assign(kind="cancel")
    return pd.concat([whole[["id"]].assign(kind="visit")] * 2 + [cancelled])


def by_week(whole):
    """Each person's total for a week, stamped with its Monday."""
    monday = whole.day.dt.to_period("W").dt.start_time.rename("week")
    return whole.groupby(["person_id", monday]).y.sum().rename("total").reset_index()


TRAPS = {
    "a kind of row": events,
    "weeks": by_week,
    "months": lambda whole: (
        whole.groupby(
            ["person_id", whole.day.dt.year.rename("year"), whole.day.dt.month.rename("month")]
        )
        .y.mean()
        .rename("rate")
        .reset_index()
    ),
    "each key's mean": lambda whole: (
        whole[:-100].groupby("person_id").y.mean().round(2).rename("rate").reset_index()
    ),
    "train's labels": lambda whole: whole[:-100][["id", "y"]].rename(columns={"y": "outcome"}),
    "everyone's labels": lambda whole: whole[["id"]].assign(
        outcome=whole.y.map({0: "no", 1: "yes"})
    ),
    "blank for test": lambda whole: whole[["id"]].assign(hint=whole.y[:-100] + whole.x),
    "zero for test": lambda whole: whole[["id"]].assign(
        hint=(whole.y + whole.x).where(whole.index < whole.index[-100], 0)
    ),
    "the positive rows": lambda whole: whole[:-100].query("y == 1")[["id", "x"]],
    "past results": lambda whole: whole[:-100][["day", "person_id"]].assign(
        result=whole.y, other=whole.x
    ),
    "what came after": lambda whole: (
        pd.concat([whole.query("y == 1")] * 2)[["person_id", "day"]]
        .assign(day=lambda rows: rows.day + pd.Timedelta(hours=5))
        .rename(columns={"day": "complained"})
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("trap", TRAPS)
def test_a_table_that_gives_the_labels_away_does_not_raise_the_score(tmp_path, trap):
    whole = noise()
    write_files(tmp_path / "data", whole)
    assert project_of(tmp_path / "data", {"extra": TRAPS[trap](whole)}, "auc").run().score < 0.6


def test_past_labels_count_and_are_as_stale_as_in_test(tmp_path):
    whole = noise(2000)
    whole["y"] = whole.person_id % 2
    write_files(tmp_path / "data", whole, 300)
    results = whole[:-300][["day", "person_id", "y"]]
    kind, options = relations(project_of(tmp_path / "data", {"results": results}, "auc"))[
        "results.csv"
    ]
    assert (kind, options["key"], options["before"]) == ("aggregate", "person_id", "day")
    assert options["until"] == str((results.day.max() + pd.Timedelta(days=1)).date())
    assert options["every"] == (whole.day.max() - results.day.max()).days - 1


def test_roles_keys_of_two_columns_and_a_table_in_two_files(tmp_path):
    random = np.random.default_rng(0)
    ports = pd.DataFrame({"code": list("ABCDEFGHIJ"), "height": random.random(10)})
    whole = pd.DataFrame(
        {
            "id": range(300),
            "origin": random.choice(ports.code, 300),
            "goal": random.choice(ports.code, 300),
        }
    )
    whole = whole.assign(store=whole.id % 5, dept=whole.id % 7, y=random.random(300))
    shelves = whole[["dept", "store"]].drop_duplicates().assign(size=random.random(35))
    extra = whole[["id"]].assign(device=random.choice(["x", "y"], 300))
    tables = {
        "ports": ports,
        "shelves": shelves,
        "train_extra": extra[:200],
        "test_extra": extra[200:],
    }
    project = project_of(write_files(tmp_path / "data", whole), tables).run()
    columns = pd.read_feather(project.root / "data/features/base/table.arrow")
    assert list(columns["goal.height"]) == pytest.approx(
        list(whole.goal.map(ports.set_index("code").height))
    )
    assert {"origin.height", "shelves.size"} <= set(columns)
    assert list(columns["train_extra.device"]) == list(extra.device)


def test_tables_that_refer_to_each_other_are_each_joined_once(tmp_path):
    whole = noise().drop(columns="day")
    people = pd.DataFrame({"person_id": range(40), "firm_id": np.arange(40) % 10})
    firms = pd.DataFrame({"firm_id": range(10), "person_id": range(10), "size": range(10)})
    project = project_of(
        write_files(tmp_path / "data", whole), {"people": people, "firms": firms}, "auc"
    )
    assert relations(project)["firms.csv"][1]["key"] == {"people.firm_id": "firm_id"}
    assert len(project.run().csv()) == 100


def test_a_table_step_below_a_step_of_the_folds_still_runs_once(tmp_path):
    _, tables = shop(tmp_path / "data")
    project = project_of(tmp_path / "data", tables)
    join = {"join": {"table": "towns.csv", "key": {"town_id": "id"}}}
    project.set(features={"base": {"steps": ["target_encode", join]}}).run()
    assert "towns.region_id" in pd.read_feather(project.root / "data/features/base/table.arrow")


def test_train_may_hold_nothing_but_ids_and_labels(tmp_path):
    whole = noise()
    folder = write_files(tmp_path / "data", whole[["id"]].assign(y=whole.x > 0.5))
    assert "no column in common" in refusal(Project.from_files, folder, "auc")
    assert project_of(folder, {"facts": whole[["id", "x"]]}, "auc").run(report=True).score > 0.95


def test_conditions_that_many_rows_share_are_looked_up_at_their_own_time(tmp_path):
    random = np.random.default_rng(0)
    hours = pd.date_range("2024-01-01", periods=480, freq="h")
    weather = pd.MultiIndex.from_product([hours, ["east", "west"]], names=["hour", "port"])
    weather = weather.to_frame(index=False).assign(wind=random.random(960))
    whole = weather[weather.hour.dt.hour.between(8, 16)].loc[lambda rows: rows.index.repeat(2)]
    whole = whole.assign(id=range(len(whole)), y=random.normal(10 * whole.pop("wind"), 1.5))
    project = project_of(write_files(tmp_path / "data", whole), {"weather": weather})
    assert relations(project)["weather.csv"][0] == "join"
    assert project.run().score > 0.6
