"""The six standard views of a specimen with its landmarks, for reports and quick checks."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from scipy import ndimage

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import FRANKFORT, ReferencePlane
from facemark.anatomy.space import LPS_RAS_FLIP, Frame
from facemark.anatomy.surface import Surface
from facemark.files import atomic_write
from facemark.geometry.depth_image import depth_image, shaded
from facemark.geometry.orientation import VIEWS, orientation
from facemark.reports.scale_bar import round_length

MARKS = {  # shape as well as colour, for print and for colour-blind readers
    Status.PREDICTED: ("o", "#0072b2"),
    Status.DOUBTFUL: ("^", "#d55e00"),
    Status.CONFIRMED: ("s", "#009e73"),
    Status.MANUAL: ("D", "#cc2990"),
    Status.IMPORTED: ("p", "#56b4e9"),
    Status.ESTIMATED: ("X", "#f0e442"),
}
FAR_SIDES = {"Left": "_R", "Right": "_L"}
PIXELS = 640
BONE = LinearSegmentedColormap.from_list("bone", ["#15120e", "#f4eddc"])
_INCHES = 3.6  # the side of one view
_FONT = 5.5  # points


def write_picture(
    surface: Surface, landmarks: LandmarkSet, path: Path, plane: ReferencePlane = FRANKFORT
) -> None:
    figure = views_figure(surface, landmarks, 3, plane)
    with atomic_write(path) as draft:
        figure.savefig(draft, dpi=160)


def views_figure(
    surface: Surface,
    landmarks: LandmarkSet,
    columns: int,
    plane: ReferencePlane = FRANKFORT,
    plane_points: LandmarkSet | None = None,
) -> Figure:
    """Parallel views at one scale: with the plane level, or else along the scan's axes."""
    motion = orientation(plane_points or landmarks, plane)
    turn = np.diag(LPS_RAS_FLIP) if landmarks.frame is Frame.RAS else np.eye(3)
    rotation = motion.rotation if motion else turn
    vertices, points = surface.vertices @ rotation.T, landmarks.positions @ rotation.T
    centre, width = _window(vertices, points)
    vertices = ((vertices - centre) * (PIXELS / width)).astype(np.float32)
    points = (points - centre) * (PIXELS / width)

    rows = len(VIEWS) // columns
    figure = Figure((columns * _INCHES, rows * _INCHES + 0.3))
    figure.subplots_adjust(0, 0.3 / figure.get_figheight(), 1, 1, 0, 0)
    grid = figure.subplots(rows, columns).ravel()
    for axes, (name, (eye, up)) in zip(grid, VIEWS.items(), strict=True):
        camera = np.array([np.cross(up, eye), np.negative(up), eye], np.float32).T
        middle = np.array([PIXELS / 2, PIXELS / 2, 0], np.float32)
        heights = depth_image(vertices @ camera + middle, surface.triangles, PIXELS)
        axes.imshow(shaded(heights), BONE, vmin=0, vmax=1)
        axes.set(xlim=(0, PIXELS), ylim=(PIXELS, 0))
        axes.set_axis_off()
        axis = f"{'+' if sum(eye) > 0 else '-'}{'xyz'[np.flatnonzero(eye)[0]]}"
        title = name if motion or landmarks.frame else f"From {axis}"
        axes.text(8, 8, title, va="top", fontsize=9, weight="bold")
        seen = points @ camera + middle
        if far := FAR_SIDES.get(title):  # at the silhouette these would pass for the near ones
            seen[[code.endswith(far) for code in landmarks.codes]] = np.nan
        _draw_landmarks(axes, landmarks, seen, heights)
        if mm_per_unit := landmarks.mm_per_unit:
            _draw_scale_bar(axes, width * mm_per_unit)

    used = [status for status in MARKS if status in landmarks.statuses]
    handles = [Line2D([], [], ls="", marker=MARKS[s][0], color=MARKS[s][1], label=s) for s in used]
    if handles:
        figure.legend(handles=handles, loc="lower right", ncols=6, fontsize=7, frameon=False)
    frame = f"{plane.name} orientation" if motion else "The scan's own axes"
    figure.text(0.01, 0.1 / figure.get_figheight(), f"{frame}, parallel projection", fontsize=7)
    return figure


def _window(vertices: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and side of the cube to show: the surface, but not far beyond the landmarks."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) > 3:
        margin = 0.2 * np.ptp(points, axis=0).max()
        low = np.minimum(np.maximum(low, points.min(axis=0) - margin), points.min(axis=0))
        high = np.maximum(np.minimum(high, points.max(axis=0) + margin), points.max(axis=0))
    return (low + high) / 2, 1.12 * float((high - low).max()) or 1.0


def _draw_landmarks(
    axes: Axes, landmarks: LandmarkSet, points: np.ndarray, heights: np.ndarray
) -> None:
    """Mark the points (L, 3), in pixels, that no surface hides."""
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    column, row = points[rows, :2].round().clip(0, PIXELS - 1).astype(int).T
    cover = ndimage.minimum_filter(heights, 5)[row, column]  # lenient at edges and silhouettes
    rows = rows[points[rows, 2] > cover - PIXELS / 80]
    for status, (marker, colour) in MARKS.items():
        chosen = [row for row in rows if landmarks.statuses[row] is status]
        across, down, _ = points[chosen].T
        axes.scatter(across, down, 11, colour, marker=marker, lw=0.3, ec="w", zorder=4)

    taken = [(x - 4, y - 4, x + 4, y + 4) for x, y, _ in points[rows]]
    for index in rows[:150]:  # a dense set of semilandmarks has no room for more names
        code = landmarks.codes[index][:20]
        if box := _free_box(points[index, 0], points[index, 1], len(code), taken):
            taken.append(box)
            label = axes.text(box[0], (box[1] + box[3]) / 2, code, va="center", parse_math=False)
            label.set(fontsize=_FONT, path_effects=[withStroke(linewidth=1.2, foreground="white")])


Box = tuple[float, float, float, float]  # left, top, right, bottom


def _free_box(x: float, y: float, letters: int, taken: list[Box]) -> Box | None:
    """A place beside the point where a label covers nothing else."""
    height = _FONT / 72 * PIXELS / _INCHES
    width = 0.64 * height * letters
    beside = [(6, -height / 2), (-6 - width, -height / 2)]
    over = [(shift, rise) for shift in (-width / 2, 2, -2 - width) for rise in (-5 - height, 5)]
    left, top, right, bottom = np.array(taken).T
    for across, down in (beside if x >= PIXELS / 2 - 8 else beside[::-1]) + over:
        box = (x + across, y + down, x + across + width, y + down + height)
        clash = (left < box[2]) & (right > box[0]) & (top < box[3]) & (bottom > box[1])
        if not clash.any() and min(box) > 0 and max(box) < PIXELS:
            return box
    return None


def _draw_scale_bar(axes: Axes, width_mm: float) -> None:
    length_mm = round_length(width_mm / 4)
    axes.plot(
        [10, 10 + length_mm / width_mm * PIXELS], [PIXELS - 14] * 2, "k", solid_capstyle="butt"
    )
    axes.text(10, PIXELS - 20, f"{length_mm:g} mm", fontsize=6)
