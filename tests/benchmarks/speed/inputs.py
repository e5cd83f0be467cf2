"""Scans of any size, made from one real head and kept in the work folder.

The head is the Visible Human male, whom the skull model was not trained on. Every input keeps
his patient coordinates, so his labels fit them all.
"""

import math
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

HEAD = "visible-human-male"
LABELS = Path(__file__).parents[3] / "resources/recipes/skull/labels.csv"
HEAD_SLICES = 400  # a longer series goes on below the neck
_SIDE = 512
_HEAD_FIELD_MM, _BODY_FIELD_MM = 280, 500
_SHOULDERS = "ct/coarse/pt_211.nii.gz", slice(2, 48)  # the slices that hold ribs and shoulders
_NOISE_HU = 15
_TRIANGLES_AT_1_MM = 970_000


@dataclass(frozen=True)
class Inputs:
    data: Path
    work: Path
    quick: bool = False

    def mesh(self, triangles: int) -> Path:
        """A PLY of the skull, jaw and neck, with about that many triangles."""
        from facemark.formats.scans.table import write_surface

        path = self.work / f"skull-{triangles}.ply"
        if not path.exists():
            write_surface(_bone(self._head, triangles), path)
        return path

    def ct(self, slices: int) -> Path:
        """A DICOM folder of 512 x 512 slices: a head, or above 400 slices a whole body."""
        folder = self.work / f"ct-{slices}"
        if not folder.exists():
            draft = folder.with_suffix(".unfinished")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            self._write_ct(slices, draft)
            draft.rename(folder)
        return folder

    def labels(self, specimen: str = HEAD):
        """A specimen's model-labelled landmarks."""
        from facemark.formats.landmarks.table import read_landmarks

        return next(each for each in read_landmarks(LABELS) if each.specimen == specimen)

    @cached_property
    def _head(self):
        from facemark.formats.scans.dicom.reader import read_dicom
        from facemark.progress import silent

        return read_dicom(self.data / "ct" / HEAD, None, silent)

    def _write_ct(self, slices, folder):
        from facemark.formats.scans.volumes import read_volume

        count = min(slices, HEAD_SLICES)
        gap = np.ptp(self._head.origins[:, 2]) / (count - 1)
        pixel = (_HEAD_FIELD_MM if slices == count else _BODY_FIELD_MM) / _SIDE
        head = _resampled(self._head, (gap, pixel, pixel), (count, _SIDE, _SIDE))
        planes = list(head.values[::-1])
        if slices > count:  # another person's shoulders, to and fro, stand for the body
            whole, part = read_volume(self.data / _SHOULDERS[0]), _SHOULDERS[1]
            trunk = replace(whole, values=whole.values[part], origins=whole.origins[part])
            shape = (int(np.ptp(trunk.origins[:, 2]) / gap), _SIDE, _SIDE)
            trunk = _resampled(trunk, (gap, pixel, pixel), shape).values
            planes += [*trunk[::-1], *trunk] * math.ceil(slices / len(trunk))
        _write_dicom(planes[:slices], head.origins[-1], gap, pixel, folder)


def _resampled(volume, spacing, shape):
    """An axial volume on another grid with the same centre."""
    from scipy.ndimage import affine_transform

    steps = np.array(spacing) / volume.spacing
    start = (np.array(volume.values.shape) - 1 - steps * (np.array(shape) - 1)) / 2
    values = affine_transform(volume.values, steps, start, shape, order=1, cval=-1000)
    return replace(
        volume,
        values=values,
        origins=volume.to_patient(start + np.outer(range(shape[0]), [steps[0], 0, 0])),
        row_step=volume.row_step * steps[1],
        column_step=volume.column_step * steps[2],
    )


def _bone(head, triangles):
    """Finer voxels give more triangles. Below what 2 mm voxels give, the mesh is decimated."""
    import pyvista

    from facemark.anatomy.surface import Surface
    from facemark.geometry.extraction import extract

    step, count = 1, _TRIANGLES_AT_1_MM
    for _ in range(2):  # the count goes only roughly as the inverse square
        step = min(2, step * math.sqrt(count / triangles))
        shape = tuple(int((side - 1) / step) for side in head.values.shape)
        bone = extract(HEAD, _resampled(head, [step] * 3, shape)).surface
        count = len(bone.triangles)
    if step < 2:
        return bone
    mesh = pyvista.PolyData.from_regular_faces(bone.vertices, bone.triangles)
    mesh = mesh.decimate(max(0, 1 - triangles / mesh.n_cells))
    return Surface(np.array(mesh.points), np.array(mesh.regular_faces))


def _write_dicom(planes, top, gap, pixel, folder):
    """Slices from the `top` down, with a scanner's noise and a real header."""
    import pydicom
    from pydicom.data import get_testdata_file
    from pydicom.uid import generate_uid

    image = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
    image.Rows = image.Columns = _SIDE
    # With 16 bits SimpleITK would widen the voxels to 32, and the floor would be too easy to beat.
    image.BitsStored, image.HighBit, image.PixelRepresentation = 12, 11, 0
    del image.PixelPaddingValue
    image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    image.PixelSpacing, image.SliceThickness = [f"{pixel:.6f}"] * 2, f"{gap:.4f}"
    rng = np.random.default_rng(0)
    noise = rng.normal(-image.RescaleIntercept, _NOISE_HU, (2 * _SIDE, 2 * _SIDE)).astype("i2")
    for number, plane in enumerate(planes):
        row, column = rng.integers(_SIDE, size=2)
        stored = plane + noise[row : row + _SIDE, column : column + _SIDE]
        image.PixelData = stored.clip(0, 2**12 - 1).tobytes()
        image.ImagePositionPatient = [f"{mm:.7f}" for mm in top - [0, 0, number * gap]]
        image.InstanceNumber, image.SOPInstanceUID = number + 1, generate_uid()
        image.save_as(folder / f"{number:04}.dcm")
