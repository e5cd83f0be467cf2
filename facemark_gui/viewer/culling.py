"""Which boxes around a surface's triangles can show in a picture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.sight import Cut

_TILE = 8  # pixels


@dataclass(frozen=True, eq=False)
class Footprints:
    """Where boxes lie in a picture, the nearest first."""

    rows: np.ndarray  # (N,) of the boxes
    corners: np.ndarray  # (2, N, 2) first and last, in shares of the picture's width and height
    tops: np.ndarray  # (N,) heights towards the eye, above the camera's focus

    @classmethod
    def of(cls, boxes: np.ndarray, camera: Camera, cut: Cut | None) -> Self:
        """Of those boxes (2, N, 3) that reach into the view, and are not cut away."""
        middle, half = (boxes[0] + boxes[1]) / 2, (boxes[1] - boxes[0]) / 2
        reach = half @ np.abs(camera.axes.T)
        margin, screen = reach[:, :2] / camera.pixel + 1, camera.project(middle)
        corners = np.array([screen - margin, screen + margin]) / camera.size
        tops = (middle - camera.focus) @ camera.eye + reach[:, 2]
        seen = ((corners[1] >= 0) & (corners[0] <= 1)).all(axis=1)
        if cut:
            seen &= cut.heights(middle) + half @ np.abs(cut.normal) >= 0
        rows = np.flatnonzero(seen)[np.argsort(-tops[seen])]
        return cls(rows, corners[:, rows], tops[rows])

    def __getitem__(self, chosen: np.ndarray) -> "Footprints":
        return Footprints(self.rows[chosen], self.corners[:, chosen], self.tops[chosen])


class Horizon:
    """How far back each part of a half-drawn picture can still be seen into."""

    def __init__(self, heights: np.ndarray) -> None:
        """`heights` (H, W) are those of what is drawn, towards the eye; the top row is first."""
        self._pixels = np.array(heights.shape[::-1])
        # Level n holds the least height in the square of 2**n tiles that starts at each tile.
        levels = [_lowest(heights, _TILE)]
        while (step := 2 ** (len(levels) - 1)) < max(levels[0].shape):
            level = levels[-1].copy()
            level[:-step] = np.minimum(level[:-step], level[step:])
            level[:, :-step] = np.minimum(level[:, :-step], level[:, step:])
            levels.append(level)
        self._levels = np.array(levels)

    def hides(self, boxes: Footprints) -> np.ndarray:
        """(N,) whether each lies wholly behind what is drawn."""
        pixels = (boxes.corners * self._pixels).clip(0, self._pixels - 1)
        first, last = pixels.astype(np.intp) // _TILE
        level = np.log2(1 + np.maximum(*(last - first).T)).astype(np.intp)
        second = np.maximum(first, last + 1 - 2 ** level[:, None])  # four squares cover a box
        least = [
            self._levels[level, y, x]
            for x in (first.T[0], second.T[0])
            for y in (first.T[1], second.T[1])
        ]
        return boxes.tops < np.min(least, axis=0)


def _lowest(values: np.ndarray, side: int) -> np.ndarray:
    """The least of each square of that side."""
    for _ in range(2):
        padded = np.pad(values, ((0, -len(values) % side), (0, 0)), mode="edge")
        values = np.ascontiguousarray(padded.reshape(-1, side, padded.shape[1]).min(axis=1).T)
    return values
