"""The landmark formats, and reading and writing by file ending."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import distinct_names
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError
from facemark.files import atomic_write, remove_file
from facemark.formats.landmarks import (
    amira,
    checkpoint,
    fcsv,
    idav,
    losses,
    markups,
    morphologika,
    nts,
    picked_points,
    record,
    sheets,
    sliders,
    tps,
)
from facemark.formats.landmarks.points import MAX_BYTES, MalformedError, reading
from facemark.formats.spreadsheet import decoded

Reader = Callable[[bytes, str], list[LandmarkSet]]  # from a file's content and its bare name
EACH_SPECIMEN = "{specimen}"  # in a file name, asks for one file a specimen
WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$)", re.IGNORECASE)
RECORD_ENDING = ".record"  # of the file beside a table that has no room for a comment
# Whatever a text file is called, its opening says more surely what it is.
RECOGNISED = (markups, picked_points, amira, checkpoint, idav, fcsv, nts, morphologika, tps)
OPENING = 10_000  # characters


class Scaling(Enum):
    """Who can read a scale that was set from a known distance."""

    ANYONE = "anyone"
    FACEMARK = "Facemark"
    NOBODY = "nobody"


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]  # the first is the usual one
    read: Reader
    write: Callable[[Sequence[LandmarkSet]], str | bytes] | None = None
    holds_status: bool = False  # where other programs show it, and not only in a `record`
    one_specimen: bool = False
    one_matrix: bool = False  # every specimen has the same landmarks
    scaling: Scaling = Scaling.FACEMARK
    record_beside: bool = False


def _text(parse: Callable[[str, str], list[LandmarkSet]]) -> Reader:
    def read(data: bytes, name: str) -> list[LandmarkSet]:
        if "\0" in (text := decoded(data)):
            raise MalformedError("it is not a text file")
        opening = text[:OPENING].lstrip()
        known = next((module.read for module in RECOGNISED if module.recognises(opening)), parse)
        return known(text, name)

    return read


_table = _text(sheets.read_csv)
FORMATS = (
    Format("CSV", (".csv",), _table, sheets.write_long, True, scaling=Scaling.ANYONE),
    Format(
        "Wide CSV",
        (".wide.csv",),
        _table,
        sheets.write_wide,
        one_matrix=True,
        scaling=Scaling.NOBODY,
        record_beside=True,
    ),
    Format("Excel", (".xlsx",), sheets.read_xlsx, sheets.write_xlsx, True, scaling=Scaling.ANYONE),
    # SlicerMorph reads only the first specimen of a file.
    Format(
        "Slicer markups",
        (".mrk.json", ".json"),
        _text(markups.read),
        markups.write,
        True,
        one_specimen=True,
    ),
    Format("Slicer fiducials", (".fcsv",), _text(fcsv.read), fcsv.write, True, one_specimen=True),
    Format("TPS", (".tps",), _text(tps.read), tps.write, one_matrix=True, scaling=Scaling.ANYONE),
    Format("NTS", (".nts",), _text(nts.read), nts.write, one_matrix=True),
    Format("IDAV DTA", (".dta",), _text(nts.read), nts.write_dta, one_matrix=True),
    Format("Morphologika", (".txt",), _table, morphologika.write, one_matrix=True),
    Format("MeshLab", (".pp",), _text(picked_points.read), picked_points.write, one_specimen=True),
    Format("Tab-separated table", (".tsv",), _table),
    Format("IDAV", (".pts",), _text(idav.read)),
    Format("Amira", (".landmarkAscii",), _text(amira.read)),
    Format("Checkpoint", (".ckpt",), _text(checkpoint.read)),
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
    chosen = _format(path, FORMATS, "reads landmarks from")
    with reading(path.name):
        if path.stat().st_size > MAX_BYTES:
            raise MalformedError(f"it is larger than the limit of {MAX_BYTES // 2**30} GB")
        if not (data := path.read_bytes()):
            raise MalformedError("it is empty")
        if not (sets := chosen.read(data, bare_name(path) or path.name)):
            raise MalformedError("it holds no landmarks")
        if chosen.record_beside and (beside := _record_file(path)).is_file():
            sets = record.restore_all(sets, record.in_json(beside.read_bytes()))
    return _named_apart(sets)


def write_landmarks(
    sets: Sequence[LandmarkSet], path: Path, *, keep_estimates: bool = False
) -> list[str]:
    """Write in the format of the ending. Returns sentences on anything that had to change.

    `{specimen}` in the name gives one file a specimen. So does a format that holds only one,
    when given several: `out.fcsv` becomes `out-A.fcsv` and `out-B.fcsv`. Where other programs
    could not tell an estimate from a landmark, it is written only with `keep_estimates`.
    """
    chosen = output_format(path)
    assert chosen.write
    if not sets:
        raise FacemarkError(f"{path.name} was not written: there are no landmarks.")
    sets, notes = _prepared(_named_apart(sets), chosen, keep_estimates)
    pattern = _pattern(len(sets), path)
    if pattern != path:
        notes.append(f"The format holds one specimen, so each was written to {pattern.name}.")
    contents = [[each] for each in sets] if EACH_SPECIMEN in pattern.name else [sets]
    targets = landmark_files([each.specimen for each in sets], path)
    for target, content in zip(targets, contents, strict=True):
        data = chosen.write(content)
        data = data.encode(errors="replace") if isinstance(data, str) else data
        if len(data) > MAX_BYTES:
            raise FacemarkError(
                f"{target.name} would be over the {MAX_BYTES // 2**30} GB that Facemark reads; "
                f"put {EACH_SPECIMEN} in its name."
            )
        beside = sliders.tables(content, target) if chosen.one_matrix else {}
        notes += [f"{each.name} tells geomorph which points slide." for each in beside]
        if chosen.record_beside and any(map(_needs_record, content)):
            beside[_record_file(target)] = record.as_json(content)
        for file, written in (*beside.items(), (target, data)):  # so it never lacks its record
            with atomic_write(file) as draft:
                draft.write_bytes(written)
        for file in _files_beside(target).difference(beside):  # they tell of the points before
            remove_file(file)
    if chosen.record_beside and any(map(_needs_record, sets)):
        notes.append(
            f"Keep {_record_file(pattern).name} beside the table: it holds the points' status."
        )
    return notes


def _prepared(sets: list[LandmarkSet], chosen: Format, keep_estimates: bool) -> losses.Prepared:
    steps: list[Callable[[list[LandmarkSet]], losses.Prepared]] = []
    steps.append(losses.doubting_loose_parts if chosen.holds_status else losses.without_loose_parts)
    if not (chosen.holds_status or keep_estimates):
        steps.append(losses.without_estimates)
    if chosen.scaling is Scaling.NOBODY:
        steps.append(losses.without_scales)
    if chosen.one_matrix:
        steps.append(partial(losses.as_one_matrix, own_scales=chosen.scaling is Scaling.ANYONE))
        steps.append(sliders.with_shared_curves)
    sets, notes = list(map(losses.without_false_unit, sets)), []
    for step in steps:
        sets, said = step(sets)
        notes += said
    if not chosen.holds_status:
        notes += losses.unseen_doubts(sets)
    if chosen.scaling is Scaling.FACEMARK:
        notes += losses.unseen_scale(sets)
    return sets, notes


def _needs_record(landmarks: LandmarkSet) -> bool:
    """Whether the coordinates alone would give other measurements, or surer ones."""
    is_unreviewed = set(landmarks.statuses) & {Status.PREDICTED, Status.DOUBTFUL, Status.ESTIMATED}
    is_sized = landmarks.unit_guessed or landmarks.unit not in (None, Unit.MM)
    return any((is_unreviewed, is_sized, landmarks.contacts, landmarks.curves, landmarks.parts))


def _record_file(table: Path) -> Path:
    return table.with_name(table.name + RECORD_ENDING)


def _files_beside(file: Path) -> set[Path]:
    """Those that may be written with a landmark file."""
    chosen = output_format(file)
    tables = sliders.table_files(file) if chosen.one_matrix else ()
    return {*tables, _record_file(file)} if chosen.record_beside else {*tables}


def possible_outputs(specimens: Sequence[str], path: Path) -> list[Path]:
    """Every path that writing these specimens may replace, even if all but one of them fail."""
    files = landmark_files(specimens, path) + ([] if EACH_SPECIMEN in path.name else [path])
    return list(dict.fromkeys([*files, *(each for file in files for each in _files_beside(file))]))


def landmark_files(specimens: Sequence[str], path: Path) -> list[Path]:
    """The landmark files that `write_landmarks` writes for specimens of these names."""
    pattern = _pattern(len(specimens), path)
    if EACH_SPECIMEN not in pattern.name:
        return [path]
    names = file_stems(distinct_names(specimens, fold=str))
    return [pattern.with_name(pattern.name.replace(EACH_SPECIMEN, name)) for name in names]


def _pattern(specimens: int, path: Path) -> Path:
    if output_format(path).one_specimen and specimens > 1 and EACH_SPECIMEN not in path.name:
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
