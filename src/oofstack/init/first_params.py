"""The params.yaml that `init` writes: every finding with its reason, and the default models."""

from collections.abc import Mapping, Sequence
from typing import Any

from oofstack.init.findings import Findings
from oofstack.init.portfolio import Portfolio
from oofstack.init.side_tables import Explained
from oofstack.workspace.params import dump_yaml


def first_params(
    data: Findings, folds: Findings, metric: str, portfolio: Portfolio, competition: str | None
) -> str:
    hidden = frozenset([data.values["id"], *data.values.get("withhold", ())])
    return f"""\
# yaml-language-server: $schema=models/params.schema.json
# The only source of settings. Edit it, then run `dvc repro`: only what changed trains again.
format: 1

data: # File names are in data/raw.
{finding_lines(data)}

metric: {_inline(metric)}

folds: # `kind: holdout` blends on 30% of the rows in place of stacking.
{finding_lines(folds)}

features: # A step is a built-in, or the import path of your own in src/competition/.
{_feature_sets(portfolio.features(hidden, folds.values))}

models: # Each writes models/oof/NAME/oof.parquet and test.parquet.
{_entries(portfolio.models)}

stack:
  models: # Meta-models, over all the models above unless they list `inputs:`.
{_entries(portfolio.metas("time" in folds.values), indent=4)}
  submit: auto # Or any model's name.

run:
  workers: auto

kaggle:
  competition: {_inline(competition)} # The name in the competition's address, for `make submit`.
"""


def finding_lines(found: Findings) -> str:
    values = {
        key: v[0] if key == "target" and len(v) == 1 else v for key, v in found.values.items()
    }
    return "\n".join(f"  {key}: {_inline(v)} # {found.reasons[key]}" for key, v in values.items())


def step_lines(steps: Sequence[Any], indent: int) -> str:
    lines = (
        f"{_inline(step.step)} # {step.reason}" if isinstance(step, Explained) else _inline(step)
        for step in steps
    )
    return "\n".join(f"{' ' * indent}- {line}" for line in lines)


def _feature_sets(sets: Mapping[str, Any]) -> str:
    """A set whose steps have reasons gets a line for each step."""
    return "\n".join(
        f"  {name}:\n    steps:\n{step_lines(entry['steps'], indent=6)}"
        if any(isinstance(step, Explained) for step in entry["steps"])
        else _entries({name: entry})
        for name, entry in sets.items()
    )


def _entries(entries: Mapping[str, Any], indent: int = 2) -> str:
    return "\n".join(f"{' ' * indent}{name}: {_inline(entry)}" for name, entry in entries.items())


def _inline(value: Any) -> str:
    return dump_yaml(value, one_line=True)
