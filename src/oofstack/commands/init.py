"""Make a workspace from a competition's files."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError
from oofstack.data.archives import gather_tables
from oofstack.data.originals import find_originals
from oofstack.data.reading import read_table
from oofstack.features.in_advance import require_country
from oofstack.init.files import locate
from oofstack.init.first_params import finding_lines, first_params, step_lines
from oofstack.init.folds import infer_folds
from oofstack.init.forecast_portfolio import ForecastPortfolio
from oofstack.init.kaggle_metrics import metric_named, require_known
from oofstack.init.portfolio import Effort, Portfolio
from oofstack.init.scaffold import require_no_pipeline, without_strays, write_workspace
from oofstack.init.side_tables import SideTables, find_side_tables
from oofstack.init.task import infer_data
from oofstack.kaggle.client import Kaggle
from oofstack.pipeline.checks import check_folds
from oofstack.problem.metrics import find_metric
from oofstack.problem.timeline import Timeline
from oofstack.settings.sections import DataSettings, FoldSettings, Settings
from oofstack.settings.validation import parse
from oofstack.workspace.paths import Paths

KAGGLE_SECONDS = 60


def run(
    directory: Path,
    data: Path | None,
    kaggle: str | None,
    metric: str | None,
    effort: Effort,
    **given: Any,
) -> None:
    paths = Paths(directory)
    require_no_pipeline(paths)
    paths.use_own_code()
    if metric is not None:
        find_metric(metric)
    if given["country"]:
        require_country(given["country"])
    with tempfile.TemporaryDirectory() as scratch:
        if kaggle and not (data and metric):
            data, kaggles_metric = _from_kaggle(kaggle, data, metric, Path(scratch))
        if data is None or not (metric or kaggle):
            raise UserError("give --data and --metric, or --kaggle.")
        source, tables = without_strays(paths, *gather_tables(data, Path(scratch) / "unpacked"))
        read = cache(lambda name: read_table(source / name))
        if metric is None:
            sample = locate(tables, "sample", given["sample"])
            metric, reason = metric_named(kaggles_metric, read(sample) if sample else None)
            print(f"metric: {metric} # {reason}")
        scorer = find_metric(metric)
        found, dataset = infer_data(tables, scorer, given, read)
        folds = infer_folds(
            dataset, found, Portfolio(dataset, effort, SideTables(dataset.test)).fold_count, given
        )
        fold_settings = parse(FoldSettings, folds.values)
        check_folds(fold_settings)
        settings = Settings(parse(DataSettings, found.values), metric, folds=fold_settings)
        rows = (dataset.train[list(dataset.test)], dataset.test)
        originals = find_originals(
            source, tables, settings, rows, dataset.tasks, dataset.ys, dataset.schema
        )
        others = [name for name in tables if name not in {*settings.data.files, *originals}]
        side = find_side_tables(source, others, dataset, settings)
        if not side.width and set(side.rows) <= {settings.data.id}:
            files = f"{settings.data.train} and {settings.data.test}"
            raise UserError(f"{files} have no column in common to learn from.")
        usable = [name for name in originals if not originals[name]]
        portfolio = Portfolio(dataset, effort, side, usable)
        if timeline := Timeline.of(fold_settings):
            portfolio = ForecastPortfolio(
                dataset, effort, side, timeline=timeline, country=given["country"]
            )
        params = first_params(
            found, folds, metric if "." in metric else scorer.name, portfolio, kaggle
        )
        folder_notes = write_workspace(paths, params, data, source, tables)

    notes = [*dataset.schema.notes, *map(_about_original, originals.items()), *folder_notes]
    notes += [f"{file} is not used: {why}" for file, why in sorted(side.unused.items())]
    print("data:", finding_lines(found), "folds:", finding_lines(folds), sep="\n")
    if side.joins or side.aggregates:
        print("side tables:", step_lines([*side.joins, *side.aggregates], indent=2), sep="\n")
    print(f"models: {', '.join(portfolio.models)}", *(f"note: {note}" for note in notes), sep="\n")
    print(f"\nThese are in {directory / 'params.yaml'}. Next, in {directory}: dvc repro")


def _about_original(found: tuple[str, str | None]) -> str:
    file, objection = found
    use = f"but is not used: {objection}" if objection else "so models use it, under `fit:`"
    return f"{file} has train's columns and target, {use}"


def _from_kaggle(
    slug: str, data: Path | None, metric: str | None, scratch: Path
) -> tuple[Path, str]:
    """Where the data is, and Kaggle's name for the metric."""
    kaggle = Kaggle(slug, KAGGLE_SECONDS)
    details = kaggle.details()
    if metric is None:
        require_known(details.evaluation_metric)
    if data is None:
        if not details.user_has_entered:
            raise UserError(f"you have not entered {slug}. Join it and accept its rules on Kaggle.")
        print(f"Downloading {slug}", flush=True)
        kaggle.download(scratch)
    return data or scratch, details.evaluation_metric
