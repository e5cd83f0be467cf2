"""Which files make a scan. Importing this loads no large library."""

import re
from pathlib import Path, PurePath
from typing import TypeVar

from facemark.formats.scans.dicom.files import Opener, is_dicom_file, looks_like_dicom, walk
from facemark.formats.scans.faults import MOST_FILES
from facemark.formats.scans.meshes.materials import files_named_by

IMAGE_ENDINGS = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg", ".jp2")
PAIR_ENDINGS = (".hdr", ".img", ".hdr.gz", ".img.gz")  # Analyze, and NIfTI in two files
FEWEST_IMAGES = 10  # fewer numbered images are photographs, not slices
LONGEST_HEADER = 2**24  # enough to list the most files that a scan may have
_STACK_SIDECARS = (".log", ".xtekct", ".vgi", ".pca", ".pcr", ".info")  # micro-CT scanners' records
_DATA_FILE = re.compile(r"^[ \t]*(?:ElementDataFile[ \t]*=|data ?file:)(.*)", re.I | re.M | re.S)
_USUAL_HEADER = 2**14
_NRRD_END = re.compile(rb"\n\r?\n")
_METAIMAGE_END = re.compile(rb"ElementDataFile[ \t]*=[ \t]*(?i:LOCAL)[ \t]*\r?\n")
_NUMBERED_FILES = re.compile(r"([^%]*%\d{0,2}d[^%]*?)((?:\s+-?\d+)*)")
_NUMBERED_IMAGE = re.compile(r"(.*?)(\d+)(\D*)")
_Name = TypeVar("_Name", bound=PurePath)


def checksummed_files(path: Path) -> list[Path]:
    """The files that hold a scan's shape, which its checksum covers. May raise OSError."""
    name = path.name.lower()
    if path.is_dir() or name == "dicomdir":
        folder = path if path.is_dir() else path.parent
        return list(filter(is_dicom_file, walk(folder))) or stack_images(folder)
    if name.endswith((".mhd", ".nhdr", ".mha", ".nrrd")):  # any may name files for its voxels
        return [path, *_data_files(path)]
    if name.endswith(PAIR_ENDINGS) and len(pair := header_and_voxels(path)) == 2:
        return pair
    if is_dicom_file(path):
        from facemark.formats.scans.dicom.reader import files_of_series

        return files_of_series(path)
    return (name.endswith(IMAGE_ENDINGS) and stack_images(path)) or [path]


def all_files(path: Path) -> list[Path]:
    """Every file that belongs to a scan, so that no output may land on it.

    A material or a texture that the scan names is listed even if it is not there.
    """
    files = [] if path.is_dir() else [path]
    for find in (checksummed_files, files_named_by, _sidecars):
        try:
            files += find(path)
        except OSError:  # reading the scan will say why
            continue
    return list(dict.fromkeys(files))


def header_and_voxels(path: Path) -> list[Path]:
    """The `.hdr` and the `.img` of a pair, given either; only those that are there."""
    stem = re.sub(r"(?i)\.(hdr|img)(\.gz)?$", "", path.name)
    halves = []
    for ending in (".hdr", ".img"):
        names = [stem + each for end in (ending, f"{ending}.gz") for each in (end, end.upper())]
        found = [path] if path.name in names else map(path.with_name, names)
        halves += list(filter(Path.is_file, found))[:1]
    return halves


def stack_images(path: Path) -> list[Path]:
    """The numbered images that one belongs to, or a folder's longest run of them, in order."""
    files = sorted((path if path.is_dir() else path.parent).iterdir())
    found = _longest_run(files, None if path.is_dir() else path)
    return [] if found and has_pages(found[0]) else found


def zipped_images(members: list[tuple[PurePath, Opener]]) -> list[tuple[PurePath, Opener]]:
    """As `stack_images` for a ZIP's files. Pictures that come with DICOM are no stack."""
    openers = dict(members)
    found = _longest_run(list(openers), None)
    for _, opened in members if found else ():
        with opened() as file:
            if looks_like_dicom(file.read(132)):
                return []
    return [(name, openers[name]) for name in found]


