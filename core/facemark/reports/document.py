"""A document as a list of blocks, which Typst sets by the template `report.typ`.

They reach it as data, so no user's text can ever be taken for markup.
"""

from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
import typst
from PIL import Image

from facemark.files import atomic_write
from facemark.reports.diagram import Diagram
from facemark.reports.fonts import FAMILIES, printable
from facemark_resources import FONTS, REPORT_TEMPLATE

_WELL_FILLED = 0.55  # of the last page
_MOST_SQUEEZE, _MOST_STRETCH = 1.0, 3.0  # points, above and below each row of a table
_PAGE_POINTS = 740  # the height of a page's text


class Block(msgspec.Struct, tag=str.lower, tag_field="kind", frozen=True):
    pass


class Title(Block, frozen=True):
    text: str


class Heading(Block, frozen=True):
    text: str


class Paragraph(Block, frozen=True):
    text: str
    strong: bool = False
    leads: bool = False  # it stays on the page of what follows


class Entry(msgspec.Struct, frozen=True):
    """A cell with more than plain text."""

    text: str
    note: str = ""  # follows in grey
    strong: bool = False


class TextTable(Block, frozen=True):
    """A table. Without `headings`, its first column names each row."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Entry]]
    shares: Sequence[float]  # of the width
    right: Sequence[int] = ()  # the columns of numbers


class Figures(Block, frozen=True):
    """Diagrams side by side, which no page break parts."""

    svgs: Sequence[str]
    shares: Sequence[float]
    caption: str = ""
    leads: bool = False  # it stays on the page of what follows


class Signatures(Block, frozen=True):
    signers: Sequence[tuple[str, str]]  # a role, and a name or nothing


def picture_svg(png: bytes) -> tuple[str, float]:
    """A picture as a diagram, and its width over its height."""
    diagram = Diagram(*Image.open(BytesIO(png)).size)
    diagram.picture(png)
    return diagram.svg(), diagram.width / diagram.height


def write_pdf(blocks: Sequence[Block], name: str, footer: str, path: Path) -> None:
    """As PDF/A, for archives. Rows are spaced so that the last page is well filled."""
    inputs = _inputs(blocks, name=name, footer=footer)
    rows = sum(len(block.rows) for block in blocks if isinstance(block, TextTable))
    fills = {0.0: _last_page_fill(inputs, 0.0)}
    pages, share = divmod(fills[0.0], 1)
    if pages and share < _WELL_FILLED:
        per_page = _PAGE_POINTS / (2 * rows or 1)
        squeeze, stretch = (share + 0.1) * per_page, (_WELL_FILLED + 0.15 - share) * per_page
        for spacing in (-squeeze, min(stretch, _MOST_STRETCH), -_MOST_SQUEEZE):
            if spacing >= -_MOST_SQUEEZE and max(f % 1 for f in fills.values()) < _WELL_FILLED:
                fills[spacing] = _last_page_fill(inputs, spacing)
    spacing = max(fills, key=lambda each: fills[each] % 1)
    pdf = _compiler(inputs, spacing).compile(format="pdf", pdf_standards="a-2b", pdf_tags=False)
    _write(pdf, path)


def write_png(blocks: Sequence[Block], width_points: float, ppi: float, path: Path) -> None:
    """As one picture, as tall as it needs to be."""
    _write(_compiler(_inputs(blocks, width=width_points), 0).compile(format="png", ppi=ppi), path)


def _write(data: Any, path: Path) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(data)


def _inputs(blocks: Sequence[Block], **page: object) -> dict[str, str]:
    document = {"blocks": msgspec.to_builtins(blocks), "fonts": FAMILIES, **page}
    return {"document": msgspec.json.encode(_printable(document)).decode()}


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each if key == "svgs" else _printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


def _compiler(inputs: dict[str, str], spacing: float) -> typst.Compiler:
    return typst.Compiler(
        REPORT_TEMPLATE, font_paths=_fonts(), sys_inputs=inputs | {"spacing": f"{spacing:.2f}"}
    )


def _last_page_fill(inputs: dict[str, str], spacing: float) -> float:
    """The document's length in pages, with the last one's as a fraction."""
    return float(_compiler(inputs, spacing).query("<end>", field="value", one=True))


@cache
def _fonts() -> typst.Fonts:
    """None of the computer's own, so that a report looks the same wherever it is made."""
    return typst.Fonts(include_system_fonts=False, font_paths=[FONTS])
