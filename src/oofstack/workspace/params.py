"""Reading params.yaml, and YAML as DVC reads it."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from oofstack.common.errors import UserError
from oofstack.settings.sections import RunSettings, Settings
from oofstack.settings.validation import parse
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
        given = load_yaml(section[0])["run"] if section else None
    except YAMLError:
        return read_settings(paths).run
    if given in (None, {"workers": "auto"}):  # As `init` writes it, and pydantic is slow to import.
        return RunSettings()
    run: RunSettings = parse(RunSettings, given, "run")
    return run
