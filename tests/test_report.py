import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import LINEAR, TREES, Project, table

HOSTILE = "</script><img src=http://127.0.0.1:9/x onerror=document.title='run'><b>"


def page_of(project):
    return (project.run(report=True).root / "reports/index.html").read_text("utf-8")


def warnings_in(page):
    return re.findall(r'<p class="warning">(.*?)</p>', page)


def noisy(rows=900):
    whole = table(rows)
    return whole.assign(y=whole.y ^ (np.random.default_rng(1).random(rows) < 0.2))


def test_clean_data_is_not_flagged(tmp_path):
    assert warnings_in(page_of(Project.start(tmp_path, noisy(), test_rows=400))) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("whole", "metric"), [(noisy(), "auc"), (table(900, "regression").drop(columns="x"), "rmse")]
)
def test_a_planted_leak_is_flagged(tmp_path, whole, metric):
    whole = whole.assign(receipt=whole.y + 0.1 * whole.noise)
    (warning,) = warnings_in(page_of(Project.start(tmp_path, whole, metric, test_rows=400)))
    assert re.match("Possible leak: .*receipt", warning)


def test_a_planted_shift_is_flagged(tmp_path):
    project = Project.start(
        tmp_path, noisy(), test_rows=400, test=lambda test: test.assign(noise=test.noise + 1)
    )
    (warning,) = warnings_in(page_of(project))
    assert re.match("Train and test differ.*noise", warning)


def test_the_advice_fits_forward_folds(tmp_path):
    whole = noisy().assign(day=lambda rows: rows.id // 10, noise=lambda rows: rows.id / 100)
    (warning,) = warnings_in(page_of(Project.start(tmp_path, whole, "auc", "--time", "day")))
    assert warning.endswith("they allow for drift.")


def test_a_tiny_test_file_and_importance_by_model(tmp_path):
    project = Project.start(tmp_path, noisy(), test_rows=5).merge(models={"trees": TREES})
    page = page_of(project)
    assert '"label": "trees"' in page
    words = re.sub(r"<script.*?</script>", "", page, flags=re.S)
    assert not re.search(r"\bnan\b", words)
    assert "oofstack bundle" in words


@pytest.mark.slow
def test_the_terminal_marks_new_models_and_the_change(tmp_path, capsys):
    project = Project.start(tmp_path, noisy(), test_rows=400).run(report=True)
    assert "previous run" not in capsys.readouterr().out
    project.merge(models={"twin": LINEAR | {"params": {"alpha": 4}}}).run(report=True)
    output = capsys.readouterr().out
    assert re.search(r"twin .* new\n", output)
    assert re.search(r"Against the previous run: .*(within noise|no change)", output)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "metric", "targets", "title"),
    [
        ("binary", "auc", ["y"], "ROC curve"),
        ("multiclass", "accuracy", ["y"], "Confusion matrix"),
        ("regression", "rmse", ["y", "z"], "Residuals"),
    ],
)
def test_a_browser_draws_it_offline_and_users_text_stays_text(
    tmp_path, kind, metric, targets, title
):
    whole = (
        table(kind=kind).rename(columns={"x": HOSTILE}).replace({"low": HOSTILE, "red": HOSTILE})
    )
    whole = whole.assign(**dict.fromkeys(targets[1:], whole.noise**2))
    project = Project.start(tmp_path, whole, metric, targets=targets)
    page = page_of(project.merge(models={"trees": TREES | {"note": HOSTILE}}))
    # The policy turns any attempt to use the network into a console error.
    policy = "default-src 'unsafe-inline' 'unsafe-eval' data:"
    guard = f'<head><meta http-equiv="Content-Security-Policy" content="{policy}">'
    (tmp_path / "page.html").write_text(page.replace("<head>", guard, 1), "utf-8")

    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    assert browser, "this test needs Chromium on the PATH"
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    flags += " disable-component-update dump-dom enable-logging=stderr virtual-time-budget=5000"
    flags += " no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)

    drawn = re.sub(r"<script.*?</script>", "", done.stdout, flags=re.S)
    assert "CONSOLE" not in done.stderr
    assert drawn.count('js-plotly-plot"') == page.count('<div class="chart">') >= 5
    assert title in drawn
    assert "<img" not in re.sub(r'="[^"]*"', "", drawn)
    assert re.search(r"<text[^>]*>&lt;/script&gt;&lt;img", drawn)
