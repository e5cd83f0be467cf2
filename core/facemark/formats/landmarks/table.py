"""The landmark formats, and reading and writing by file ending."""

import re
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import distinct_names
from facemark.errors import FacemarkError
from facemark.files import atomic_write
from facemark.formats.landmarks import (
    amira,
    fcsv,
    idav,
    losses,
    markups,
    morphologika,
    nts,
    picked_points,
    sheets,
    tps,
)
from facemark.formats.landmarks.points import MAX_BYTES, MalformedError

Reader = Callable[[bytes, str], list[LandmarkSet]]  # from a file's content and its bare name
ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # for text without a byte-order mark
EACH_SPECIMEN = "{specimen}"  # in a file name, asks for one file a specimen
WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]  # the first is the usual one
    read: Reader
    write: Callable[[Sequence[LandmarkSet]], str | bytes] | None = None
    holds_status: bool = False
    one_specimen: bool = False
    one_matrix: bool = False  # every specimen has the same landmarks


def _text(parse: Callable[[str, str], list[LandmarkSet]]) -> Reader:
    def read(data: bytes, name: str) -> list[LandmarkSet]:
        from bs4 import UnicodeDammit  # slow to import, and writing does without

        text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""
        if "\0" in text:
            raise MalformedError("it is not a text file")
        text = text.replace("\N{NO-BREAK SPACE}", " ")
        # Beside line feeds a carriage return ends no line: real fcsv files have them mid-row.
        return parse(text.replace("\r", "" if "\n" in text else "\n"), name)

    return read


def _read_plain(text: str, name: str) -> list[LandmarkSet]:
    """Files ending in .txt, .csv or .tsv hold more than tables, so their content decides."""
    for module in (morphologika, fcsv):
        if module.recognises(text):
            return module.read(text, name)
    return sheets.read_csv(text, name)


FORMATS = (
    Format("CSV", (".csv",), _text(_read_plain), sheets.write_long, holds_status=True),
    Format("Wide CSV", (".wide.csv",), _text(_read_plain), sheets.write_wide, one_matrix=True),
    Format("Excel", (".xlsx",), sheets.read_xlsx, sheets.write_xlsx, holds_status=True),
    Format("Slicer markups", (".mrk.json", ".json"), _text(markups.read), markups.write, True),
    Format("Slicer fiducials", (".fcsv",), _text(fcsv.read), fcsv.write, True, one_specimen=True),
    Format("TPS", (".tps",), _text(tps.read), tps.write, one_matrix=True),
    Format("NTS", (".nts",), _text(nts.read), nts.write, one_matrix=True),
    Format("IDAV DTA", (".dta",), _text(nts.read), nts.write_dta, one_matrix=True),
    Format("Morphologika", (".txt",), _text(_read_plain), morphologika.write, one_matrix=True),
    Format("MeshLab", (".pp",), _text(picked_points.read), picked_points.write, one_specimen=True),
    Format("Tab-separated table", (".tsv",), _text(_read_plain)),
    Format("IDAV", (".pts",), _text(idav.read)),
    Format("Amira", (".landmarkAscii",), _text(amira.read)),
)
WRITABLE_FORMATS = tuple(each for each in FORMATS if each.write)
LANDMARK_ENDINGS = tuple(ending for each in FORMATS for ending in each.endings)


def _ending(path: Path) -> str:
    """The longest known ending of the file's name, or none."""
    fitting = [end for end in LANDMARK_ENDINGS if path.name.lower().endswith(end.lower())]
    return max(fitting, key=len, default="")


def _format(path: Path, choices: Sequence[Format], verb: str) -> Format:
    for each in choices:
        if _ending(path) in each.endings:
            return each
    endings = ", ".join(each.endings[0] for each in choices)
    raise FacemarkError(f"{path.name} has none of the endings that Facemark {verb}: {endings}.")


def output_format(path: Path) -> Format:
    return _format(path, WRITABLE_FORMATS, "writes landmarks as")


def is_landmark_file(path: Path) -> bool:
    """By the ending alone."""
    return bool(_ending(path))


def bare_name(path: Path) -> str:
    """The file's name without its format's ending."""
    return path.name[: len(path.name) - len(_ending(path))]


def read_landmarks(path: Path) -> list[LandmarkSet]:
    """Every specimen in the file: at least one, each with a name of its own."""
    reader = _format(path, FORMATS, "reads landmarks from").read
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MalformedError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")
        if not (data := path.read_bytes()):
            raise MalformedError("it is empty")
        if not (sets := reader(data, bare_name(path) or path.name)):
            raise MalformedError("it holds no landmarks")
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be read: {error.strerror}.") from error
    except MalformedError as error:
        raise FacemarkError(f"{path.name} could not be read: {error}.") from error
    return _named_apart(sets)


def write_landmarks(sets: Sequence[LandmarkSet], path: Path) -> list[str]:
    """Write in the format of the ending. Returns sentences on anything that had to change.

    `{specimen}` in the name gives one file a specimen. So does a format that holds only one,
    when given several: `out.fcsv` becomes `out-A.fcsv` and `out-B.fcsv`.
    """
    chosen = output_format(path)
    assert chosen.write
    if not sets:
        raise FacemarkError(f"{path.name} was not written: there are no landmarks.")
    sets = _named_apart(sets)
    notes: list[str] = []
    if not chosen.holds_status:
        sets, notes = losses.without_estimates(sets)
    if (pattern := _pattern(sets, path)) != path:
        notes.append(f"The format holds one specimen, so each was written to {pattern.name}.")
    if chosen.one_matrix:
        sets, matched = losses.as_one_matrix(sets)
        notes += matched

    contents = [[each] for each in sets] if EACH_SPECIMEN in pattern.name else [sets]
    for target, content in zip(
        landmark_files([each.specimen for each in sets], path), contents, strict=True
    ):
        data = chosen.write(content)
        with atomic_write(target) as draft:
            draft.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
    return notes


def landmark_files(specimens: Sequence[str], path: Path) -> list[Path]:
    """The files that `write_landmarks` writes for specimens of these names."""
    pattern = _pattern(specimens, path)
    if EACH_SPECIMEN not in pattern.name:
        return [path]
    names = file_stems(distinct_names(specimens, fold=str))
    return [pattern.with_name(pattern.name.replace(EACH_SPECIMEN, name)) for name in names]


def _pattern(sets: Sized, path: Path) -> Path:
    if output_format(path).one_specimen and len(sets) > 1 and EACH_SPECIMEN not in path.name:
        return path.with_name(f"{bare_name(path)}-{EACH_SPECIMEN}{_ending(path)}")
    return path


def file_safe(specimen: str) -> str:
    """The name as it can stand in a file's name on any system."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", specimen[:100])
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name


def file_stems(specimens: Sequence[str]) -> list[str]:
    """Safe names that differ even where letter case does not count."""
    return distinct_names(list(map(file_safe, specimens)))


def _named_apart(sets: Sequence[LandmarkSet]) -> list[LandmarkSet]:
    names = distinct_names([each.specimen for each in sets], fold=str)
    return [replace(each, specimen=name) for each, name in zip(sets, names, strict=True)]
