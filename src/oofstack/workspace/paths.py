"""Where everything lives in a workspace. dvc.yaml names the same places."""

from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.workspace.user_code import use_code


class Paths:
    def __init__(self, root: Path | str = ".", src: Path | None = None) -> None:
        """`src` stands in for the workspace's own code."""
        self.root = root = Path(root).resolve()
        self.params = root / "params.yaml"
        self.src = src or root / "src"
        self.raw = root / "data/raw"
        self.external = root / "data/external"
        self.prepared = root / "data/prepared"
        self.folds = root / "data/folds"
        self.features = root / "data/features"
        self.specs = root / "models/specs"
        self.plans = root / "models/plans"
        self.oof = root / "models/oof"
        self.stack = root / "models/stack"
        self.tuning = root / "models/tuning"
        self.reports = root / "reports"
        self.submission = root / "reports/submission.csv"
        self.submissions = root / "reports/history/submissions"
        self.studies = root / "reports/history/studies"
        self.work = root / "models/.work"
        """Checkpoints, timings and the previous run's score: nothing that DVC should track."""
        self.frozen = self.work / "frozen"
        self.inputs = self.specs / "inputs.json"
        self.environment = self.specs / "environment.json"
        self.editor_schema = root / "models/params.schema.json"

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def built(self, path: Path) -> Path:
        if not path.exists():
            raise UserError(f"{self.relative(path)} is missing. Run `dvc repro` first.")
        return path

    def use_own_code(self) -> None:
        use_code(self.src)
