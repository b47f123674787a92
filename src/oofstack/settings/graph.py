"""What each entry of params.yaml is built on."""

from collections.abc import Callable, Iterable

from oofstack.common.errors import UserError, require_choice
from oofstack.settings.sections import Settings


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
