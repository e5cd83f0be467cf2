"""A volume is trusted only as far as its header goes."""

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile

from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.formats.scans.table import (
    NoVoxelSizeError,
    is_scan,
    list_series,
    read_scan,
    with_layer,
)
from tests.formats.scans.phantoms import BONE_RADIUS, enclosed, scan_of

VALUES = scan_of().values
SIZE = (1.0, 1.25, 1.5)
GREY = (VALUES + 1100).astype(np.uint16)
LPS = "space: left-posterior-superior"


def axes(scale=1):
    return "space directions: ({},0,0) (0,{},0) (0,0,{})".format(*np.multiply(SIZE, scale))


def write(path, *fields):
    sizes = " ".join(map(str, VALUES.shape[::-1]))
    lines = ["NDims = 3", f"DimSize = {sizes}", "ElementType = MET_SHORT", *fields]
    lines.append("ElementDataFile = LOCAL\n")
    if path.suffix == ".nrrd":
        lines = ["NRRD0004", "type: short", "dimension: 3", f"sizes: {sizes}", "endian: little"]
        lines += ["encoding: raw", *fields, "\n"]
    path.write_bytes("\n".join(lines).encode() + VALUES.astype("<i2").tobytes())
    return path


def assert_phantom(scan, oriented):
    assert np.ptp(scan.surface.vertices, axis=0) == pytest.approx(2 * BONE_RADIUS, abs=1)
    assert (scan.frame, scan.sides_unknown) == (("LPS", False) if oriented else (None, True))
    assert any("left and right may be exchanged" in note for note in scan.notes) != oriented


SPACING, IDENTITY = "ElementSpacing = 1 1.25 1.5", "TransformMatrix = 1 0 0 0 1 0 0 0 1"


@pytest.mark.parametrize(
    ("name", "fields", "oriented"),
    [
        ("a.nrrd", [LPS, axes(0.1), 'space units: "cm" "cm" "cm"'], True),
        ("a.nrrd", ["space: RAS", axes(1000), 'space units: "microns" "um" "µm"'], True),
        ("a.nrrd", [LPS, axes(), 'space units: "" "" ""'], True),
        ("a.nrrd", ["spacings: 0.1 0.125 0.15", 'units: "cm" "cm" "cm"'], False),
        ("a.nrrd", ["space dimension: 3", axes()], False),
        ("a.nrrd", ["space: scanner-xyz", axes()], False),
        ("a.mha", [SPACING, IDENTITY, "AnatomicalOrientation = RAI"], True),
        ("a.mha", [SPACING, IDENTITY, "AnatomicalOrientation = ???"], False),
        ("a.mha", [SPACING, IDENTITY, "AnatomicalOrientation = LAI"], False),
        ("a.mha", [SPACING], False),
        ("a.mha", ["ElementSpacing = 1000 1250 1500", IDENTITY, "DistanceUnits = um"], True),
    ],
)
def test_units_and_orientation(name, fields, oriented, tmp_path):
    assert_phantom(read_scan(write(tmp_path / name, *fields)), oriented)


def nifti(path, kind=nibabel.Nifti1Image, sizes=SIZE, sform=None, qform=None):
    image = kind(VALUES.T, None)
    if sform:
        image.set_sform(np.diag([*sform, 1]), 1)
    if qform:
        image.set_qform(np.diag([*qform, 1]), 1)
    image.header["pixdim"][1:4] = sizes
    nibabel.save(image, path)
    return path


def images(folder, ending=".tif", encode=imagecodecs.tiff_encode, values=GREY):
    for number, plane in enumerate(values):
        (folder / f"scan_2 rec{number}{ending}").write_bytes(encode(np.ascontiguousarray(plane)))
    (folder / f"scan_2 preview{ending}").write_bytes(encode(values[0, :9].copy()))
    return folder


def pages(path, **options):
    tifffile.imwrite(path, GREY, **options)
    return path


