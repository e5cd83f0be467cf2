"""Scans of a known shape: a ball of bone, off centre in a ball of flesh."""

import gdcm
import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from facemark.anatomy.volume import Volume

FLESH_CENTRE, FLESH_RADIUS = np.array([10.0, -20.0, 300.0]), 26.0
BONE_CENTRE, BONE_RADIUS = FLESH_CENTRE + np.array([5, -3, 2]), 14.0
AXIAL = (1, 0, 0, 0, 1, 0)
HALF_VOXEL = 0.75  # of the slices that `scan_of` makes by default
SECRET = "Doe^Janet"


def ball(points, centre, radius, blur=1.5):
    """How much of the voxel at each point lies within a ball."""
    return np.clip(0.5 + (radius - np.linalg.norm(points - centre, axis=-1)) / blur, 0, 1)


def head(points):
    flesh = ball(points, FLESH_CENTRE, FLESH_RADIUS)
    return -1000 + 1030 * flesh + 900 * ball(points, BONE_CENTRE, BONE_RADIUS)


def scan_of(shape=head, axes=AXIAL, heights=None, travel=None, pixel=(1.25, 1.0), size=(56, 68)):
    """A volume whose slices are centred `heights` along `travel` from the flesh's centre."""
    along_row, down = np.reshape(axes, (2, 3)).astype(float)
    travel = np.cross(along_row, down) if travel is None else np.array(travel)
    heights = np.arange(-30, 31, 1.5) if heights is None else np.array(heights)
    steps = np.array([down * pixel[0], along_row * pixel[1]])
    origins = FLESH_CENTRE + heights[:, None] * travel - np.array(size) / 2 @ steps
    grid = np.stack(np.indices(size), axis=-1) @ steps
    return Volume(shape(origins[:, None, None] + grid).round().astype(np.int16), origins, *steps)


def distance_from(surface, centre=BONE_CENTRE, radius=BONE_RADIUS):
    """The largest distance of a vertex from a sphere."""
    return abs(np.linalg.norm(surface.vertices - centre, axis=1) - radius).max()


def enclosed(surface):
    """The volume within a surface; negative if it is wound inwards."""
    a, b, c = (surface.vertices - surface.vertices.mean(axis=0)).astype(float)[surface.triangles.T]
    return np.sum(a * np.cross(b, c)) / 6


def is_closed(surface):
    edges = surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
    return np.array_equal(np.sort(edges @ [2**32, 1]), np.sort(edges @ [1, 2**32]))


def dataset(**attributes):
    result = Dataset()
    for keyword, value in attributes.items():
        setattr(result, keyword, value)
    return result


def decimals(numbers):
    return [f"{number:.6f}" for number in np.ravel(numbers)]


def datasets(volume, **attributes):
    """The volume as one series, with a patient's name in every text that a scanner fills."""
    steps = np.array([volume.row_step, volume.column_step])
    pixel = np.linalg.norm(steps, axis=1)
    common = {
        "SOPClassUID": CTImageStorage,
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 2,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientName": SECRET,
        "PatientID": SECRET,
        "SeriesDescription": SECRET,
        "ImageOrientationPatient": decimals((steps / pixel[:, None])[::-1]),
        "PixelSpacing": decimals(pixel),
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    series = []
    for values, origin in zip(volume.values, volume.origins, strict=True):
        image = dataset(**common | attributes, ImagePositionPatient=decimals(origin))
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        stored = (values - image.RescaleIntercept) / image.RescaleSlope
        image.set_pixel_data(stored.astype(np.int16), "MONOCHROME2", 16)
        series.append(image)
    return series


def save(series, folder, ending=".dcm"):
    """Write the files under names that say nothing of their order."""
    folder.mkdir(parents=True, exist_ok=True)
    names = np.random.default_rng(0).permutation(len(series))
    for image, name in zip(series, names, strict=True):
        pydicom.dcmwrite(folder / f"I{name}{ending}", image, enforce_file_format=True)
    return folder


def recode(folder, syntax):
    for path in folder.iterdir():
        reader, change, writer = (
            gdcm.ImageReader(),
            gdcm.ImageChangeTransferSyntax(),
            gdcm.ImageWriter(),
        )
        reader.SetFileName(str(path))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
