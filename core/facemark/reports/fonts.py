"""The shipped fonts, between which any living alphabet prints as itself on any computer."""

from functools import cache
from pathlib import Path

from facemark_resources import FONTS

FAMILIES = ("Noto Sans", "Droid Sans Fallback")  # tried first; the rest are found as needed
_IN_THE_MAIN_FONT = {*map(chr, range(0x250)), *"\u2013\u2014\u2018\u2019\u201c\u201d\u2026"}


def printable(text: str) -> str:
    """A sign that no font has shows as its code, so that two IDs never look the same."""
    if text.isascii() and text.isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return "".join(sign if _can_print(sign) else f"[U+{ord(sign):04X}]" for sign in text)


def plot_families(text: str) -> list[str]:
    """For matplotlib: its own font, and then those that this text needs, which it is told of."""
    from matplotlib.font_manager import FontProperties, fontManager

    files = dict.fromkeys(_font_for(sign) for sign in set(text) - _IN_THE_MAIN_FONT)
    for file in filter(None, files):
        fontManager.addfont(file)
    return ["DejaVu Sans", *(FontProperties(fname=file).get_name() for file in filter(None, files))]


def _can_print(sign: str) -> bool:
    if sign in _IN_THE_MAIN_FONT:
        return sign.isprintable() or sign in "\n\xa0"
    return _font_for(sign) is not None and not "\u202a" <= sign <= "\u202e"  # these reorder text


@cache
def _font_for(sign: str) -> Path | None:
    files = sorted(FONTS.glob("*.ttf"), key=lambda f: (f.stem != "NotoSans-Regular", f.stem))
    return next((file for file in files if ord(sign) in _signs(file)), None)


@cache
def _signs(file: Path) -> frozenset[int]:
    from fontTools.ttLib import TTFont  # most texts do without

    with TTFont(file, lazy=True) as font:
        font.setGlyphOrder(list(map(str, range(font["maxp"].numGlyphs))))  # names are slow to read
        return frozenset(font.getBestCmap() or ())
