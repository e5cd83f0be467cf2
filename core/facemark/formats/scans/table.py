"""The scan formats, and the way to read and write them. Importing this loads no large library."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Layer, Surface
from facemark.errors import FacemarkError
from facemark.files import atomic_write
from facemark.formats.scans.dicom.files import is_dicom_file, walk, zipped_files
from facemark.formats.scans.faults import MOST_BYTES, UnreadableError, UnsizedError, check_limit
from facemark.formats.scans.grid import as_voxel_size
from facemark.formats.scans.meshes.raw import repair
from facemark.formats.scans.scan_files import (
    IMAGE_ENDINGS,
    PAIR_ENDINGS,
    has_pages,
    header_and_voxels,
    stack_images,
    zipped_images,
)
from facemark.progress import Progress, silent, stage

if TYPE_CHECKING:
    from facemark.formats.scans.dicom.series import Series, SeriesChoice

# Each mesh ending's module in `meshes`, imported when it is first needed.
_MESH_MODULES = {
    ".ply": "ply",
    ".stl": "stl",
    ".obj": "obj",
    ".vtk": "vtk",
    ".vtp": "vtp",
    ".glb": "glb",
    ".off": "off",
    ".xyz": "xyz",
    ".asc": "xyz",
}
MESH_ENDINGS = tuple(_MESH_MODULES)
VOLUME_ENDINGS = (
    ".nrrd",
    ".nhdr",
    ".nii",
    ".nii.gz",
    ".mha",
    ".mhd",
    *PAIR_ENDINGS,
    ".tif",
    ".tiff",
)
DICOM_ENDINGS = (".dcm", ".dicom", ".ima", ".zip")
SCAN_ENDINGS = MESH_ENDINGS + VOLUME_ENDINGS + DICOM_ENDINGS
WRITTEN_ENDINGS = (".ply", ".stl", ".obj", ".vtk", ".vtp")


class NoVoxelSizeError(FacemarkError):
    """The scan states no voxel size. It can be read with `voxel_size`."""


def read_scan(
    path: Path | str,
    *,
    layer: Layer = Layer.BONE,
    threshold: float | None = None,
    series: "SeriesChoice" = None,
    voxel_size: float | Sequence[float] | None = None,
    progress: Progress | None = None,
    compact: bool = False,
) -> Scan:
    """Read a mesh, point cloud, volume or DICOM. The options concern volumes only.

    `voxel_size` is in millimetres: one length, or those between columns, rows and slices. It is
    for a scan that states none. With `compact`, a whole body's DICOM is held as `PackedVoxels`,
    which takes longer.
    """
    path, progress = Path(path), progress or silent
    name, ending = specimen_name(path), _ending(path)
    size = as_voxel_size(voxel_size)
    with _naming(path):
        progress(0, "Reading")
        if ending in MESH_ENDINGS:
            mesh = _mesh_module(ending).read(path)
            progress(0.6, "Checking the mesh")
            return Scan(name, repair(mesh), mesh.frame, mesh.unit, notes=mesh.notes)
        if ending in VOLUME_ENDINGS or _is_image_stack(path):
            from facemark.formats.scans.volumes import read_volume

            volume = read_volume(path, stage(progress, 0, 0.5), size)
        elif ending or path.is_dir() or _is_dicom_file(path):
            from facemark.formats.scans.dicom.reader import read_dicom

            volume = read_dicom(path, series, stage(progress, 0, 0.5), size, compact=compact)
        else:
            raise UnreadableError("is not a kind of scan that Facemark reads")
        from facemark.geometry.extraction import extract

        return extract(name, volume, layer, threshold, stage(progress, 0.5, 1))


def load_ct_libraries() -> None:
    """Ahead of time, for a program that has time."""
    import facemark.formats.scans.dicom.reader
    import facemark.geometry.extraction  # noqa: F401


def with_layer(
    scan: Scan, layer: Layer, threshold: float | None = None, progress: Progress | None = None
) -> Scan:
    """The skin, or the surface at another threshold, of a CT that is already read."""
    from facemark.geometry.extraction import extract

    if scan.volume is None:
        raise FacemarkError(f"{scan.name} is not a CT, so it has only the one surface.")
    return extract(scan.name, scan.volume, layer, threshold, progress or silent)


def list_series(path: Path | str) -> "list[Series]":
    """The series to choose from, best first; none if the scan is not DICOM."""
    path = Path(path)
    if _ending(path) in MESH_ENDINGS + VOLUME_ENDINGS or not (path.is_dir() or is_scan(path)):
        return []
    from facemark.formats.scans.dicom import reader

    with _naming(path):
        return [] if _is_image_stack(path) else reader.list_series(path)


def write_surface(surface: Surface, path: Path | str, frame: Frame | None = None) -> None:
    """Write the geometry and vertex colours in the format of the path's ending."""
    path = Path(path)
    check_written_ending(path)
    if _ending(path) == ".stl" and not len(surface.triangles):
        raise FacemarkError(f"{path.name} cannot hold a point cloud; use .ply.")
    from facemark.formats.scans.meshes.writing import write

    with atomic_write(path) as draft:
        write(surface, draft, _ending(path), frame)


