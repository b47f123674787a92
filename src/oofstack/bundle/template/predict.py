"""Score a test file: python predict.py TEST_FILE OUT_FILE [FOLDER_OF_SIDE_TABLES]

It needs no network, and installs nothing: its packages are unpacked for this process alone.
"""

import json
import os
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def unpack_packages(card: dict[str, Any], folder: str) -> None:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    for name, version in card["packages"].items():
        installed = next((each.version for each in metadata.distributions(name=name)), None)
        if installed == version:
            continue
        if python not in card["wheels"]:
            sys.exit(
                f"error: this needs {name} {version}, and has no packages for Python {python}. "
                f"Make the bundle again with: --python {python}"
            )
        with zipfile.ZipFile(HERE / "wheels" / card["wheels"][python][name]) as wheel:
            wheel.extractall(folder)


def main(arguments: list[str]) -> None:
    if len(arguments) not in (2, 3):
        sys.exit(__doc__)
    card = json.loads((HERE / "oofstack-bundle.json").read_bytes())
    test, out, *given = (Path(each).resolve() for each in arguments)
    # A hidden test comes with side tables of its own.
    beside = [test.parent for name in card["tables"] if (test.parent / name).exists()]
    os.environ.update(HF_HUB_CACHE=str(HERE / "pretrained"), HF_HUB_OFFLINE="1")
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as packages:
        unpack_packages(card, packages)
        sys.path[:0] = [str(HERE / "lib"), packages]
        os.chdir(HERE / "workspace")
        from oofstack.cli import main as oofstack

        tables = [f"--tables={folder}" for folder in [*given, *beside][:1]]
        oofstack(["predict", str(test), f"--out={out}", *tables])


if __name__ == "__main__":
    main(sys.argv[1:])
