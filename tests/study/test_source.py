import hashlib
from dataclasses import replace

import numpy as np
import pytest

from facemark.errors import FacemarkError
from facemark.formats.scans.table import write_surface
from facemark.study.source import (
    ChangedScanError,
    LostScanError,
    ScanFacts,
    Source,
    checksum,
    series_key,
)
from tests.formats.scans.phantoms import datasets, save, scan_of
from tests.shapes import ball


def test_a_moved_or_changed_mesh_is_noticed(tmp_path):
    write_surface(ball(), path := tmp_path / "a.ply")
    source = Source(path).read()[1]
    assert source.checksum == hashlib.sha256(path.read_bytes()).hexdigest()
    path.rename(tmp_path / "b.ply")
    with pytest.raises(LostScanError, match=r"a\.ply is no longer"):
        source.read()
    assert replace(source, path=tmp_path / "b.ply").read()[1].checksum == source.checksum
    write_surface(ball(2), path)
    with pytest.raises(ChangedScanError, match="checksum"):
        source.read()


def test_a_series_is_its_slices_whatever_lies_beside_them(tmp_path):
    folder = save(datasets(scan_of()), tmp_path / "ct")
    before = checksum(folder)
    lines = sorted(
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}\n" for file in folder.iterdir()
    )
    assert before == hashlib.sha256("".join(lines).encode()).hexdigest()  # as studies store it
    (folder / "export.csv").write_text("specimen")
    (folder / "I3.dcm").rename(folder / "renamed")
    assert checksum(folder) == checksum(folder / "I5.dcm") == before
    (folder / "I4.dcm").unlink()
    assert before not in (checksum(folder), checksum(folder / "I5.dcm"))


def test_detached_voxels_count(tmp_path):
    (header := tmp_path / "a.mhd").write_text("ElementDataFile = a.raw")
    (tmp_path / "a.raw").write_bytes(b"1")
    before = checksum(header)
    (tmp_path / "a.raw").write_bytes(b"2")
    assert checksum(header) != before


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("a.mhd", "ElementDataFile = v[1] 07.raw"),
        ("a.mhd", "ElementDataFile = LIST\r\nv[1] 07.raw\r\n"),
        ("a.nhdr", "NRRD0004\ndata file: v[1] %02d.raw 7 7 1\nspace: LPS\n"),
    ],
)
def test_voxels_of_another_name_count_too(tmp_path, header, text):
    (tmp_path / header).write_text(text)
    (tmp_path / "v[1] 07.raw").write_bytes(b"1")
    before = checksum(tmp_path / header)
    (tmp_path / "v[1] 07.raw").write_bytes(b"2")
    assert checksum(tmp_path / header) != before


def test_a_mere_namesake_is_not_the_scan(tmp_path):
    (header := tmp_path / "a.mhd").write_text("ElementDataFile = v.raw")
    for name in ("a.raw", "v.raw"):
        (tmp_path / name).write_bytes(b"1")
    before = checksum(header)
    (tmp_path / "a.raw").write_bytes(b"2")
    assert checksum(header) == before
    (tmp_path / "v.raw").write_bytes(b"2")
    assert checksum(header) != before


def test_the_series_is_pinned_without_its_uid(tmp_path):
    fine, coarse = datasets(scan_of()), datasets(scan_of(heights=np.arange(-30, 31, 5.0)))
    save(fine, tmp_path / "1")
    save(coarse, tmp_path / "2")
    assert Source(tmp_path).read()[1].series == series_key(fine[0].SeriesInstanceUID)
    chosen = Source(tmp_path, series=series_key(coarse[0].SeriesInstanceUID)).read()[1]
    assert len(chosen.read()[0].volume.values) == len(coarse)


def test_a_folder_of_two_people_is_refused(tmp_path):
    save(datasets(scan_of()), tmp_path / "1")
    save(datasets(scan_of(), PatientID="other", PatientName="other"), tmp_path / "2")
    with pytest.raises(FacemarkError, match="2 people"):
        Source(tmp_path).read()


def test_the_name_of_a_missing_texture_is_in_no_note(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd Janet.jpg\n")
    lines = ["mtllib a.mtl", "usemtl skin", "v 0 0 0", "v 1 0 0", "v 0 1 0", "vt 0 0"]
    (tmp_path / "a.obj").write_text("\n".join([*lines, "f 1/1 2/1 3/1", ""]))
    scan, source = Source(tmp_path / "a.obj").read()
    assert "texture" in " ".join(scan.notes)
    assert "Janet" not in " ".join(scan.notes) + str(ScanFacts.of(scan, source))
