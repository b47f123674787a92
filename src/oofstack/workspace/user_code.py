"""Which copy of the user's code is imported: the workspace's own, or one stored with a model."""

import importlib
import importlib.util
import os
import re
import sys
from pathlib import Path

NOT_CODE = re.compile(r"oofstack|__pycache__|\..*|kaggle.*\.json|access_token(\.txt)?")

_in_use: tuple[Path, dict[Path, int]] | None = None


def user_files(src: Path) -> list[Path]:
    """These are stored with models and sent to workers. A clone's src/ holds the engine too."""
    found = []
    for folder, folders, names in os.walk(src):
        folders[:] = filter(_is_users_code, folders)
        found += [Path(folder, name) for name in filter(_is_users_code, names)]
    return sorted(found)


def _is_users_code(name: str) -> bool:
    return not NOT_CODE.fullmatch(name)


def use_code(src: Path) -> None:
    """Later imports get the code in `src` as it is now, whatever was imported before."""
    global _in_use
    stamps = {file: file.stat().st_mtime_ns for file in user_files(src) if file.suffix == ".py"}
    if _in_use == (src, stamps):
        return
    for folder, files in filter(None, [_in_use, (src, stamps)]):
        packages = {file.relative_to(folder).parts[0].removesuffix(".py") for file in files}
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
    if _in_use and str(_in_use[0]) in sys.path:
        sys.path.remove(str(_in_use[0]))
    sys.path.insert(0, str(src))
    for file, stamp in stamps.items():
        # Python tells stale bytecode by whole seconds, and misses a quick edit of equal length.
        compiled = Path(importlib.util.cache_from_source(str(file)))
        if compiled.exists() and compiled.stat().st_mtime_ns < stamp and os.access(file, os.W_OK):
            compiled.unlink(missing_ok=True)
    importlib.invalidate_caches()
    _in_use = (src, stamps)
