# The pipeline. It needs no edits: settings, feature sets and models are in params.yaml.
# `check` and `plan` write a small spec for each later stage, which runs again only if its own changes.
# A stage in a `foreach` takes its name from DVC_STAGE, so no shell has to quote it.
# Outputs that hold the competition's rows are not cached, so `dvc push` and `dvc pull` pass them by.
stages:
  check:
    cmd: oofstack stage check
    deps: [src, data/raw, data/external]
    params:
      - params.yaml:
    outs:
      - models/specs: {persist: true} # Never from the run cache, which cannot see an upgrade.

  prepare:
    cmd: oofstack stage prepare
    deps: [models/specs/data.yaml]
    outs:
      - data/prepared: {cache: false, push: false}

  folds:
    cmd: oofstack stage folds
    deps: [models/specs/folds.yaml, data/prepared]
    outs:
      - data/folds: {cache: false, push: false}

  features:
    foreach: ${features}
    do:
      cmd: oofstack stage features
      deps: ["models/specs/features/${key}.yaml", data/prepared]
      outs:
        - "data/features/${key}": {cache: false, push: false}

  plan:
    cmd: oofstack stage plan
    deps: [models/specs/models, data/folds, data/features]
    outs: [models/plans]

  oof:
    foreach: ${models}
    do:
      cmd: oofstack stage oof
      deps: ["models/plans/${key}.yaml"]
      outs: ["models/oof/${key}"]

  stack:
    cmd: oofstack stage stack
    deps: [models/specs/stack.yaml, models/oof]
    outs: [models/stack]
    metrics:
      - reports/metrics.json: {cache: false}
    plots:
      - reports/scores.csv: {cache: false, template: bar_horizontal, x: score, y: model}

  submission:
    cmd: oofstack stage submission
    deps: [models/stack, data/prepared]
    outs: [reports/submission.csv]

  report:
    cmd: oofstack stage report
    deps: [models/specs/report.yaml, models/stack, reports/history]
    outs:
      - reports/index.html: {cache: false, push: false}
