"""A spec: all that one stage's result depends on, in one small file that DVC watches."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import file_digest
from oofstack.settings.plain import from_plain, plain
from oofstack.settings.sections import Settings
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths


@dataclass(frozen=True)
class Spec:
    settings: Settings
    """params.yaml, cut down to what this stage reads."""
    files: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)
    """Hashes of the data files and of the user's source files, by their path in the workspace."""
    engine: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    reads: dict[str, str] = field(default_factory=dict)
    """Hashes of earlier stages' results, which `plan` adds."""

    @property
    def text(self) -> str:
        return dump_yaml(plain(self))

    @classmethod
    def read(cls, path: Path) -> "Spec":
        spec: Spec = from_plain(cls, load_yaml(path.read_bytes()))
        return spec

    def require_unchanged(self, paths: Paths, data_too: bool = False) -> None:
        """DVC would record a result made from an edited file as if it came from the spec's."""
        for name, expected in (self.code | (self.files if data_too else {})).items():
            if not (paths.root / name).is_file() or file_digest(paths.root / name) != expected:
                raise UserError(f"{name} changed after the settings were checked. Run `dvc repro`.")


def files_behind(specs: Iterable[Spec]) -> dict[str, str]:
    """The hash of every data file and source file that any of them reads."""
    return {name: seen for spec in specs for name, seen in (spec.files | spec.code).items()}
