"""The connected pieces of a surface."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.threads import blocks

_SAMPLED_TRIANGLES = 4000  # of each piece, or one in fifty if that is more
_CHUNK = 2**18


@dataclass(frozen=True)
class Pieces:
    """The P connected pieces of a surface, described by S of their triangles."""

    of_triangle: np.ndarray  # (T,)
    of_sample: np.ndarray  # (S,)
    centres: np.ndarray  # (S, 3)
    normals: np.ndarray  # (S, 3) of unit length
    areas: np.ndarray  # (P,)
    volumes: np.ndarray  # (P,) negative for a cavity

    @classmethod
    def of(cls, surface: Surface, joining: np.ndarray | None = None) -> "Pieces":
        """Only the triangles where `joining` (T,) is true hold a piece together."""
        triangles = surface.triangles
        links = triangles if joining is None else triangles.compress(joining, axis=0)
        count, of_vertex = _connect(links, len(surface.vertices))
        of_triangle = of_vertex[triangles[:, 0]]

        chunks, rng = blocks(len(triangles), _CHUNK), np.random.default_rng(0)
        sizes = sum(np.bincount(of_triangle[rows], minlength=count) for rows in chunks)
        shares = (_SAMPLED_TRIANGLES / np.maximum(sizes, 1)).clip(0.02, 1).astype(np.float32)
        chosen = np.empty(len(triangles), bool)
        for rows in chunks:
            limits = shares.take(of_triangle[rows])
            chosen[rows] = rng.random(len(limits), np.float32) < limits
        pieces = of_triangle[chosen]
        centres, normals, areas = _faces(surface.vertices, triangles.compress(chosen, axis=0))
        anchors = np.zeros((count, 3))
        anchors[pieces] = centres
        heights = np.einsum("ij,ij->i", centres - anchors[pieces], normals)
        return cls(
            of_triangle,
            pieces,
            centres,
            normals,
            np.bincount(pieces, areas, count) / shares,
            np.bincount(pieces, heights * areas / 3, count) / shares,
        )

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each piece's mean (P,) of values (S,)."""
        totals = np.bincount(self.of_sample, values, len(self.areas))
        return totals / np.bincount(self.of_sample, minlength=len(self.areas)).clip(min=1)

    def lengths(self) -> np.ndarray:
        """Each piece's length (P,), were it a straight rod."""
        variances = [self.mean(axis**2) - self.mean(axis) ** 2 for axis in self.centres.T]
        return np.sqrt(12 * np.sum(variances, axis=0).clip(min=0))


def _faces(
    vertices: np.ndarray, triangles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres (S, 3), unit normals (S, 3) and areas (S,) of triangles (S, 3)."""
    (centres, normals), areas = np.empty((2, len(triangles), 3)), np.empty(len(triangles))
    for rows in blocks(len(triangles), _CHUNK // 8):
        a, b, c = vertices.take(triangles[rows].T, axis=0).astype(float)
        centres[rows], across = (a + b + c) / 3, np.cross(b - a, c - a) / 2
        areas[rows] = np.linalg.norm(across, axis=1)
        normals[rows] = across / areas[rows].clip(min=1e-12)[:, None]
    return centres, normals, areas


def _connect(triangles: np.ndarray, vertex_count: int) -> tuple[int, np.ndarray]:
    """The number of pieces, and each vertex's piece (V,).

    Vertices point to their lowest neighbour until none has a lower one. On millions of triangles
    this takes a fraction of the time and memory of a sparse graph.
    """
    roots = np.arange(vertex_count, dtype=np.int32)
    chunks = np.array_split(triangles, 1 + len(triangles) // _CHUNK)
    while any(map(len, chunks)):
        for a, b, c in (chunk.T for chunk in chunks):
            lowest = np.minimum(np.minimum(a, b), c).astype(np.int32, copy=False)
            for corner in (a, b, c):
                np.minimum.at(roots, corner, lowest)
        while not np.array_equal(roots, further := roots.take(roots)):
            roots = further
        chunks = [_still_apart(roots.take(chunk)) for chunk in chunks]
    is_root = roots == np.arange(vertex_count, dtype=np.int32)
    return int(is_root.sum()), (np.cumsum(is_root, dtype=np.int32) - 1).take(roots)


def _still_apart(corners: np.ndarray) -> np.ndarray:
    a, b, c = corners.T
    return corners.compress((a != b) | (a != c), axis=0)