def check_written_ending(path: Path) -> None:
    if _ending(path) not in WRITTEN_ENDINGS:
        raise FacemarkError(f"{path.name} must end in one of {', '.join(WRITTEN_ENDINGS)}.")


def specimen_name(path: Path | str) -> str:
    """A file's name without its endings, or a folder's name."""
    path = Path(path)
    if path.name.upper() == "DICOMDIR":
        path = path.parent
    if path.name in ("", ".."):
        path = path.resolve()
    stem = path.name[: len(path.name) - len(_ending(path))]
    return stem.removesuffix(".seg") or path.name


def is_scan(path: Path | str) -> bool:
    """Whether this is a file of a known kind, or a folder of DICOM or of numbered images.

    A scan counts once: an `.img` is its `.hdr`'s, and a single image is its folder's.
    """
    path, ending = Path(path), _ending(Path(path))
    if path.is_dir():
        return any(map(_is_dicom_file, walk(path))) or _holds_only_a_stack(path)
    if ending in (".tif", ".tiff"):
        return has_pages(path)
    if ending in PAIR_ENDINGS:
        return header_and_voxels(path)[:-1] == [path]
    return bool(ending) or _is_dicom_file(path)


def _is_image_stack(path: Path) -> bool:
    if _ending(path) == ".zip":
        with zipped_files(path) as members:
            return bool(zipped_images(members))
    if not (path.is_dir() or path.name.lower().endswith(IMAGE_ENDINGS)):
        return False
    return bool(stack_images(path)) and not any(map(_is_dicom_file, walk(path)))


def _holds_only_a_stack(folder: Path) -> bool:
    """Numbered images beside other scans are their textures or pictures."""
    try:
        names = [file.name.lower() for file in folder.iterdir()]
        others = (name for name in names if not name.endswith(IMAGE_ENDINGS))
        has_scans = any(name.endswith(MESH_ENDINGS + VOLUME_ENDINGS) for name in others)
        return not has_scans and bool(stack_images(folder))
    except OSError:
        return False


def _ending(path: Path) -> str:
    endings = (ending for ending in SCAN_ENDINGS if path.name.lower().endswith(ending))
    return "" if path.is_dir() else next(endings, "")


def _mesh_module(ending: str) -> ModuleType:
    return import_module(f"facemark.formats.scans.meshes.{_MESH_MODULES[ending]}")


def _is_dicom_file(path: Path) -> bool:
    try:
        return is_dicom_file(path)
    except OSError:
        return False


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into one sentence."""
    name = path.name or specimen_name(path)
    try:
        if not path.exists():
            raise UnreadableError("does not exist")
        if not path.is_dir():
            if not path.stat().st_size:
                raise UnreadableError("is empty")
            check_limit(path.stat().st_size, MOST_BYTES, "bytes")
        # Libraries warn of what the readers deal with, and pydicom quotes headers in doing so.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnsizedError as error:
        raise NoVoxelSizeError(f"{name} {error}.") from None
    except UnreadableError as error:
        raise FacemarkError(f"{name} {error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise FacemarkError(f"{name} is cut short, damaged or not a ZIP.") from None
    except OSError as error:
        cause = error.strerror or "it is damaged"
        raise FacemarkError(f"{name} could not be read: {cause}.") from None
    except MemoryError:
        raise FacemarkError(f"{name} is too large for this computer's memory.") from None