UNSIZED = {
    "nrrd": lambda folder: write(folder / "a.nrrd"),
    "nrrd in pixels": lambda folder: write(
        folder / "a.nrrd", "space dimension: 3", axes(), 'space units: "pixel" "pixel" "pixel"'
    ),
    "metaimage": lambda folder: write(folder / "a.mha"),
    "nifti": lambda folder: nifti(folder / "a.nii", sizes=1),
    "analyze": lambda folder: nifti(folder / "a.hdr", nibabel.AnalyzeImage, sizes=0),
    "tiff files": images,
    "one tiff file of many": lambda folder: images(folder) / "scan_2 rec7.tif",
    "png files": lambda folder: images(folder, ".png", imagecodecs.png_encode),
    "bmp files": lambda folder: images(
        folder, ".bmp", imagecodecs.bmp_encode, (GREY // 9).astype(np.uint8)
    ),
    "tiff pages": lambda folder: pages(folder / "a.tif", compression="lzw", resolution=(72, 72)),
}


@pytest.mark.parametrize("kind", UNSIZED)
def test_a_missing_voxel_size_is_asked_for(kind, tmp_path):
    path = UNSIZED[kind](tmp_path)
    assert list_series(path) == []
    with pytest.raises(NoVoxelSizeError, match="states no voxel size"):
        read_scan(path)
    assert_phantom(read_scan(path, voxel_size=SIZE), oriented=False)


def test_a_given_size_does_not_replace_a_stated_one(tmp_path):
    scan = read_scan(write(tmp_path / "a.nrrd", LPS, axes()), voxel_size=0.1)
    assert_phantom(scan, oriented=True)
    assert "1 x 1.25 x 1.5 mm, which was used instead" in scan.notes[0]
    default = nifti(tmp_path / "a.nii", sizes=1, sform=(1, 1, 1))
    assert_phantom(read_scan(default, voxel_size=SIZE), oriented=True)


@pytest.mark.parametrize("size", [0, -1, np.nan, (1, 2)])
def test_impossible_voxel_sizes(size, tmp_path):
    with pytest.raises(FacemarkError, match="one length in millimetres, or three"):
        read_scan(write(tmp_path / "a.nrrd"), voxel_size=size)


@pytest.mark.parametrize(
    ("name", "options", "oriented"),
    [
        ("a.nii", {"sform": SIZE, "qform": (-1, -1.25, 1.5)}, True),
        ("a.nii", {"sform": SIZE, "qform": (-1, 1.25, 1.5)}, False),
        ("a.nii", {"qform": (-1, 1.25, 1.5)}, True),
        ("a.nii", {}, False),
        ("a.nii", {"kind": nibabel.Nifti2Image, "sform": SIZE}, True),
        ("a.hdr", {"kind": nibabel.Nifti1Pair, "sform": SIZE}, True),
        ("a.img.gz", {"kind": nibabel.AnalyzeImage}, False),
    ],
)
def test_nifti_and_analyze(name, options, oriented, tmp_path):
    assert_phantom(read_scan(nifti(tmp_path / name, **options)), oriented)
    assert sum(map(is_scan, tmp_path.iterdir())) == 1


@pytest.mark.parametrize(("text", "shift"), [("TE=0;Time=1", 1000), ("TE=2.3;Time=1", 0)])
def test_a_description_does_not_make_a_ct_an_mri(text, shift, tmp_path):
    image = nibabel.Nifti1Image(VALUES.T + shift, np.diag([*SIZE, 1]))
    image.header["descrip"] = text
    nibabel.save(image, tmp_path / "a.nii")
    assert_phantom(read_scan(tmp_path / "a.nii"), oriented=True)


@pytest.mark.parametrize("truncate", [False, True])
def test_imagej_states_its_voxel_size(truncate, tmp_path):
    fields = {"unit": "micron", "spacing": 1500, "axes": "ZYX"}
    options = {"resolution": (1 / 1000, 1 / 1250), "metadata": fields, "truncate": truncate}
    path = pages(tmp_path / "a.tif", imagej=True, **options)
    assert is_scan(path)
    assert_phantom(read_scan(path), oriented=False)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True, "metadata": {"axes": "ZYX"}}]
)
@pytest.mark.parametrize("kept", [0.5, 0.98])
def test_a_tiff_cut_short_is_refused(options, kept, tmp_path):
    path = pages(tmp_path / "a.tif", **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    try:
        scan = read_scan(path, voxel_size=SIZE)
    except FacemarkError as error:
        assert "cut short" in str(error)
    else:  # ImageJ's index of pages comes last, and is not needed
        assert np.array_equal(scan.volume.values, GREY)


def test_a_stack_with_a_lost_image_is_refused(tmp_path):
    (images(tmp_path) / "scan_2 rec20.tif").unlink()
    with pytest.raises(FacemarkError, match="lacks the image after number 19"):
        read_scan(tmp_path, voxel_size=1)


def test_textures_are_not_scans(tmp_path):
    assert is_scan(images(tmp_path)) and not is_scan(tmp_path / "scan_2 rec1.tif")
    (tmp_path / "a.obj").touch()
    assert not is_scan(tmp_path)


def test_a_mirrored_scan_is_whole(tmp_path):
    scan = read_scan(write(tmp_path / "a.nrrd"), voxel_size=SIZE)
    mirrored = scan.mirrored()
    assert np.array_equal(mirrored.surface.vertices, scan.surface.vertices * [-1, 1, 1])
    assert enclosed(mirrored.surface) == pytest.approx(enclosed(scan.surface))
    assert mirrored.volume.sample(mirrored.surface.vertices) == pytest.approx(300, abs=1)
    skin = with_layer(mirrored, Layer.SKIN)
    assert skin.sides_unknown and enclosed(skin.surface) > 0 > skin.surface.vertices[:, 0].max()
    assert np.array_equal(mirrored.mirrored().surface.triangles, scan.surface.triangles)
