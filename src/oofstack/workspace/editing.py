"""Changing params.yaml for the user, with their comments and layout intact."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths
from oofstack.workspace.turns import take_turn

Params = dict[str, Any]
Changes = Mapping[tuple[str, str], Mapping[str, Any] | None]
"""By section (such as `stack.models`) and name: an entry to write last, or None to remove it."""


def add_model(paths: Paths, name: str, entry: Mapping[str, Any], after: str | None = None) -> None:
    """Insert one line below the model `after`, or below the last."""
    line = _line(name, entry)

    def change(params: Params) -> None:
        if name in params["models"]:
            raise UserError(f"params.yaml already has a model named {name!r}.")
        params["models"] = params["models"] | {name: entry}

    _edit(paths, lambda text: _inserted(text, "models", line, after), change, f"Add:\n  {line}")


def rewrite_entries(paths: Paths, changes: Changes) -> None:
    """All at once, so that no kill leaves a model without its feature set."""

    def edit(text: str) -> str:
        for (section, name), entry in changes.items():
            text = _removed(text, section, name)
            if entry is not None:
                text = _inserted(text, section, _line(name, entry), None)
        return text

    def change(params: Params) -> None:
        for (section, name), entry in changes.items():
            *above, last = section.split(".")
            holder = reduce(getitem, above, params)
            others = {key: value for key, value in holder[last].items() if key != name}
            holder[last] = others if entry is None else others | {name: entry}

    _edit(
        paths,
        edit,
        change,
        "Write `features:`, `models:` and `stack.models:` with an entry to a line.",
    )


def freeze_models(paths: Paths, names: Sequence[str]) -> None:
    def change(params: Params) -> None:
        models = params["models"]
        params["models"] = models | {name: models[name] | {"frozen": True} for name in names}

    _edit(paths, lambda text: _frozen(text, names), change, "Give each model `frozen: true`.")


def _edit(
    paths: Paths, edit: Callable[[str], str], change: Callable[[Params], None], by_hand: str
) -> None:
    """The text is edited, and kept only if it then has that change and no other."""
    with take_turn(paths.work / "params.lock", "editing params.yaml"):
        text = paths.params.read_bytes().decode()
        expected = load_yaml(text)
        try:
            change(expected)
            edited = edit(text)
            intact = load_yaml(edited) == expected
        except (YAMLError, KeyError, TypeError):
            intact = False
        if not intact:
            raise UserError(f"params.yaml has a layout that cannot be edited for you. {by_hand}")
        write_bytes(paths.params, edited.encode())


def _line(name: str, entry: Mapping[str, Any]) -> str:
    return f"{name}: {dump_yaml(dict(entry), one_line=True)}"


def _node(text: str, section: str) -> Any:
    node = YAML().compose(text)
    for part in section.split("."):
        node = {key.value: value for key, value in node.value}[part]
    return node


def _line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _frozen(text: str, names: Sequence[str]) -> str:
    edits = set()  # Entries that are aliases of one another have one place.
    for entry in (value for key, value in _node(text, "models").value if key.value in names):
        if present := [value for key, value in entry.value if key.value == "frozen"]:
            edits.add((present[0].start_mark.index, present[0].end_mark.index, "true"))
        else:
            first = entry.value[0][0].start_mark
            between = ", " if entry.flow_style else _line_ending(text) + " " * first.column
            edits.add((first.index, first.index, f"frozen: true{between}"))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _inserted(text: str, section: str, line: str, after: str | None) -> str:
    entries = _node(text, section)
    lines = text.splitlines(keepends=True)
    if entries.flow_style:
        at = sum(map(len, lines[: entries.start_mark.line])) + entries.start_mark.column + 1
        return f"{text[:at]}{line}, {text[at:]}"
    keys = [key for key, _ in entries.value]
    mark = next((key for key in keys if key.value == after), keys[-1]).start_mark
    last = _last_line(lines, mark)
    ending = _line_ending(text)
    lines[last] = lines[last].rstrip("\r\n") + ending + " " * mark.column + line + ending
    return "".join(lines)


def _removed(text: str, section: str, name: str) -> str:
    entries = _node(text, section)
    for key, value in (pair for pair in entries.value if pair[0].value == name):
        if entries.flow_style:
            return text[: key.start_mark.index] + text[value.end_mark.index :].lstrip(", ")
        lines = text.splitlines(keepends=True)
        del lines[key.start_mark.line : _last_line(lines, key.start_mark) + 1]
        return "".join(lines)
    return text


def _last_line(lines: Sequence[str], mark: Any) -> int:
    """Of the entry whose name begins at this mark."""
    last: int = mark.line
    for number in range(mark.line + 1, len(lines)):
        if re.match(rf" {{{mark.column + 1},}}\S|\s*[}}\]]", lines[number]):
            last = number
        elif lines[number].strip()[:1] not in ("", "#"):
            break
    return last
