"""The libraries and pretrained weights that a bundle's models load.

Pickles need the very versions that made them, so Kaggle's own are of no use.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from oofstack.common.errors import UserError

KAGGLES_PYTHON = "3.12"
PLATFORMS = ["manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 36))]
LEFT_TO_KAGGLE = re.compile(
    r"torch(vision|audio)?|triton|(nvidia|cuda)[-_].*|oofstack|pip|setuptools"
)
"""PyTorch there is built for its GPUs, and is several gigabytes."""


def usual_pythons() -> list[str]:
    return sorted({KAGGLES_PYTHON, f"{sys.version_info.major}.{sys.version_info.minor}"})


def pins(modules: Iterable[str]) -> dict[str, str]:
    """The installed version of each package that has one of these top-level modules."""
    providers = metadata.packages_distributions()
    names = {name for module in modules for name in providers.get(module, ())}
    wanted = sorted(name for name in names if not LEFT_TO_KAGGLE.fullmatch(name.lower()))
    return {name: metadata.version(name) for name in wanted}


def fetch_wheels(
    versions: dict[str, str], pythons: Iterable[str], folder: Path
) -> dict[str, dict[str, str]]:
    """Returns each package's file, by Python."""
    with ThreadPoolExecutor() as threads:
        fetching = {each: threads.submit(_fetch, versions, each, folder) for each in set(pythons)}
    return {each: fetching[each].result() for each in sorted(fetching)}


def _fetch(versions: dict[str, str], python: str, folder: Path) -> dict[str, str]:
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
        *("--python-version", python, "--ignore-requires-python", "--dest", str(folder / python)),
        *(f"--platform={platform}" for platform in PLATFORMS),
        *(f"{name}=={version}" for name, version in versions.items()),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise UserError(
            f"pip could not fetch the packages for Python {python} on Linux. {reason}\n"
            "A bare --python leaves them all out."
        )
    files = {_normal(file.name.partition("-")[0]): file for file in (folder / python).iterdir()}
    for file in files.values():
        file.replace(folder / file.name)  # Many serve every Python.
    (folder / python).rmdir()
    return {name: files[_normal(name)].name for name in versions}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def copy_pretrained(names: Collection[str], folder: Path) -> None:
    """From the Hugging Face cache, into one of the same layout. Its token lies outside."""
    for name in names:
        from huggingface_hub.constants import HF_HUB_CACHE

        cached = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
        if not cached.is_dir():
            raise UserError(
                f"the weights of {name} are not on this machine. Run `oofstack predict` once."
            )
        shutil.copytree(cached, folder / cached.name, ignore=shutil.ignore_patterns("blobs"))
