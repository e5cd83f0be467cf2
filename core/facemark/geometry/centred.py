"""A surface laid out for work on millions of triangles."""

import numpy as np

from facemark.anatomy.surface import Surface


class CentredSurface:
    """Its vertices as float32 offsets from `origin` (3,), which serves scans that sit metres away.

    They are `columns` (3, V), since NumPy is several times as fast along a long last axis.
    """

    def __init__(self, surface: Surface) -> None:
        vertices = surface.vertices
        middle = vertices[:: max(1, len(vertices) // 1000)].mean(0, float).astype(vertices.dtype)
        self.surface, self.origin = surface, middle.astype(float)
        self.triangles = np.ascontiguousarray(surface.triangles)  # or `take` copies them each time
        self.columns = np.empty(vertices.shape[::-1], np.float32)
        np.subtract(vertices.T, middle[:, None], self.columns, order="C")

    def corners(self, rows: np.ndarray | slice) -> np.ndarray:
        """(corner, axis, T) of some triangles."""
        some = self.triangles[rows] if isinstance(rows, slice) else self.triangles.take(rows, 0)
        return self.columns.take(some.T, 1).swapaxes(0, 1)
