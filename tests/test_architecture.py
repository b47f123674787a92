import re

from support import CHECKOUT

LAYERS = [
    {"cli", "api", "commands"},
    {"stages"},
    {"workspace"},
    {"tuning", "report", "kaggle", "ensemble", "fitting", "features", "learners", "data"},
    {"core"},
]
ENGINE = CHECKOUT / "src/oofstack"


def test_imports_point_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    for file in ENGINE.glob("*/**/*.py"):
        imported = re.findall(r"^\s*from oofstack\.(\w+)", file.read_text("utf-8"), re.M)
        own = depth[file.relative_to(ENGINE).parts[0]]
        assert all(depth[name] >= own for name in imported), file


def test_the_engine_knows_nothing_of_titanic():
    assert not [f for f in ENGINE.rglob("*.py") if "titanic" in f.read_text("utf-8").lower()]
