"""Changing params.yaml for the user, with their comments and layout intact."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths
from oofstack.workspace.turns import take_turn

Models = dict[str, Any]


def add_model(paths: Paths, name: str, entry: Mapping[str, Any], after: str | None = None) -> None:
    """Insert one line below the model `after`, or below the last."""
    line = f"{name}: {dump_yaml(dict(entry), one_line=True)}"

    def wanted(models: Models) -> Models:
        if name in models:
            raise UserError(f"params.yaml already has a model named {name!r}.")
        return models | {name: entry}

    _edit(paths, lambda text: _inserted(text, line, after), wanted, f"Add:\n  {line}")


def freeze_models(paths: Paths, names: Sequence[str]) -> None:
    def wanted(models: Models) -> Models:
        return models | {name: models[name] | {"frozen": True} for name in names}

    _edit(paths, lambda text: _frozen(text, names), wanted, "Give each model `frozen: true`.")


def _edit(
    paths: Paths, change: Callable[[str], str], wanted: Callable[[Models], Models], by_hand: str
) -> None:
    """The text is changed, and kept only if it then says what was wanted and nothing else."""
    with take_turn(paths.work / "params.lock", "editing params.yaml"):
        text = paths.params.read_bytes().decode()
        before = load_yaml(text)
        expected = before | {"models": wanted(before["models"])}
        edited = change(text)
        try:
            intact = load_yaml(edited) == expected
        except YAMLError:
            intact = False
        if not intact:
            raise UserError(f"params.yaml has a layout that cannot be edited for you. {by_hand}")
        write_bytes(paths.params, edited.encode())


def _models_node(text: str) -> Any:
    return next(value for key, value in YAML().compose(text).value if key.value == "models")


def _line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _frozen(text: str, names: Sequence[str]) -> str:
    edits = set()  # Entries that are aliases of one another have one place.
    for entry in (value for key, value in _models_node(text).value if key.value in names):
        if present := [value for key, value in entry.value if key.value == "frozen"]:
            edits.add((present[0].start_mark.index, present[0].end_mark.index, "true"))
        else:
            first = entry.value[0][0].start_mark
            between = ", " if entry.flow_style else _line_ending(text) + " " * first.column
            edits.add((first.index, first.index, f"frozen: true{between}"))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _inserted(text: str, line: str, after: str | None) -> str:
    models = _models_node(text)
    lines = text.splitlines(keepends=True)
    if models.flow_style:
        at = sum(map(len, lines[: models.start_mark.line])) + models.start_mark.column + 1
        return f"{text[:at]}{line}, {text[at:]}"
    keys = [key for key, _ in models.value]
    mark = next((key for key in keys if key.value == after), keys[-1]).start_mark
    last = mark.line
    for number in range(mark.line + 1, len(lines)):
        if re.match(rf" {{{mark.column + 1},}}[^\s#]|\s*[}}\]]", lines[number]):
            last = number
        elif lines[number].strip()[:1] not in ("", "#"):
            break
    ending = _line_ending(text)
    lines[last] = lines[last].rstrip("\r\n") + ending + " " * mark.column + line + ending
    return "".join(lines)
