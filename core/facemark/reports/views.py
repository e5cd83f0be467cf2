"""The six standard views of a specimen with its landmarks, for reports and quick checks."""

from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import FRANKFORT, ReferencePlane
from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.geometry.depth_image import depth_images, shaded
from facemark.geometry.orientation import VIEWS, orientation
from facemark.reports.colouring import part_colour
from facemark.reports.diagram import Diagram
from facemark.reports.document import Figures, write_png
from facemark.reports.scale_bar import round_length
from facemark.threads import blocks, in_parallel

MARKERS = {  # shape as well as colour, for print and for colour-blind readers
    Status.PREDICTED: ("circle", "#0072b2"),
    Status.DOUBTFUL: ("triangle", "#d55e00"),
    Status.CONFIRMED: ("square", "#009e73"),
    Status.MANUAL: ("diamond", "#cc2990"),
    Status.IMPORTED: ("pentagon", "#56b4e9"),
    Status.ESTIMATED: ("star", "#c9a800"),
}
FAR_SIDES = {"Left": "_R", "Right": "_L"}
PIXELS = 640
_OPPOSITES = {"Front": "Back", "Left": "Right", "Top": "Below"}  # each pair is one rasterising
_BONE = np.vstack([np.linspace((21, 18, 14), (244, 237, 220), 255), (255, 255, 255)])
_FONT = 14  # pixels
_MOST_LABELS = 150  # a dense set of semilandmarks has no room for more names
_KEYS_A_ROW = 10  # of the legend
_MARK_COLOUR = "#c1121f"
_VERTICES_AT_ONCE = 65_536  # a whole body has millions

Box = tuple[float, float, float, float]  # left, top, right, bottom


def write_picture(
    surface: Surface, landmarks: LandmarkSet, path: Path, plane: ReferencePlane = FRANKFORT
) -> None:
    views, legend = standard_views({0: surface}, landmarks, plane)
    rows = [Figures(views[first : first + 3], [1 / 3] * 3) for first in (0, 3)]
    write_png([*rows, Figures([legend], [2 / 3])], 780, 160, path)


def standard_views(
    surfaces: Mapping[int, Surface],
    landmarks: LandmarkSet,
    plane: ReferencePlane = FRANKFORT,
    plane_points: LandmarkSet | None = None,
    marks: Mapping[str, np.ndarray] | None = None,
) -> tuple[list[str], str]:
    """Six square SVG diagrams, and their legend. `marks` are lines (N, 3) under their titles.

    They are parallel views at one scale: with the plane level, or else along the scan's axes.
    `surfaces` go by their parts' numbers, and several are told apart by their colours.
    """
    motion = orientation(plane_points or landmarks, plane)
    turn = np.diag(LPS_RAS_FLIP) if landmarks.frame is Frame.RAS else np.eye(3)
    rotation = motion.rotation if motion else turn
    parts = list(surfaces.values())
    centre, width = _window([each.vertices for each in parts], landmarks.positions, rotation)
    colours = {number: part_colour(number) for number in surfaces} if parts[1:] else {}

    def seen(points: np.ndarray, view: str) -> np.ndarray:
        """Column, row and height towards the eye (N, 3), in pixels."""
        eye, up = VIEWS[view]
        camera = np.array([np.cross(up, eye), np.negative(up), eye]).T * (PIXELS / width)
        shift = np.array([(PIXELS - 1) / 2, (PIXELS - 1) / 2, 0]) - centre @ camera
        return points @ (rotation.T @ camera) + shift

    def rasterised(surface: Surface, view: str) -> np.ndarray:
        points = np.empty(surface.vertices.shape, np.float32, order="F")  # as the rasteriser reads
        for block in blocks(len(points), _VERTICES_AT_ONCE):
            points[block] = seen(surface.vertices[block], view)
        return depth_images(points, surface.triangles, PIXELS, 2)

    def both(view: str) -> dict[str, Diagram]:
        near, far = np.stack([rasterised(part, view) for part in parts], axis=1)
        pair = {view: near, _OPPOSITES[view]: far[..., ::-1]}
        return {name: drawn(name, by_part) for name, by_part in pair.items()}

    def drawn(view: str, by_part: np.ndarray) -> Diagram:
        diagram, eye, heights = Diagram(PIXELS, PIXELS), VIEWS[view][0], by_part.max(axis=0)
        diagram.picture(_png(shaded(heights), by_part, list(colours.values())))
        axis = f"{'+' if sum(eye) > 0 else '-'}{'xyz'[np.flatnonzero(eye)[0]]}"
        title = view if motion or landmarks.frame else f"From {axis}"
        diagram.text(10, 18, title, 22, font_weight="bold")
        points = seen(landmarks.positions, view)
        if far := FAR_SIDES.get(title):  # at the silhouette these would pass for the near ones
            points[[code.endswith(far) for code in landmarks.codes]] = np.nan
        cover = ndimage.minimum_filter(heights, 5)  # lenient at edges and silhouettes
        lines = {name: seen(line, view) for name, line in (marks or {}).items()}
        named = [
            *_draw_marks(diagram, lines, cover),
            *_draw_points(diagram, landmarks, points, cover),
        ]
        _draw_labels(diagram, named)
        if mm_per_unit := landmarks.mm_per_unit:
            _draw_scale_bar(diagram, width * mm_per_unit)
        return diagram

    diagrams = {name: each for pair in in_parallel(both, _OPPOSITES) for name, each in pair.items()}
    frame = f"{plane.name} orientation" if motion else "The scan's own axes"
    return [diagrams[name].svg() for name in VIEWS], _legend(frame, landmarks.statuses, colours)


