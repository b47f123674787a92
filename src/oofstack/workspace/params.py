"""Reading params.yaml, and adding a model to it with the user's comments and layout intact."""

import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes
from oofstack.settings.parsing import parse
from oofstack.settings.sections import RunSettings, Settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.plain_yaml import PlainConstructor


def load_yaml(content: bytes | str) -> Any:
    """YAML 1.2, as DVC reads it: `1e-3` is a number and `no` is a word."""
    yaml = YAML(typ="safe")
    yaml.Constructor = PlainConstructor
    try:
        return yaml.load(content if isinstance(content, str) else content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise YAMLError("it is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise YAMLError("it is nested too deeply.") from error


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> Any:
        """Labels such as Yes get quotes, since tools that read YAML 1.1 take them for booleans."""
        style = "'" if data.lower() in ("yes", "no", "on", "off") else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Representer.add_representer(str, _Representer.represent_str)


def dump_yaml(value: Any, one_line: bool = False) -> str:
    yaml = YAML(typ="safe")
    text = io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style = True if one_line else None
    yaml.width = 10**6
    yaml.representer.sort_base_mapping_type_on_output = False
    # Inside a mapping, a lone value gets the quotes that it needs there.
    yaml.dump({"_": value} if one_line else value, text)
    return text.getvalue().strip()[len("{_: ") : -1] if one_line else text.getvalue()


def read_settings(paths: Paths) -> Settings:
    if not paths.params.exists():
        raise UserError(f"there is no params.yaml in {paths.root}. `oofstack init` makes one.")
    try:
        settings: Settings = parse(Settings, load_yaml(paths.params.read_bytes()))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", error)
        raise UserError(
            f"params.yaml{f', line {mark.line + 1}' if mark else ''}: {problem}"
        ) from error
    except UserError as error:
        raise UserError(f"params.yaml: {error}") from error
    return settings


def read_run_settings(paths: Paths) -> RunSettings:
    """No result depends on these, so a stage reads them afresh and DVC does not track them.

    The user may be halfway through an edit, so the rest of the file is not looked at.
    """
    text = paths.params.read_text("utf-8-sig", "replace")
    section = re.search(r"^run\s*:.*?(?=^[^\s#}]|\Z)", text, re.M | re.S)
    try:
        run: RunSettings = parse(
            RunSettings, load_yaml(section[0])["run"] if section else {}, "run"
        )
    except YAMLError:
        return read_settings(paths).run
    return run


def add_model(paths: Paths, name: str, entry: Mapping[str, Any], after: str | None = None) -> None:
    """Insert one line below the model `after`, or below the last. No other byte changes."""
    from oofstack.workspace.turns import take_turn  # Slow to import, and no stage needs it.

    with take_turn(paths.work / "params.lock", "adding to params.yaml"):
        text = paths.params.read_bytes().decode()
        write_bytes(paths.params, _with_model(text, name, entry, after).encode())


def _with_model(text: str, name: str, entry: Mapping[str, Any], after: str | None) -> str:
    before = load_yaml(text)
    line = f"{name}: {dump_yaml(dict(entry), one_line=True)}"
    if name in before["models"]:
        raise UserError(f"params.yaml already has a model named {name!r}.")
    edited = _inserted(text, line, after)
    try:
        intact = load_yaml(edited) == before | {"models": before["models"] | {name: entry}}
    except YAMLError:
        intact = False
    if not intact:
        raise UserError(f"params.yaml has a layout that cannot be added to. Add:\n  {line}")
    return edited


def _inserted(text: str, line: str, after: str | None) -> str:
    models = next(value for key, value in YAML().compose(text).value if key.value == "models")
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
    ending = "\r\n" if "\r\n" in text else "\n"
    lines[last] = lines[last].rstrip("\r\n") + ending + " " * mark.column + line + ending
    return "".join(lines)
