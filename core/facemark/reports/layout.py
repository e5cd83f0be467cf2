"""The report's page, type and tables. Every string that passes through here stays plain text."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
from reportlab import rl_config
from reportlab.lib import colors
from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, LongTable, Paragraph, SimpleDocTemplate

rl_config.useA85 = False  # encoding the pictures as text is slow, and a quarter larger

MARGIN = 18 * mm
_PADDING = 12  # what SimpleDocTemplate keeps inside the margins
WIDTH, HEIGHT = (side - 2 * MARGIN - _PADDING for side in A4)


@cache
def _font(bold: bool = False) -> TTFont:
    """DejaVu, which matplotlib ships: PDF's built-in fonts lack most of the world's names."""
    name = "DejaVuSans-Bold" if bold else "DejaVuSans"
    font = TTFont(name, Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf")
    registerFont(font)
    return font


def _printable(words: str, bold: bool = False) -> str:
    """A letter that the font lacks shows as its code, so that two IDs never look the same."""
    glyphs = _font(bold).face.charToGlyph
    return "".join(c if c.isspace() or ord(c) in glyphs else f"[U+{ord(c):04X}]" for c in words)


def _paragraph(words: str, size: float, bold: bool = False, **style: float) -> Paragraph:
    markup = escape(_printable(words, bold)).replace("\n", "<br/>")
    look = ParagraphStyle(
        "", fontName=_font(bold).fontName, fontSize=size, leading=1.3 * size, **style
    )
    return Paragraph(markup, look)


def title(words: str) -> Paragraph:
    return _paragraph(words, 17, bold=True, spaceAfter=10)


def heading(words: str) -> Paragraph:
    return _paragraph(words, 12, bold=True, spaceBefore=14, spaceAfter=4)


def text(words: str) -> Paragraph:
    return _paragraph(words, 8, spaceAfter=5)


def table(
    header: Sequence[str] | None,
    rows: Sequence[Sequence[str]],
    shares: Sequence[float],
    right: Sequence[int] = (),
) -> LongTable:
    """Columns as wide as their `shares`; those in `right` hold numbers."""

    def cells(row: Sequence[str], bold: bool = False) -> list[Paragraph]:
        return [
            _paragraph(str(cell), 7.5, bold, alignment=TA_RIGHT if column in right else TA_LEFT)
            for column, cell in enumerate(row)
        ]

    return LongTable(
        ([cells(header, bold=True)] if header else []) + [cells(row) for row in rows],
        [WIDTH * share / sum(shares) for share in shares],
        repeatRows=1 if header else 0,
        splitInRow=1,  # a cell may be taller than a page
        style=[
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
            ("LINEBELOW", (0, 0), (-1, -1), 0.25, colors.lightgrey),
            ("TOPPADDING", (0, 0), (-1, -1), 1.5),
            ("BOTTOMPADDING", (0, 0), (-1, -1), 1.5),
        ],
    )


def build(story: Sequence[Flowable], name: str, path: Path) -> None:
    def footer(canvas: Canvas, document: SimpleDocTemplate) -> None:
        canvas.setFont(_font().fontName, 7)
        canvas.drawString(MARGIN + _PADDING / 2, MARGIN / 2, _printable(name)[:90])
        canvas.drawRightString(A4[0] - MARGIN - _PADDING / 2, MARGIN / 2, f"Page {document.page}")

    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), MARGIN)
    document = SimpleDocTemplate(
        str(path), pagesize=A4, title=name, author="", subject="", creator="Facemark", **margins
    )
    document.build(list(story), footer, footer)