def _window(
    vertices: Sequence[np.ndarray], points: np.ndarray, rotation: np.ndarray
) -> tuple[np.ndarray, float]:
    """The centre and side of the cube to show: the surface, but not far beyond the landmarks."""
    turned = rotation @ np.vstack([each[:: 1 + len(each) // 100_000] for each in vertices]).T
    low, high = turned.min(axis=1), turned.max(axis=1)
    points = points[np.isfinite(points).all(axis=1)] @ rotation.T
    if len(points) > 3:
        margin = 0.2 * np.ptp(points, axis=0).max()
        # A few landmarks on one region say nothing of where the specimen ends.
        if 5 * margin > 0.35 * (high - low).max():
            low, high = (
                np.maximum(low, points.min(0) - margin),
                np.minimum(high, points.max(0) + margin),
            )
        low, high = np.minimum(low, points.min(axis=0)), np.maximum(high, points.max(axis=0))
    return (low + high) / 2, 1.12 * float((high - low).max()) or 1.0


def _png(brightness: np.ndarray, by_part: np.ndarray, colours: Sequence[str]) -> bytes:
    """With `colours`, each pixel takes that of the part whose height (P, S, S) is greatest."""
    levels = np.nan_to_num(254 * brightness.clip(0, 1), nan=255).astype(np.uint8)
    if colours:
        tints = np.array(list(map(ImageColor.getrgb, colours))) / _BONE[-2]
        palettes = (_BONE * tints[:, None]).clip(max=255).astype(np.uint8)
        palettes[:, -1] = 255
        picture = Image.fromarray(palettes[by_part.argmax(axis=0), levels])
    else:  # a third of the size
        picture = Image.fromarray(levels)
        picture.putpalette(_BONE.astype(np.uint8).tobytes())
    picture.save(file := BytesIO(), "png", compress_level=1)
    return file.getvalue()


def _visible(points: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """(N,) whether no surface hides the points (N, 3), which are in pixels or NaN."""
    column, row = np.nan_to_num(points[:, :2]).round().clip(0, PIXELS - 1).astype(int).T
    return points[:, 2] > cover[row, column] - PIXELS / 80


def _draw_points(
    diagram: Diagram, landmarks: LandmarkSet, points: np.ndarray, cover: np.ndarray
) -> Iterator[tuple[str, float, float]]:
    """Yields what is to be labelled. Semilandmarks are not."""
    named = set(landmarks.without_curves().codes)
    for row in np.flatnonzero(_visible(points, cover)):
        (x, y, _), code = points[row].tolist(), landmarks.codes[row]
        form, colour = MARKERS[landmarks.statuses[row]]
        diagram.marker(x, y, form, 4.2 if code in named else 2.2, colour, "#fff")
        if code in named:
            yield code, x, y


def _draw_marks(
    diagram: Diagram, lines: Mapping[str, np.ndarray], cover: np.ndarray
) -> Iterator[tuple[str, float, float]]:
    for title, line in lines.items():
        visible = _visible(line, cover)
        for first, second in pairwise(range(len(line))):
            if visible[first] and visible[second]:
                diagram.line(line[[first, second], :2], _MARK_COLOUR, 2)
        if visible.mean() >= 0.5:
            x, y, _ = line[visible][0].tolist()
            diagram.marker(x, y, "circle", 3, _MARK_COLOUR, "#fff")
            yield title, x, y


def _draw_labels(diagram: Diagram, named: Sequence[tuple[str, float, float]]) -> None:
    taken = [(x - 4, y - 4, x + 4, y + 4) for _, x, y in named]
    for words, x, y in named[:_MOST_LABELS]:
        if box := _free_box(x, y, len(words[:20]), taken):
            taken.append(box)
            diagram.box(box, "#fff", 0.6)
            middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            diagram.text(*middle, words[:20], _FONT, text_anchor="middle")


def _free_box(x: float, y: float, letters: int, taken: list[Box]) -> Box | None:
    """A place beside the point where a label covers nothing else."""
    height, width = _FONT, 0.56 * _FONT * letters + 2
    beside = [(6, -height / 2), (-6 - width, -height / 2)]
    over = [(shift, rise) for shift in (-width / 2, 2, -2 - width) for rise in (-5 - height, 5)]
    left, top, right, bottom = np.array(taken).T
    for across, down in (beside if x >= PIXELS / 2 - 8 else beside[::-1]) + over:
        box = (x + across, y + down, x + across + width, y + down + height)
        clash = (left < box[2]) & (right > box[0]) & (top < box[3]) & (bottom > box[1])
        if not clash.any() and min(box) > 0 and max(box) < PIXELS:
            return box
    return None


def _draw_scale_bar(diagram: Diagram, width_mm: float) -> None:
    length_mm, y = round_length(width_mm / 4), PIXELS - 14
    diagram.line([(10, y), (10 + length_mm / width_mm * PIXELS, y)], "#000", 3)
    diagram.text(10, y - 14, f"{length_mm:g} mm", 15)


def _legend(frame: str, statuses: Sequence[Status], colours: Mapping[int, str]) -> str:
    diagram = Diagram(2 * PIXELS, 26 * (1 + ceil(len(colours) / _KEYS_A_ROW)))
    for place, (number, colour) in enumerate(colours.items()):
        left, y = 10 + 125 * (place % _KEYS_A_ROW), 39 + 26 * (place // _KEYS_A_ROW)
        diagram.box((left, y - 8, left + 16, y + 8), colour, 1)
        diagram.text(left + 22, y, f"Part {number + 1}", 18)
    diagram.text(10, 13, f"{frame}, parallel projection", 18)
    used = [status for status in MARKERS if status in statuses]
    for place, status in enumerate(used, -len(used)):
        x, (form, colour) = diagram.width + 125 * place, MARKERS[status]
        diagram.marker(x, 13, form, 6, colour, "#fff")
        diagram.text(x + 12, 13, str(status), 18)
    return diagram.svg()
