import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from facemark.formats.scans.scan_files import all_files, checksummed_files
from facemark.formats.scans.table import NoVoxelSizeError, list_series, read_scan
from tests.formats.scans.phantoms import datasets, save, scan_of


def names(files):
    return sorted(file.name for file in files)


@pytest.mark.parametrize(
    ("header", "text", "named"),
    [
        ("a.mhd", "ElementDataFile = v[1] 07.raw\n", ["07"]),
        ("a.mhd", "ElementDataFile = LIST 2D\r\nv[1] 07.raw\r\nv[1] 09.raw\r\n", ["07", "09"]),
        ("a.mhd", "DimSize = 4 4 2\nElementDataFile = v[1] %02d.raw 8\n", ["08", "09"]),
        ("a.mhd", "ElementDataFile = LOCAL\na.raw", []),
        ("a.nhdr", "NRRD0004\ndata file: v[1] %02d.raw 9 7 -2\nspace: LPS\n", ["07", "09"]),
    ],
)
def test_a_header_covers_exactly_the_files_that_it_names(header, text, named, tmp_path):
    for name in ("a.raw", "v[1] 07.raw", "v[1] 08.raw", "v[1] 09.raw"):
        (tmp_path / name).touch()
    (tmp_path / header).write_text(text)
    assert names(checksummed_files(tmp_path / header)) == [
        header,
        *(f"v[1] {n}.raw" for n in named),
    ]


def test_materials_and_textures_belong_to_a_mesh_but_not_to_its_checksum(tmp_path):
    (mesh := tmp_path / "a.obj").write_text("v 0 0 0\nmtllib My Skin.mtl\n")
    lines = ["newmtl a", r"map_Kd C:\scans\TEX.png", "map_Bump -bm 2 bump.png", "map_Ks lost.png"]
    (tmp_path / "my skin.mtl").write_text("\n".join(lines))
    for name in ("tex.png", "bump.png", "other.png"):
        (tmp_path / name).touch()
    assert checksummed_files(mesh) == [mesh]
    assert {"my skin.mtl", "tex.png", "bump.png", "lost.png"} < set(names(all_files(mesh)))
    assert "other.png" not in names(all_files(mesh))
    (mesh := tmp_path / "b.ply").write_text("ply\ncomment TextureFile tex.png\nend_header\n")
    assert names(all_files(mesh)) == ["b.ply", "tex.png"]


def test_pairs_and_sidecars(tmp_path):
    for name in ("a.hdr", "a.img", "a.mat", "b.nii.gz", "b.json", "c.nii"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "c.json").write_text('{"markups": []}')
    assert names(checksummed_files(tmp_path / "a.img")) == ["a.hdr", "a.img"]
    assert names(all_files(tmp_path / "a.hdr")) == ["a.hdr", "a.img", "a.mat"]
    assert names(all_files(tmp_path / "b.nii.gz")) == ["b.json", "b.nii.gz"]
    assert names(all_files(tmp_path / "c.nii")) == ["c.nii"]
    assert names(all_files(tmp_path / "absent.mhd")) == ["absent.mhd"]


def test_a_slice_stands_for_its_series_and_a_folder_for_its_dicom(tmp_path):
    save(datasets(scan_of(heights=[0, 1, 2])), tmp_path)
    save(datasets(scan_of(heights=[0, 1])), tmp_path, ending=".ima")
    (tmp_path / "export.csv").write_text("specimen")
    assert names(checksummed_files(tmp_path / "I1.ima")) == ["I0.ima", "I1.ima"]
    assert len(all_files(tmp_path)) == 5


def test_listing_files_loads_no_large_library():
    code = "import sys, facemark.formats.scans.scan_files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "facemark" in loaded
    assert not {"PIL", "pydicom", "scipy", "tifffile", "vtkmodules", "SimpleITK"} & set(loaded)


@pytest.mark.parametrize("ending", [".png", ".tif"])
def test_a_zipped_stack_reads_as_its_folder_does(ending, tmp_path):
    (folder := tmp_path / "skull" / "slices").mkdir(parents=True)
    values = np.pad(np.full((8, 5, 6), 255, np.uint8), ((1, 3), (2, 2), (2, 2)))
    for number, pixels in enumerate(values):
        Image.fromarray(pixels).save(folder / f"s{number}{ending}")
    zipped = shutil.make_archive(tmp_path / "skull", "zip", tmp_path / "skull")
    with pytest.raises(NoVoxelSizeError):
        read_scan(zipped)
    ours, plain = (read_scan(path, voxel_size=0.5).surface for path in (zipped, folder))
    assert np.array_equal(ours.vertices, plain.vertices)
    assert list_series(zipped) == []