def _longest_run(files: list[_Name], holding: _Name | None) -> list[_Name]:
    runs: dict[tuple, list[_Name]] = {}
    for file in files:
        is_image = file.suffix.lower() in IMAGE_ENDINGS and not file.name.startswith(".")
        if is_image and (parts := _NUMBERED_IMAGE.fullmatch(file.stem)):
            runs.setdefault((file.parent, parts[1], parts[3], file.suffix.lower()), []).append(file)
    found = max(
        (run for run in runs.values() if not holding or holding in run), key=len, default=[]
    )
    return sorted(found, key=image_number) if len(found) >= FEWEST_IMAGES else []


def image_number(image: PurePath) -> int:
    return int(re.findall(r"\d+", image.stem)[-1])


def has_pages(tiff: Path) -> bool:
    """Whether a TIFF file holds a whole stack."""
    if not tiff.name.lower().endswith((".tif", ".tiff")):
        return False
    import tifffile

    try:
        with tifffile.TiffFile(tiff) as file:
            stated = (file.imagej_metadata or {}).get("images", 0)  # it may list only one page
            return max(stated, len(file.pages)) >= FEWEST_IMAGES
    except Exception:  # tifffile raises many kinds; reading the scan will say what is wrong
        return False


def _data_files(header: Path) -> list[Path]:
    """The voxels' files: one, a list of them, or a pattern such as `slice%03d.raw 1 90 1`."""
    with header.open("rb") as file:
        start = file.read(_USUAL_HEADER)
        end = _NRRD_END if start.startswith(b"NRRD") else _METAIMAGE_END
        voxels = end.search(start) or end.search(start := start + file.read(LONGEST_HEADER))
    text = start[: voxels.start() if voxels else None].decode(errors="surrogateescape")
    if not (found := _DATA_FILE.search(text)):
        return []
    first, *rest = (line.strip() for line in found[1].split("\n"))
    if first.split()[:1] == ["LIST"]:
        names = [name for name in rest if name]
    elif pattern := _NUMBERED_FILES.fullmatch(first):
        names = [pattern[1] % number for number in _numbers(pattern[2], text)[:MOST_FILES]]
    else:
        names = [first]
    files = [header.parent / name for name in names if "\0" not in name]
    # MetaImage looks for the packed file where the named one is not there.
    return [file if file.exists() else _packed(file) for file in files]


def _packed(file: Path) -> Path:
    return next((each for end in (".gz", ".Z") if (each := Path(f"{file}{end}")).exists()), file)


def _numbers(limits: str, header: str) -> range:
    """A pattern's first, last and step, of which MetaImage may leave out the later ones."""
    slices = re.search(r"(?m)^\s*DimSize\s*=.*?(\d+)\s*$", header)
    given = [int(word) for word in limits.split()]
    first = given[0] if given else 1
    last = given[1] if len(given) > 1 else first + (int(slices[1]) if slices else 1) - 1
    step = (given[2] if len(given) > 2 else 1) or 1
    return range(first, last + (1 if step > 0 else -1), step)


def _sidecars(path: Path) -> list[Path]:
    """What other programs keep beside a scan, and Facemark does not read."""
    name = path.name.lower()
    if path.is_dir() or name.endswith(IMAGE_ENDINGS):
        beside = (path if path.is_dir() else path.parent).iterdir()
        records = [file for file in beside if file.suffix.lower() in _STACK_SIDECARS]
        return records if records and stack_images(path) else []
    if not name.endswith((".nii", ".nii.gz", *PAIR_ENDINGS)):
        return []
    stem = re.sub(r"(?i)\.\w+(\.gz)?$", "", path.name)
    found = filter(Path.is_file, (path.with_name(stem + ending) for ending in (".json", ".mat")))
    return [file for file in found if b'"markups"' not in file.read_bytes()]
