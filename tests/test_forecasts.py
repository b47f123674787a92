"""Forecasts: what `init` finds, and that no fold sees past its origin."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Project, refusal, write_files

from oofstack import Workspace
from oofstack.learners.blenders import Greedy
from oofstack.learners.forecasters.smoothing import Smoothing
from oofstack.problem.periods import Frequency
from oofstack.problem.task import Target
from oofstack.problem.timeline import Timeline
from oofstack.training.history import Panel
from oofstack.training.job import Unit, train_unit
from oofstack.training.learner import Fold, Part
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

LAG = """
def last_week(fit, y, rows):
    known = y.groupby([fit.shop, fit.day.dt.day_of_week]).last()
    exact = y.groupby([fit.shop, fit.day]).last()
    return {
        "same weekday": known.reindex(zip(rows.shop, rows.day.dt.day_of_week)).to_numpy(),
        "a week ago": exact.reindex(zip(rows.shop, rows.day - pd.Timedelta(days=7))).to_numpy(),
    }
"""


def panel(periods=120, shops=6, step="D", seed=0, walk=False):
    """Shops of different sizes that grow, with a season of seven. Or random walks."""
    random = np.random.default_rng(seed)
    at = np.arange(periods)[:, None]
    y = (1 + np.arange(shops)) * (50 + at / 3) * (1 + 0.3 * np.sin(at * 2 * np.pi / 7))
    y *= 1 + 0.02 * random.normal(size=y.shape)
    y = 200 + random.normal(size=y.shape).cumsum(axis=0) if walk else y
    days = pd.date_range("2022-01-03", periods=periods, freq=step).repeat(shops)
    rows = {"day": days, "shop": np.tile(np.arange(shops), periods), "y": y.ravel().round(2)}
    return pd.DataFrame(rows).rename_axis("id").reset_index()


def start(tmp_path, whole, test_rows=84, metric="mae", *flags, **changes):
    return Project.from_files(
        write_files(tmp_path / "data", whole, test_rows, **changes), metric, *flags
    )


def quick(project):
    """The defaults, with fewer rounds and folds."""
    models = project.params["models"]
    models["lightgbm"]["params"] |= {"rounds": 40, "learning_rate": 0.2}
    models.pop("network", None)
    models.get("seasonal_lightgbm", {"params": {}})["params"] |= {"rounds": 20}
    return project.set(models=models).merge(folds={"n": min(project.params["folds"]["n"], 2)})


def test_the_defaults_follow_trend_and_season_and_say_how_well(tmp_path):
    whole = panel()
    project = start(tmp_path, whole)
    assert project.params["folds"] == {
        "kind": "forecast",
        "time": "day",
        "series": ["shop"],
        "frequency": "day",
        "seasons": [7],
        "horizon": 14,
        "n": 3,
    }
    quick(project).run(report=True)
    guess, truth = project.csv().y.astype(float), whole.y[-84:].to_numpy()
    error = abs(guess - truth).mean()
    assert error < 0.025 * truth.mean()
    assert 0.6 < project.score / error < 1.5
    assert all(project.score_of(name) < 0.04 * truth.mean() for name in ("smoothing", "lightgbm"))
    project.call("predict", project.root / "data/raw/test.csv", "--out", tmp_path / "new.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "new.csv").y, guess, 1e-6)
    page = (project.root / "reports/index.html").read_text("utf-8")
    assert all(
        part in page
        for part in ("Error by horizon", "Largest: shop 5", "Worst: shop", "Seasonal naive, 7")
    )


def as_parts(form):
    return lambda rows: rows.assign(day=rows.day.dt.strftime(form))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "spell", "expected"),
    [
        ("h", None, {"frequency": "hour", "seasons": [24]}),
        ("15min", None, {"frequency": "15 minutes", "seasons": [96]}),
        ("W-FRI", None, {"frequency": "week", "seasons": [52]}),
        ("ME", None, {"frequency": "month", "seasons": [12]}),
        ("QS", None, {"frequency": "quarter", "seasons": [4]}),
        ("YS", None, {"frequency": "year", "seasons": []}),
        ("D", as_parts("%Y%m%d"), {"frequency": "day", "seasons": [7]}),
        (
            "D",
            lambda r: r.assign(d="d_" + (r.id // 6).astype(str)).drop(columns="day"),
            {"time": "d"},
        ),
        ("W", lambda r: as_parts("%G%V")(r).rename(columns={"day": "yw"}), {"frequency": "week"}),
        ("MS", as_parts("%Y%m"), {"frequency": "month"}),
        (
            "QS",
            lambda r: r.assign(day=r.day.dt.to_period("Q").astype(str)),
            {"frequency": "quarter"},
        ),
        ("D", lambda r: r.assign(day=r.id // 6), {"frequency": "1", "seasons": [7]}),
        (
            "MS",
            lambda r: r.assign(year=r.day.dt.year, month=r.day.dt.month).drop(columns="day"),
            {"time": ["year", "month"], "frequency": "month"},
        ),
    ],
)
def test_time_in_any_form(tmp_path, step, spell, expected):
    whole = panel(step=step)
    project = start(tmp_path, spell(whole) if spell else whole, 30)
    assert (expected | {"kind": "forecast", "horizon": 5}).items() <= project.params[
        "folds"
    ].items()
    project.set(models={"naive": {"learner": "seasonal_naive", "params": {"season": 7}}}).run()
    np.testing.assert_allclose(project.pair("naive")[1].y, whole.y[-72:-42])


def test_a_gap_before_test_is_kept_before_every_fold(tmp_path):
    project = start(
        tmp_path, panel(), 84, test=lambda rows: rows[24:], sample=lambda rows: rows[24:]
    )
    assert (project.params["folds"]["gap"], project.params["folds"]["horizon"]) == (4, 10)
    project.set(models={"naive": {"learner": "seasonal_naive"}}).run()
    for fit, rows in Store(Paths(project.root)).problem.folds.splits:
        assert (rows.min() - fit.max() - 1, len(rows)) == (4 * 6, 10 * 6)


def test_transactions_get_windows_of_tests_length(tmp_path):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01 04:00") + pd.to_timedelta(
        np.sort(random.random(3000)) * 99.5, "D"
    )
    whole = pd.DataFrame(
        {
            "id": range(3000),
            "time": times,
            "shop": random.integers(5, size=3000),
            "y": random.random(3000),
        }
    )
    folds = start(tmp_path, whole, int((times >= "2024-03-31").sum())).params["folds"]
    assert (folds["kind"], folds["frequency"], folds["horizon"]) == ("forward", "day", 10)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    whole = panel(90).sample(frac=0.9, random_state=0).sort_index()
    project = quick(start(tmp_path_factory.mktemp("origin"), whole, sum(whole.id >= 480)))
    project.write("src/competition/lags.py", "import pandas as pd\n" + LAG)
    own = {"from": ["past"], "steps": ["competition.lags.last_week", "target_encode"]}
    stopping = {
        "learner": "lightgbm",
        "features": "own",
        "fit": ["relative"],
        "params": {"rounds": 30},
    }
    project.merge(
        folds={"gap": 2, "horizon": 14}, features={"own": own}, models={"own": stopping}
    ).run()
    paths = Paths(project.root)
    assembly = Assembly(Store(paths), read_settings(paths))
    return {name: assembly.jobs(name)[0] for name in project.params["models"]}


def relabelled(job, since, seed):
    later = job.rows.structure.times >= since
    y = np.where(later, np.random.default_rng(seed).random(len(later)) * 1e4, job.rows.y)
    return replace(job, rows=replace(job.rows, y=y))


@settings(max_examples=2)
@given(fold=st.integers(0, 1), seed=st.integers(0, 100))
def test_labels_after_a_folds_origin_move_no_feature_and_no_prediction(jobs, fold, seed):
    unit = Unit(0, fold, 0)
    for name, job in jobs.items():
        origin = job.rows.structure.times[job.split(unit).fit].max()
        pair = job, relabelled(job, origin + 1, seed)
        pd.testing.assert_frame_equal(*(each.prepare(unit, 1).held_out.x for each in pair))
        before, after = (train_unit([each], unit, 1, None, {}).held_out for each in pair)
        np.testing.assert_array_equal(before, after, name)
        earlier = train_unit([relabelled(job, origin - 6, seed)], unit, 1, None, {}).held_out
        assert not np.array_equal(before, earlier), f"{name} ignores its latest history"


@pytest.mark.parametrize("since", [20, 45])
def test_a_training_rows_features_rest_on_labels_before_its_gap(jobs, since):
    job = jobs["own"]
    before, after = (
        each.prepare(Unit(0, 1, 0), 1).fold for each in (job, relabelled(job, since, 0))
    )
    rows = before.structure.times <= since + 2
    # Which keys get a mean is screened on all the fit rows.
    columns = [name for name in before.fit.x if name in after.fit.x and "target" not in name]
    assert {"lag 1", "same weekday", "level of all series"} <= set(columns)
    pd.testing.assert_frame_equal(before.fit.x.loc[rows, columns], after.fit.x.loc[rows, columns])


def test_a_users_lag_is_as_well_filled_in_training_as_in_validation(jobs):
    _, fold, held_out = jobs["own"].prepare(Unit(0, 1, 0), 1)
    filled = [part.x["a week ago"].notna().mean() for part in (fold.fit, held_out)]
    assert 0.2 < filled[0] == pytest.approx(filled[1], abs=0.1)


def test_a_lookback_is_what_pandas_gives_up_to_the_origin():
    rows = panel(40, 3).sample(frac=0.7, random_state=1)
    timeline = Timeline(["day"], Frequency(1, "day"), ["shop"], horizon=5, gap=1)
    past = Panel(timeline, rows, rows.y.to_numpy()).seen_from(rows)
    assert set(past.lead) == {2, 3, 4, 5, 6}
    for row, lead, mean in zip(rows.itertuples(), past.lead, past.mean(4), strict=True):
        back = (row.day - rows.day).dt.days
        expected = rows.y[(rows.shop == row.shop) & back.between(lead, lead + 3)].mean()
        assert mean == pytest.approx(expected, nan_ok=True)


def test_on_random_walks_the_claimed_error_is_no_better_than_the_last_values(tmp_path):
    project = quick(start(tmp_path, panel(100, 80, walk=True), 800, "rmse"))
    project.merge(models={"last": {"learner": "seasonal_naive", "params": {"season": 1}}}).run()
    assert project.score > 0.98 * project.score_of("last")


def smoothed(y):
    """A week's forecast of one daily series."""
    days = pd.DataFrame({"day": pd.date_range("2022-01-03", periods=len(y) + 7)})
    timeline = Timeline(["day"], Frequency(1, "day"), horizon=7, seasons=[7])
    model = Smoothing()
    model.fit(Fold(Target("y", "regression"), Part(days[:-7], y), timeline=timeline))
    return model.predict(days[-7:])


