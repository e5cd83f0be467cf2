"""Text as other systems save it, in the one form that the libraries read."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from facemark.formats.scans.faults import UnreadableError

BLOCK_BYTES = 2**22
_PLAIN = bytes.maketrans(b"\t,ABCDEFGHIJKLMNOPQRSTUVWXYZ", b" .abcdefghijklmnopqrstuvwxyz")


def plain_lines(text: bytes) -> bytes:
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"#" in text:  # old Windows programs' way to write what is not a number
        text = re.sub(rb"#(?<=1\.#)(?:IND|INF|QNAN)\d*", b"\0", text).replace(b"1.\0", b"nan")
    return text.replace(b"nan(ind)", b"nan") if b"(" in text else text


def numbers_in(text: bytes) -> np.ndarray:
    """All the numbers of a text that holds nothing else, as doubles."""
    values = [np.empty(0)]
    for block in filter(bytes.strip, blocks(plain_lines(text).replace(b",", b"."))):
        whole = not block.translate(None, b"0123456789 \t\n")  # these parse several times faster
        try:
            values.append(np.fromstring(block, np.int64 if whole else float, sep=" "))
        except ValueError:
            raise UnreadableError("is damaged: it has a word where a number should be") from None
    return np.concatenate(values)


def plain_numbers(text: bytes) -> bytes:
    """In lower case, without decimal commas, tabs, plus signs, leading zeros or comments."""
    return re.sub(rb" 00*(?=\d)", b" ", without_comments(text).translate(_PLAIN, b"+"))


def without_comments(text: bytes) -> bytes:
    return re.sub(rb"#.*", b"", text) if b"#" in text else text


def blocks(text: bytes) -> Iterator[bytes]:
    """The text in pieces, cut just before a line end. The window's thread runs between them."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + BLOCK_BYTES) % (len(text) + 1)
        yield text[start:end]
        start = end
