import numpy as np
import pytest

from facemark.formats.landmarks.table import write_landmarks
from facemark.formats.scans.table import write_surface
from tests.shapes import knobbly


def write_folder(folder, seeds):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        scan, landmarks = knobbly(seed)
        if seed == 1:
            scan.surface.vertices[7] = np.nan
        write_surface(scan.surface, folder / f"{scan.name}.ply")
        write_landmarks([landmarks], folder / f"{scan.name}.mrk.json")
    return folder


@pytest.fixture(scope="session")
def training_folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("train"), range(5))


@pytest.fixture(scope="session")
def test_folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("test"), range(100, 104))