def test_smoothing_passes_over_a_spike_and_follows_a_lasting_step():
    steady = 100 + np.random.default_rng(0).normal(size=200).cumsum()
    spiked = steady + 80 * (np.arange(200) == 198)
    assert smoothed(spiked) == pytest.approx(steady[-1], abs=6)
    assert smoothed(50.0 * (np.arange(200) >= 175)) == pytest.approx(50, rel=0.1)


def test_smoothing_takes_no_growth_for_a_season():
    assert np.diff(smoothed(np.arange(60.0) - 30)) == pytest.approx(1, abs=0.2)


def test_the_even_share_skips_an_input_that_is_far_behind():
    random = np.random.default_rng(0)
    y = random.normal(size=500)
    errors = {"good": 1, "near": 1.3, "far": 2}
    x = pd.DataFrame({name: y + size * random.normal(size=500) for name, size in errors.items()})
    fold = Fold(Target("y", "regression"), Part(x, y), inputs=dict.fromkeys(x, 1))
    for params, far in (({}, 0), ({"within": 3}, 1 / 3)):
        blend = Greedy(even=1, **params)
        blend.fit(fold)
        assert blend.weights()["far"] == pytest.approx(far)


def awkward(name):
    whole = panel(80)
    is_sparse = np.random.default_rng(0).random(len(whole)) < 0.9
    return {
        "one series": panel(140, 1).drop(columns="shop"),
        "new and ended": whole[
            ~((whole.shop == 0) & (whole.id < 400) | (whole.shop == 1) & (whole.id > 150))
        ],
        "mostly zeros": whole.assign(y=whole.y.mask(is_sparse | (whole.shop == 2), 0)),
        "negative": whole.assign(y=whole.y - 200),
    }[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["one series", "new and ended", "mostly zeros", "negative"])
