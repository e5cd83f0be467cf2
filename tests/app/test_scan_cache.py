import os
import sys
import time
import zlib
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from cryptography.exceptions import InvalidTag
from PIL import Image

from facemark.anatomy.surface import Layer
from facemark.anatomy.voxels import PackedVoxels
from facemark.app.encryption import read_encrypted
from facemark.app.scan_cache import MOST_DAYS, CachedScan, ScanCache
from facemark.formats.scans.table import read_scan, with_layer, write_surface
from facemark.study.source import Source
from tests.formats.scans.phantoms import datasets, save, scan_of
from tests.shapes import ball


@pytest.fixture
def cache(tmp_path):
    return ScanCache(tmp_path / "cache")


def keep(cache, path, **how):
    began = time.time()
    scan, source = Source(path, **how).read()
    cache.keep(CachedScan(source, scan), began)
    return scan, source


def mesh(path, radius=1):
    write_surface(ball(radius), path)
    return path


def assert_same(one, other):
    assert type(one) is type(other) or isinstance(one, np.generic)
    if is_dataclass(one):
        for each in fields(one):
            assert_same(getattr(one, each.name), getattr(other, each.name))
    else:
        np.testing.assert_array_equal(one, other, strict=isinstance(one, np.ndarray))


def test_a_whole_body_is_packed_and_gives_the_same_surfaces(cache, tmp_path, monkeypatch):
    folder = save(datasets(scan_of(travel=(0, 0.2, 1))), tmp_path / "body")
    monkeypatch.setattr("facemark.formats.scans.dicom.reader.WHOLE_BODY_VOXELS", 0)
    plain, (_, source) = read_scan(folder), keep(cache, folder)
    packed = cache.recall(source).scan
    assert isinstance(plain.volume.values, np.ndarray)
    assert isinstance(packed.volume.values, PackedVoxels)
    assert np.array_equal(packed.volume.values, plain.volume.values)
    assert_same(packed.surface, plain.surface)
    assert_same(*(with_layer(each, Layer.SKIN).surface for each in (packed, plain)))


def test_a_ct_comes_back_whole_from_a_private_entry_without_names(cache, tmp_path):
    folder = save(datasets(scan_of(travel=(0, 0.2, 1))), tmp_path / "Doe Janet")
    scan, source = keep(cache, folder)
    for asked in (source, Source(folder)):
        assert_same(scan, (kept := cache.recall(asked)).scan)
        assert kept.source == source
    (file,) = cache.folder.iterdir()
    stored = file.name.encode() + file.read_bytes()
    assert not any(word.encode() in stored for word in ("Janet", "Doe^", tmp_path.name))
    assert sys.platform == "win32" or cache.folder.stat().st_mode & 0o077 == 0
    for other in (
        {"threshold": 800.0},
        {"layer": "skin"},
        {"series": "a"},
        {"checksum": "b"},
        {"mirrored": True},
    ):
        assert cache.recall(replace(source, **other)) is None


def test_a_change_that_keeps_size_and_time_is_noticed(cache, tmp_path):
    path = mesh(tmp_path / "a.ply")
    source, before = keep(cache, path)[1], path.stat()
    mesh(path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert cache.recall(source) is cache.recall(Source(path)) is None


def test_a_scan_that_changed_while_it_was_read_is_not_kept(cache, tmp_path):
    scan, source = Source(mesh(tmp_path / "a.ply")).read()
    cache.keep(CachedScan(source, scan), read_since=source.path.stat().st_mtime - 1)
    assert cache.recall(source) is None


def test_a_damaged_entry_never_gives_another_surface(cache, tmp_path):
    scan, source = keep(cache, mesh(tmp_path / "a.ply"))
    (file,) = cache.folder.iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert cache.recall(source) is None
    for place in np.linspace(0, len(whole) - 1, 40).astype(int):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        if kept := cache.recall(source):
            assert_same(scan, kept.scan)


def test_the_longest_unused_and_the_old_go(cache, tmp_path):
    first = keep(cache, mesh(tmp_path / "a.ply"))[1]
    (file,) = cache.folder.iterdir()
    cache = replace(cache, most_bytes=2.5 * file.stat().st_size)
    second = keep(cache, mesh(tmp_path / "b.ply"))[1]
    for each in cache.folder.iterdir():
        os.utime(each, (0, time.time() - 60))
    assert cache.recall(first)
    third = keep(cache, mesh(tmp_path / "c.ply"))[1]
    assert [bool(cache.recall(each)) for each in (first, second, third)] == [True, False, True]
    os.utime(file, (0, time.time() - (MOST_DAYS + 1) * 86400))
    cache.trim()
    assert [bool(cache.recall(each)) for each in (first, third)] == [False, True]
    cache.forget(third.path)
    keep(replace(cache, most_bytes=1000), first.path)
    assert not list(cache.folder.iterdir())


def test_a_texture_is_never_kept_nor_the_lack_of_one(cache, tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd a.png\n")
    lines = ["mtllib a.mtl", "usemtl skin", "v 0 0 0", "v 1 0 0", "v 0 1 0", "vt 0 0"]
    (tmp_path / "a.obj").write_text("\n".join([*lines, "f 1/1 2/1 3/1", ""]))
    assert not keep(cache, tmp_path / "a.obj")[0].surface.textures
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    assert keep(cache, tmp_path / "a.obj")[0].surface.textures
    assert not cache.folder.exists()


def test_an_entry_is_noise_without_its_scan_whatever_a_study_or_report_shows(cache, tmp_path):
    scan, source = keep(cache, save(datasets(scan_of()), tmp_path / "ct"))
    (file,) = cache.folder.iterdir()
    stored = file.read_bytes()
    assert scan.surface.vertices[:4].tobytes() not in stored
    assert len(zlib.compress(stored)) > len(stored)
    with file.open("rb") as content, pytest.raises((ValueError, InvalidTag)):
        read_encrypted(content, bytes.fromhex(source.checksum))
    source.path.rename(tmp_path / "gone")
    assert cache.recall(source) is None


def test_the_plain_entries_of_earlier_releases_are_deleted(cache):
    cache.folder.mkdir()
    for name in ("1234-5678.npz", ".draft.1234-5678.npz"):
        (cache.folder / name).write_bytes(b"a patient's voxels")
    cache.trim()
    assert not list(cache.folder.iterdir())
