"""What each entry of params.yaml is built on."""

from collections.abc import Callable, Iterable

from oofstack.common.errors import UserError, require_choice
from oofstack.settings.plugins import Call
from oofstack.settings.sections import Settings

BORROWING_STEPS = ("start_from", "pseudo_label")


def lineage(name: str, parents_of: Callable[[str], Iterable[str]], where: str) -> list[str]:
    """An entry's ancestors, each once and before its children, and then the entry."""
    found: list[str] = []

    def visit(entry: str, path: list[str]) -> None:
        if entry in path:
            raise UserError(f"{where}: {' -> '.join([*path, entry])} goes round in a circle.")
        if entry not in found:
            for parent in parents_of(entry):
                visit(parent, [*path, entry])
            found.append(entry)

    visit(name, [])
    return found


def feature_lineage(settings: Settings, name: str) -> list[str]:
    def parents(child: str) -> list[str]:
        for parent in settings.features[child].parents:
            require_choice(parent, settings.features, "feature set", f"features.{child}.from")
        return settings.features[child].parents

    return lineage(name, parents, "features")


def model_lineage(settings: Settings, name: str) -> list[str]:
    def sources(child: str) -> list[str]:
        calls = [call for call in settings.models[child].fit if call.name in BORROWING_STEPS]
        trained = [model for model, entry in settings.models.items() if not entry.pair]
        for call in calls:
            where = f"models.{child}.fit.{call.name}.model"
            require_choice(call.options.get("model"), trained, "trained model", where)
        return [call.options["model"] for call in calls]

    return lineage(name, sources, "models")


def feature_sets_read(settings: Settings, model: str) -> list[str]:
    entries = (settings.models[name] for name in model_lineage(settings, model))
    return sorted({entry.feature_set for entry in entries if not entry.pair})


def tables_named(calls: Iterable[Call]) -> list[str]:
    """The files in data/raw that these steps read."""
    files: list[str] = []
    for call in calls:
        if isinstance(tables := call.options.get("tables"), dict):
            files += map(str, tables.values())
        if call.name == "append" and "table" in call.options:
            files.append(str(call.options["table"]))
    return files
