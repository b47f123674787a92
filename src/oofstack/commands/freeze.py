"""Mark trained models as frozen in params.yaml."""

from oofstack.common.errors import UserError, listing, require_choice
from oofstack.workspace import frozen, migration
from oofstack.workspace.editing import freeze_models
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths


def run(paths: Paths, models: list[str]) -> None:
    entries = read_settings(paths).models
    for name in models:
        require_choice(name, entries, "base model", "freeze")
    migration.keep_format_1_inputs(paths)
    frozen.restore_recorded(paths, models or list(entries))
    trained = [name for name in models or entries if frozen.last_plan(paths.oof / name)]
    if untrained := [name for name in models or entries if name not in trained]:
        if models or not trained:
            raise UserError(f"there is no pair to keep for {listing(untrained)}. Run `dvc repro`.")
        print(f"Not trained yet, and so not frozen: {listing(untrained)}.")
    freeze_models(paths, trained)
    print(f"Frozen: {listing(trained)}. To train one again, remove its `frozen: true`.")
