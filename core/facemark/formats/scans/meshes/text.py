"""Lines of numbers, parsed a block at a time."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facemark.formats.scans.faults import UnreadableError
from facemark.formats.scans.meshes.raw import spans

BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Rows:
    """The numbers of N lines that are not blank."""

    values: np.ndarray  # float64, line after line
    counts: np.ndarray  # (N,)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    def between(self, first: int, last: int) -> "Rows":
        start, counts = self.counts[:first].sum(), self.counts[first:last]
        return Rows(self.values[start : start + counts.sum()], counts)

    def columns(self, count: int) -> np.ndarray:
        """The first `count` numbers (N, count) of each line."""
        if (self.counts < count).any():
            raise UnreadableError("is cut short or damaged: a line has too few numbers")
        return self.values[self.starts[:, None] + np.arange(count)]

    def take(self, first: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """From each line, `counts` (N,) numbers from its column `first` (N,) on."""
        if not ((counts >= 0) & (first + counts <= self.counts)).all():
            raise UnreadableError("is cut short or damaged: a line has too few numbers")
        return self.values[spans(self.starts + first, counts.astype(np.int64))]


def read_text(path: Path) -> bytes:
    return plain_lines(path.read_bytes().removeprefix(codecs.BOM_UTF8))


def plain_lines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def without_comments(text: bytes) -> bytes:
    return re.sub(rb"#[^\n]*", b"", text)


def blocks(text: bytes) -> Iterator[bytes]:
    """The text in pieces of whole lines, each with its line end."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + BLOCK_BYTES) + 1 or len(text)
        yield text[start:end].removesuffix(b"\n") + b"\n"
        start = end


def read_rows(text: bytes) -> Rows:
    """Numbers parted by spaces or tabs. A comma is a decimal mark."""
    values, counts = [np.empty(0)], [np.empty(0, np.int64)]
    for block in blocks(text):
        words = count_words(block)
        counts.append(words[words > 0])
        if words.any():
            values.append(_numbers(block.replace(b",", b"."), words.sum()))
    return Rows(np.concatenate(values), np.concatenate(counts))


def count_words(block: bytes) -> np.ndarray:
    """The number of words on each line of a block."""
    letters = np.frombuffer(block, np.uint8)
    ink = letters > ord(" ")
    word_ends = np.flatnonzero(ink[:-1] > ink[1:])
    return np.diff(np.searchsorted(word_ends, np.flatnonzero(letters == ord("\n"))), prepend=0)


def _numbers(block: bytes, count: int) -> np.ndarray:
    if b"#" in block:
        block = re.sub(rb"1\.#(?:IND|INF|QNAN)\d*", b"nan", block)  # from old Windows programs
    whole = not block.translate(None, b"0123456789 \t\n")  # these parse several times faster
    try:
        values = np.fromstring(block, np.int64 if whole else float, sep=" ")
        if len(values) == count:
            return values.astype(float, copy=False)
    except ValueError:
        pass
    word = next((word for word in block.split() if not is_number(word)), b"?")
    raise UnreadableError(f"has {word[:20].decode('latin-1')!a} where a number should be")


def is_number(word: bytes) -> bool:
    try:
        float(word.replace(b",", b"."))
    except ValueError:
        return False
    return True
