"""The JSON schema from which editors complete params.yaml."""

import json
from functools import cache
from typing import Any

from oofstack.common.files import write_bytes
from oofstack.ensemble.post_steps import POST_STEPS
from oofstack.features import STEPS
from oofstack.fit_steps import FIT_STEPS
from oofstack.learners import LEARNERS
from oofstack.problem.metrics import METRICS
from oofstack.settings.family import Family
from oofstack.settings.plugins import load
from oofstack.settings.sections import Settings
from oofstack.settings.validation import adapter, options_model
from oofstack.workspace.paths import Paths

IMPORT_PATH = r"\."


def write_editor_schema(paths: Paths) -> None:
    write_bytes(paths.editor_schema, json.dumps(editor_schema(), indent=1).encode())


@cache
def editor_schema() -> dict[str, Any]:
    schema: dict[str, Any] = adapter(Settings).json_schema()
    sections = {name: each["properties"] for name, each in schema["$defs"].items()}
    sections["Settings"] = schema["properties"]
    sections["Settings"]["metric"] = {"anyOf": [{"enum": list(METRICS)}, {"type": "string"}]}
    sections["FeatureSet"]["steps"] = _steps(STEPS, "auto")
    sections["Model"]["fit"] = _steps(FIT_STEPS)
    for name in ("Model", "MetaModel", "StackSettings"):
        sections[name]["post"] = _steps(POST_STEPS)
    for name in ("Model", "MetaModel"):
        sections[name]["learner"] = _name(list(LEARNERS))
    return schema


def _name(built_in: list[str]) -> dict[str, Any]:
    return {"anyOf": [{"enum": built_in}, {"type": "string", "pattern": IMPORT_PATH}]}


def _steps(family: Family[Any], *other_names: str) -> dict[str, Any]:
    options = {
        name: options_model(load(path, name)).model_json_schema()
        | {"type": ["object", "null"], "additionalProperties": False}
        for name, path in family.built_in.items()
    }
    with_options = {
        "type": "object",
        "properties": options,
        "patternProperties": {IMPORT_PATH: {}},
        "additionalProperties": False,
        "maxProperties": 1,
    }
    step = {"anyOf": [_name([*options, *other_names]), with_options]}
    return {"anyOf": [{"type": ["array", "null"], "items": step}, step]}