def test_real_series_do_no_worse_than_a_constant(tmp_path, name):
    whole = awkward(name)
    rows = int((whole.day > whole.day.max() - pd.Timedelta(days=14)).sum())
    project = quick(start(tmp_path, whole, rows, "rmse")).run(report=True)
    assert project.params["folds"]["kind"] == "forecast"
    truth = whole.y[-rows:].to_numpy()
    guess = project.csv().y.astype(float).to_numpy()
    # Nothing shows a new series' size, so its forecast need only be like others' values.
    shops = whole.get("shop", 0 * whole.id)
    is_new = ~shops[-rows:].isin(shops[:-rows]).to_numpy()
    assert is_new.any() == (name == "new and ended")
    assert pd.Series(guess[is_new]).between(whole.y.min(), whole.y.max()).all()
    error = np.sqrt(np.mean((guess - truth)[~is_new] ** 2))
    assert error < truth.std() * (1.1 if name == "mostly zeros" else 0.3)


def test_a_month_may_be_named(tmp_path):
    whole = panel(60, step="MS")
    whole = whole.assign(year=whole.day.dt.year, month=whole.day.dt.strftime("%b"))
    project = start(tmp_path, whole.drop(columns="day"), 24)
    folds = project.params["folds"]
    assert (folds["time"], folds["frequency"], folds["horizon"]) == (["year", "month"], "month", 4)
    assert quick(project).run(report=True).score < 0.3 * whole.y.mean()


