"""Add to each model's spec the hashes of the folds and the feature sets that it reads."""

from functools import cache

from oofstack.common.files import file_digest, read_json
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    fingerprint = read_json(paths.built(paths.folds / "folds.json"))["fingerprint"]
    digest_of = cache(lambda name: file_digest(paths.built(paths.features / name / "table.arrow")))
    paths.plans.mkdir(parents=True, exist_ok=True)
    for spec in (paths.specs / "models").iterdir():
        text = spec.read_bytes()
        names = load_yaml(text)["settings"].get("features", {})
        reads = {"folds": fingerprint} | {f"features {name}": digest_of(name) for name in names}
        (paths.plans / spec.name).write_bytes(text + dump_yaml({"reads": reads}).encode())
