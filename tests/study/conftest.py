import pytest

from facemark.study.study import Study
from tests.study.studies import PROTOCOL


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "work.facemark", create=True, author="first")
    yield study
    study.close()


@pytest.fixture
def case(study, tmp_path):
    return study.add(tmp_path / "scan.ply", PROTOCOL, "toy")
