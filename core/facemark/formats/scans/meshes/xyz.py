"""Point clouds as text: x, y and z on each line, perhaps with normals or colours after them."""

import io
import re
from pathlib import Path

import numpy as np

from facemark.formats.scans.faults import CUT_OR_DAMAGED, UnreadableError
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, frame_in
from facemark.formats.scans.meshes.text import plain_lines, without_comments

_LONGEST_PREAMBLE = 2**16


def read(path: Path) -> RawMesh:
    text = plain_lines(path.read_bytes()).replace(b'"', b" ")
    start, names, commas_part = _find_table(text[:_LONGEST_PREAMBLE])
    body = without_comments(text[start:])
    separator = b"," if commas_part else b";"
    if hole := re.search(rb"%b *%b *[-+.\d]|\n *%b *[-+.\d]" % ((separator,) * 3), body):
        line = text.count(b"\n", 0, start) + body.count(b"\n", 0, hole.end()) + 1
        raise UnreadableError(f"has an empty cell in line {line}")
    table = _numbers(body.replace(separator, b" ").replace(b",", b"."))
    width = table.shape[1]
    if (stated := re.fullmatch(rb"\s*(\d{1,18})\s*", text[:start])) and int(stated[1]) > len(table):
        raise UnreadableError(
            f"seems cut short: its first line announces {int(stated[1]):,} points, "
            f"and it holds {len(table):,}"
        )
    if len(names) == width and {b"x", b"y", b"z"} <= set(names):
        axes = [names.index(axis) for axis in (b"x", b"y", b"z")]
    elif width > 3 and (np.diff(table[:, 0]) == 1).all():  # numbered points
        axes = [1, 2, 3]
    elif commas_part and width == 6 and (table % 1 == 0).all() and table[:, 1::2].min() >= 0:
        raise UnreadableError("may use commas both between and within numbers; use semicolons")
    else:
        axes = [0, 1, 2]
    colours = _colours(np.delete(table, axes, axis=1))
    return RawMesh(table[:, axes], colours=colours, frame=frame_in(text[:start]))


def _find_table(text: bytes) -> tuple[int, list[bytes], bool]:
    """Where the numbers begin, the column names above them, and whether commas part them."""
    start = 0
    names: list[bytes] = []
    for number, line in enumerate(text.split(b"\n"), 1):
        cells = without_comments(line)
        for commas_part, separators in ((False, rb"[;\s]+"), (True, rb"[,\s]+")):
            words = [word for word in re.split(separators, cells) if word]
            plain = commas_part or not any(word.endswith(b",") for word in words)
            if len(words) >= 3 and plain and all(map(_is_number, words)):
                return start, names, commas_part
        words = re.split(rb" *[,;\t] *| +", cells.strip())
        if len(words) >= 3 and sum(map(_is_number, words)) >= max(2, len(words) - 2):
            raise UnreadableError(f"has a point without three numbers in line {number}")
        without_units = re.sub(rb"[(\[][^()\[\]]*[)\]]|_[cm]?m\b", b"", line.lower())
        names = re.findall(rb"\w+", without_units) or names
        start += len(line) + 1
    raise UnreadableError("holds no lines of x, y and z")


def _numbers(body: bytes) -> np.ndarray:
    try:
        return np.loadtxt(io.BytesIO(body), ndmin=2, encoding="latin-1")
    except ValueError as error:
        if word := re.search(r"convert string (.*) to float", str(error)):
            raise UnreadableError(f"has {word[1][:22]} where a number should be") from None
        if row := re.search(r"from (\d+) to (\d+) at row (\d+)", str(error)):
            cause = f"point {row[3]} has {row[2]} numbers, and the first has {row[1]}"
            raise UnreadableError(f"is cut short or damaged: {cause}") from None
        raise UnreadableError(CUT_OR_DAMAGED) from None


def _is_number(word: bytes) -> bool:
    return bool(
        re.fullmatch(rb"(?i)[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", word)
    )


def _colours(extra: np.ndarray) -> np.ndarray | None:
    """The first three columns in a row that hold bytes; normals and intensities do not."""
    is_byte = ((extra % 1 == 0) & (extra >= 0) & (extra <= 255)).all(axis=0)
    for first in range(extra.shape[1] - 2):
        if is_byte[first : first + 3].all() and extra[:, first : first + 3].max() > 1:
            return as_colours(extra[:, first : first + 3])
    return None
