"""What differs between two runs, in a few words each."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ruamel.yaml.error import YAMLError

from oofstack.workspace.params import dump_yaml, load_yaml

NO_EFFECT = ("note", "search", "run", "report", "kaggle")
LISTS_OF_ENTRIES = {("models",): "", ("features",): "features ", ("stack", "models"): "meta "}
LONGEST_VALUE = 20


def changes(
    old: Mapping[str, str], new: Mapping[str, str], content: Callable[[str], bytes]
) -> list[str]:
    """Both have each file's hash. A file that came or went did so with a setting that names it."""
    try:
        said = list(_in_settings(*(load_yaml(content(each["params.yaml"])) for each in (old, new))))
    except (YAMLError, KeyError):
        said = ["params.yaml"]
    edited = [
        name for name in new if name != "params.yaml" and old.get(name, new[name]) != new[name]
    ]
    return [*said, *edited]


def _in_settings(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if old == new:
        return
    if not (isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new)):
        name = ".".join(path[1:] if path[:1] in LISTS_OF_ENTRIES else path)
        values = [
            "unset" if each is None else dump_yaml(each, one_line=True) for each in (old, new)
        ]
        yield name if max(map(len, values)) > LONGEST_VALUE else f"{name} {' to '.join(values)}"
        return
    old, new = old or {}, new or {}
    for key in dict.fromkeys([*new, *old]):
        if path in LISTS_OF_ENTRIES and (key in old) != (key in new):
            yield f"{'added' if key in new else 'removed'} {LISTS_OF_ENTRIES[path]}{key}"
        elif key not in NO_EFFECT or path in LISTS_OF_ENTRIES:
            yield from _in_settings(old.get(key), new.get(key), (*path, str(key)))
