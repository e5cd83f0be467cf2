"""A diagram as SVG, which a report prints and the window shows. Its text stays plain text."""

from base64 import b64encode
from html import escape

import numpy as np

from facemark.reports.fonts import FAMILIES, printable

# The corners of each marker, within a circle of radius 1.
_CORNERS = {
    "triangle": [(0, -1.25), (1.15, 0.8), (-1.15, 0.8)],
    "square": [(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    "diamond": [(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0)],
    "pentagon": [(0, -1.1), (1.05, -0.34), (0.65, 0.9), (-0.65, 0.9), (-1.05, -0.34)],
    "star": [
        *((0, -0.4), (1.1, -1.1), (0.4, 0), (1.1, 1.1)),
        *((0, 0.4), (-1.1, 1.1), (-0.4, 0), (-1.1, -1.1)),
    ],
}


class Diagram:
    """x runs to the right, and y down."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._elements: list[str] = []

    def svg(self, font: str = FAMILIES[0]) -> str:
        size = f'width="{self.width:g}" height="{self.height:g}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{escape(font)}" '
            f'viewBox="0 0 {self.width:g} {self.height:g}">{"".join(self._elements)}</svg>'
        )

    def picture(self, png: bytes) -> None:
        """Over the whole diagram."""
        source = f"data:image/png;base64,{b64encode(png).decode()}"
        self._add("image", width=self.width, height=self.height, href=source)

    def text(
        self, x: float, y: float, words: str, size: float, colour: str = "#000", **look: str
    ) -> None:
        """`y` is the middle of its letters. `look` may hold `text_anchor` and `font_weight`."""
        place = {"x": x, "y": y + 0.35 * size, "font_size": size}
        self._add("text", escape(printable(words)), fill=colour, **place, **look)

    def line(self, points: object, colour: str, width: float) -> None:
        """Through points (N, 2)."""
        self._add(
            "polyline", points=_listed(points), fill="none", stroke=colour, stroke_width=width
        )

    def box(self, corners: tuple[float, float, float, float], colour: str, opacity: float) -> None:
        left, top, right, bottom = corners
        size = {"width": right - left, "height": bottom - top}
        self._add("rect", x=left, y=top, fill=colour, fill_opacity=opacity, **size)

    def marker(self, x: float, y: float, form: str, radius: float, fill: str, edge: str) -> None:
        look = {"fill": fill, "stroke": edge, "stroke_width": radius / 4}
        if form in _CORNERS:
            self._add("polygon", points=_listed(radius * np.array(_CORNERS[form]) + (x, y)), **look)
        else:
            self._add("circle", cx=x, cy=y, r=radius, **look)

    def _add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        texts = {k: v if isinstance(v, str) else f"{v:.2f}" for k, v in attributes.items()}
        written = " ".join(f'{name.replace("_", "-")}="{text}"' for name, text in texts.items())
        self._elements.append(f"<{tag} {written}>{content}</{tag}>")


def _listed(points: object) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(points).tolist())
