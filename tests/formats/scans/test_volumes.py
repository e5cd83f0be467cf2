import gzip
import pickle

import nibabel
import numpy as np
import pytest
import SimpleITK

from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan, specimen_name
from tests.formats.scans.phantoms import (
    BONE_CENTRE,
    BONE_RADIUS,
    HALF_VOXEL,
    ball,
    distance_from,
    enclosed,
    is_closed,
    scan_of,
)

ENDINGS = [".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"]


def write(volume, path, values=None, compressed=False):
    image = SimpleITK.GetImageFromArray(volume.values if values is None else values)
    steps = np.array([volume.column_step, volume.row_step, volume.origins[1] - volume.origins[0]])
    spacing = np.linalg.norm(steps, axis=1)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps.T / spacing).ravel().tolist())
    image.SetOrigin(volume.origins[0].tolist())
    SimpleITK.WriteImage(image, path, compressed)
    return path


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("travel", [(-1, 0, 0), (1, 0, 0)], ids=["right-handed", "left-handed"])
def test_volumes_land_in_patient_coordinates(ending, travel, tmp_path):
    volume = scan_of(axes=(0, 1, 0, 0, 0, -1), travel=travel)
    scan = pickle.loads(pickle.dumps(read_scan(write(volume, tmp_path / f"a.b{ending}"))))
    assert (scan.name, scan.frame, scan.unit, scan.notes) == ("a.b", "LPS", "mm", ())
    assert distance_from(scan.surface) < HALF_VOXEL
    assert enclosed(scan.surface) > 0
    assert scan.volume.sample(BONE_CENTRE) == 930
    assert scan.from_voxels


def test_sheared_scaled_nifti_in_metres(tmp_path):
    volume = scan_of(axes=(1, 0, 0, 0, 0.96, 0.28), travel=(0, 0, 1))
    steps = [volume.column_step, volume.row_step, volume.origins[1] - volume.origins[0]]
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, volume.origins[0]]) * [[-1], [-1], [1]] / 1000
    image = nibabel.Nifti1Image((volume.values.T[..., None] + 1024) * 2, affine)
    image.header.set_slope_inter(0.5, -1024)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "tilted.nii.gz")
    scan = read_scan(tmp_path / "tilted.nii.gz")
    assert np.array_equal(scan.volume.values, volume.values)
    assert distance_from(scan.surface) < HALF_VOXEL


def test_nifti_of_an_mri_is_refused(tmp_path):
    image = nibabel.Nifti1Image(scan_of().values.T + 1000, np.eye(4))
    image.header["descrip"] = "TE=2.3;Time=101010.000"
    nibabel.save(image, tmp_path / "t1.nii")
    with pytest.raises(FacemarkError, match="t1 is an MRI"):
        read_scan(tmp_path / "t1.nii")


@pytest.mark.parametrize("ending", [".nii", ".nrrd"])
def test_voxels_that_are_not_numbers_count_as_air(ending, tmp_path):
    values = scan_of().values.astype(np.float64)
    values[0], values[:, :2] = np.nan, np.inf
    scan = read_scan(write(scan_of(), tmp_path / f"a{ending}", values))
    assert distance_from(scan.surface) < HALF_VOXEL


@pytest.mark.parametrize(
    "labels", [np.uint8([1, 1]), np.uint8([255, 255]), np.float32([1, 1]), np.int16([3, 25])]
)
def test_masks_and_label_maps(labels, tmp_path):
    volume = scan_of(lambda points: ball(points, BONE_CENTRE, BONE_RADIUS))
    values = (volume.values * labels[(np.arange(68) > 38) * 1]).astype(labels.dtype)
    scan = read_scan(write(volume, tmp_path / "mask.seg.nrrd", values))
    assert (scan.name, scan.volume, scan.from_voxels) == ("mask", None, True)
    assert distance_from(scan.surface) < 0.75
    assert is_closed(scan.surface)


@pytest.mark.parametrize("ending", [".nrrd", ".nii", ".nii.gz", ".mha"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.98])
def test_a_volume_cut_short_is_an_error(ending, compressed, kept, tmp_path, capfd):
    path = write(scan_of(), tmp_path / f"a{ending}", compressed=compressed)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(FacemarkError, match=rf"^a\{ending} is cut short"):
        read_scan(path)
    assert capfd.readouterr() == ("", "")


def test_headers_above_the_limits_are_refused(tmp_path):
    nifti = nibabel.Nifti1Header()
    nifti.set_data_shape((5000, 5000, 5000))
    headers = {
        "a.nrrd": b"NRRD0004\ntype: short\ndimension: 3\nsizes: 5000 5000 5000\n"
        b"endian: little\nencoding: gzip\n\n0",
        "a.mha": b"NDims = 3\nDimSize = 5000 5000 5000\nElementType = MET_SHORT\n"
        b"ElementDataFile = LOCAL\n0",
        "a.nii.gz": gzip.compress(nifti.binaryblock + bytes(100)),
    }
    for name, header in headers.items():
        (tmp_path / name).write_bytes(header)
        with pytest.raises(FacemarkError, match="125,000,000,000 voxels, above the limit"):
            read_scan(tmp_path / name)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((9, 9, 9), np.uint8), "is an empty mask"),
        (np.full((9, 9, 9), -1000, np.int16), "shows no bone"),
        (np.ones((1, 9, 9), np.uint8), "is not one three-dimensional volume"),
    ],
)
def test_volumes_without_a_surface(values, cause, tmp_path):
    with pytest.raises(FacemarkError, match=cause):
        read_scan(write(scan_of(), tmp_path / "a.nrrd", values))


def test_specimen_names(tmp_path):
    (tmp_path / "case.v2.nii").mkdir()
    names = ["A_J.vtp", "Case 1.2.NII.GZ", "case.v2.nii"]
    assert [specimen_name(tmp_path / name) for name in names] == ["A_J", "Case 1.2", "case.v2.nii"]
