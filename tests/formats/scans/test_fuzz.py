"""Whatever is done to a file, it gives a sound surface or one sentence."""

import random
import re
import shutil

import numpy as np
import pytest

from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan
from tests.formats.scans.phantoms import datasets, save, scan_of
from tests.formats.scans.samples import BALL, MESHES

FILES = MESHES | {"a.xyz": b"x;y;z\n" + b"1,5;2;3\n4;5;6\n" * 9}
NUMBERS = [b"", b"0", b"-1", b"2.5", b"nan", b"1e300", b"99999999", b"9" * 30]


def damage(data, seed):
    chance, data = random.Random(seed), bytearray(data)
    at = chance.randrange(min(len(data), chance.choice([400, 1200, len(data)])))
    match chance.randrange(5):
        case 0:
            data[at] ^= 1 << chance.randrange(8)
        case 1:
            data[at : at + 4] = chance.choice([b"\xff\xff\xff\x7f", bytes(4), b"\xff" * 4])
        case 2:
            del data[at : at + chance.choice([1, 5, 50, len(data)])]
        case 3:
            data[at:at] = chance.choice([b"\n", b" ", b"/", b"-", b"#", b"\0", data[at : at + 30]])
        case 4:
            data[at:] = re.sub(rb"[\d.]+", chance.choice(NUMBERS), data[at:], count=1)
    return data


def assert_survives_damage(scan, file, rounds):
    whole, refused = file.read_bytes(), 0
    for seed in range(rounds):
        file.write_bytes(damage(whole, seed))
        try:
            surface = read_scan(scan).surface
        except FacemarkError as error:
            assert re.fullmatch(rf"{scan.name} [^\n]+\.", str(error))
            refused += 1
        else:
            assert np.isfinite(surface.vertices).all()
            assert surface.triangles.max(initial=0) < len(surface.vertices)
    assert refused


@pytest.mark.parametrize("name", FILES)
def test_damaged_meshes(name, tmp_path, capfd):
    (tmp_path / name).write_bytes(FILES[name])
    assert_survives_damage(tmp_path / name, tmp_path / name, rounds=60)
    assert capfd.readouterr() == ("", "")


def test_damaged_dicom_and_zip(tmp_path):
    folder = save(
        datasets(scan_of(heights=[-6, 0, 6], pixel=(4, 4), size=(16, 16))), tmp_path / "a"
    )
    shutil.make_archive(tmp_path / "a", "zip", folder)
    assert_survives_damage(tmp_path / "a.zip", tmp_path / "a.zip", rounds=60)
    assert_survives_damage(folder, folder / "I0.dcm", rounds=60)


@pytest.mark.parametrize("name", MESHES)
def test_no_cut_gives_part_of_a_mesh(name, tmp_path):
    whole = MESHES[name]
    for kept in range(1, len(whole), len(whole) // 40):
        if name.endswith(".obj") and b"\n" in whole[kept - 1 : kept + 1]:
            continue  # it is then a whole OBJ of fewer faces
        (tmp_path / name).write_bytes(whole[:kept])
        try:
            faces = len(read_scan(tmp_path / name).surface.triangles)
        except FacemarkError:
            continue
        assert faces == len(BALL.faces)


def test_a_legacy_vtk_that_lost_its_version(tmp_path):
    """It makes VTK's own reader crash."""
    (tmp_path / "a.vtk").write_bytes(MESHES["binary.vtk"].replace(b"Version 5.1", b"Version 0"))
    assert len(read_scan(tmp_path / "a.vtk").surface.triangles) == len(BALL.faces)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("old.vtk", b"\n3 0 ", b"\n99999999 0 "),
        ("text.ply", b"\n3 0 ", b"\n3 99999999 "),
        ("text.obj", b"\nf 1 ", b"\nvt 0 0\nf 99999999/1 2/1 3/1\nf 1 "),
    ],
)
def test_faces_on_which_vtk_alone_would_crash(name, old, new, tmp_path):
    (tmp_path / name).write_bytes(MESHES[name].replace(old, new, 1))
    with pytest.raises(FacemarkError, match="damaged"):
        read_scan(tmp_path / name)


def test_damaged_field_data_in_a_legacy_vtk_is_passed_over(tmp_path):
    damaged = b"POLYDATA\nFIELD FieldData 1\nSPACE 1 1 str ing\nRAS\n"
    (tmp_path / "a.vtk").write_bytes(MESHES["old.vtk"].replace(b"POLYDATA\n", damaged))
    assert len(read_scan(tmp_path / "a.vtk").surface.triangles) == len(BALL.faces)
