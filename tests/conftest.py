import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# So that workers find the tasks that tests define.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real scans in ../shared/data are absent")
    return folder


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test writes to the user's own folder."""
    monkeypatch.setenv("FACEMARK_HOME", str(tmp_path_factory.getbasetemp() / "home"))


@pytest.fixture
def study(tmp_path):
    from facemark.study.study import Study

    with Study(tmp_path / "work.facemark", create=True, author="first") as study:
        yield study


@pytest.fixture
def case(study, tmp_path):
    from tests.study.studies import PROTOCOL

    return study.add(tmp_path / "scan.ply", (PROTOCOL, "toy"))