def test_numbered_periods_are_not_mistaken_for_numbered_shops(tmp_path):
    whole = panel(40, 12)
    whole["period"] = whole.id // 12
    whole["y"] = (100 + 30 * np.sin(whole.period * np.pi / 6)).round(2)
    whole = whole.assign(item=whole.shop // 4, shop=whole.shop % 4).drop(columns="day")
    folds = start(tmp_path, whole, 12).params["folds"]
    assert (sorted(folds["series"]), folds["seasons"]) == (["item", "shop"], [12])


def test_init_says_that_rows_of_zero_may_be_absent(tmp_path):
    whole = panel(80)
    is_sold = np.random.default_rng(0).random(len(whole)) < 0.6
    project = start(tmp_path, whole[is_sold | (whole.id >= len(whole) - 84)])
    assert "If they mean 0, add them" in (project.root / "params.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "step"), [("week_start", 7), ("day", 7), ("promo_date", 1)])
def test_a_price_that_is_known_ahead_is_that_of_the_rows_own_period(tmp_path, name, step):
    whole = panel(126)
    random = np.random.default_rng(0)
    starts = whole[whole.id // 6 % step == 0]
    prices = starts[["day", "shop"]].assign(price=random.uniform(1, 2, len(starts)).round(2))
    if step == 1:
        prices = prices[(random.random(len(prices)) < 0.3) | (prices.index < 6)]
    prices = prices.assign(visitors=(whole.y + random.normal(0, 20, len(whole)))[:-84].round())
    folder = write_files(tmp_path / "data", whole, 84)
    prices.rename(columns={"day": name}).to_csv(folder / "prices.csv", index=False)
    project = quick(Project.from_files(folder, "mae")).run()
    train = Workspace(project.root).matrices("base")[0]
    expected = pd.merge_asof(whole[:-84], prices, on="day", by="shop").price
    assert train["prices by shop: last of price"].to_numpy() == pytest.approx(expected, rel=1e-6)
    assert train.filter(like="visitors").empty


def test_a_table_that_ends_with_train_is_not_known_ahead(tmp_path):
    whole = panel(126)
    folder = write_files(tmp_path / "data", whole, 6)
    visits = whole[:-6].assign(visitors=(whole.y / 3).round() + whole.id % 9)
    visits = visits[["day", "shop", "visitors"]].rename(columns={"day": "visit_date"})
    visits.to_csv(folder / "visits.csv", index=False)
    steps = Project.from_files(folder, "mae").params["features"]["base"]["steps"]
    assert steps[-1]["aggregate"]["before"] == "day"
    assert "in_advance': True" not in repr(steps)


def test_holidays_come_from_a_column_of_countries(tmp_path):
    whole = panel(200, 2)
    whole["shop"] = whole.shop.map({0: "Japan", 1: "United States"})
    project = start(tmp_path, whole, 28).set(models={"naive": {"learner": "seasonal_naive"}}).run()
    table = pd.read_feather(project.root / "data/features/base/table.arrow").set_index(
        ["shop", "day"]
    )
    assert table.loc[("United States", "2022-07-04"), "nearest holiday"] == "Independence Day"
    assert table.loc[("United States", "2022-07-01"), "days to holiday"] == 3
    assert table.loc[("Japan", "2022-05-07"), "days since holiday"] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frequency": "fortnight"}, "'fortnight' is neither a period"),
        ({"series": "shops"}, "unknown column 'shops'"),
        ({"kind": "forward"}, "would ignore `series:`"),
        ({"kind": "forward", "series": [], "seasons": []}, "needs folds of `kind: forecast`"),
    ],
)
def test_wrong_settings_are_named(tmp_path, change, message):
    assert message in refusal(start(tmp_path, panel()).merge(folds=change).run)


@pytest.mark.slow
def test_tune_and_improve_work_on_a_forecast(tmp_path):
    project = quick(start(tmp_path, panel()))
    project.sh("dvc", "repro")
    for model in ("smoothing", "lightgbm"):
        project.sh("oofstack", "tune", model, "--trials", 4)
    said = project.sh("oofstack", "improve", "--timeout", 50)
    assert " left  " in said
    assert "failed" not in said
    assert project.repro() == set()
