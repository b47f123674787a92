import os
import sysconfig

# Two tests run at once, so each keeps to one core.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Tests start oofstack hundreds of times.
os.environ["DVC_NO_ANALYTICS"] = "1"
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "tests", f"GIT_{role}_EMAIL": "tests@example.invalid"}

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def without_the_embed_extra(request, monkeypatch):
    """So that `init` writes the same, whether or not the slow suite has installed it."""
    if request.module.__name__ != "test_embedding":
        monkeypatch.setattr("oofstack.init.portfolio.MOST_EMBEDDED", 0)
