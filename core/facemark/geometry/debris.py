"""Which parts of a volume's surface are not the specimen: the table, tubing and specks of noise.

When in doubt a piece stays, because a loose tooth or a fracture fragment is evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.geometry.thresholds import Thresholds

SPECK_MM3 = 10.0
SPECK_VOXELS = 40  # the lower limit of the two holds, so that a micro-CT keeps its small bones
LONG_MM = 100.0  # longer than an ear or a nose; shorter than a table or a tube
TUBE_GIRTH_MM = 20.0
_CELL_MM = 2.5
_MOST_CELLS = 2e6
_SAMPLED_TRIANGLES = 4000  # of each piece


def mask_debris(surface: Surface, volume: Volume) -> np.ndarray:
    """Whether each triangle (T,) of a mask's surface belongs to a speck."""
    pieces = _Pieces.of(surface)
    return pieces.specks(volume)[pieces.of_triangle]


def bone_debris(surface: Surface, volume: Volume, thresholds: Thresholds) -> np.ndarray:
    """Whether each triangle (T,) of a CT's bone surface is debris."""
    room = _Room.of(surface, volume, thresholds)
    table = room.table().ravel()[room.cells][surface.triangles[:, 0]]
    pieces = _Pieces.of(surface, ~table)
    depth = min(0.8, 2 * volume.spacing.min())
    within = volume.sample(pieces.centres - depth * pieces.normals, outside=-np.inf)
    dense = pieces.mean(within > thresholds.dense) > 0.02
    lengths = pieces.lengths()
    debris = ~dense & pieces.specks(volume)
    if thresholds.fleshed:
        around = volume.sample(pieces.centres + 3 * pieces.normals)
        bare = pieces.mean(around < thresholds.skin) > 0.3  # bone is wrapped in flesh
        apart = pieces.mean(room.body.ravel()[room.cells_of(pieces.centres)]) < 0.5
        tube = (lengths > LONG_MM / 3) & (pieces.areas < TUBE_GIRTH_MM * lengths)
        fitting = (lengths > LONG_MM / 2) & (pieces.mean(abs(pieces.normals[:, 2]) < 0.1) > 0.5)
        debris |= bare & (tube | apart & (fitting | ~dense))
    elif dense.any():
        debris |= ~dense & (lengths > LONG_MM)
    return table | debris[pieces.of_triangle]


def skin_debris(
    surface: Surface, volume: Volume, thresholds: Thresholds
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each triangle (T,) of a skin surface is debris, and whether it lines closed air."""
    room = _Room.of(surface, volume, thresholds)
    table = room.table()
    if thresholds.fleshed:
        table |= room.head_rest()
    rest = table.ravel()[room.cells][surface.triangles[:, 0]]
    pieces = _Pieces.of(surface, ~rest)
    loose = pieces.specks(volume)
    on_body = pieces.mean(room.body.ravel()[room.cells_of(pieces.centres)])
    if thresholds.fleshed:
        loose |= (on_body < 0.5) | (pieces.areas < 0.01 * pieces.areas.max())
    hollow = (pieces.volumes < 0) & (on_body == 1) & (pieces.areas < pieces.areas.max())
    return rest | loose[pieces.of_triangle], ~rest & hollow[pieces.of_triangle]


@dataclass(frozen=True)
class _Pieces:
    """The P connected pieces of a surface, described by S of their triangles."""

    of_triangle: np.ndarray  # (T,)
    of_sample: np.ndarray  # (S,)
    centres: np.ndarray  # (S, 3)
    normals: np.ndarray  # (S, 3)
    areas: np.ndarray  # (P,)
    volumes: np.ndarray  # (P,) negative for a cavity

    @classmethod
    def of(cls, surface: Surface, joining: np.ndarray | None = None) -> "_Pieces":
        """Only the triangles where `joining` (T,) is true hold a piece together."""
        triangles = surface.triangles
        links = triangles if joining is None else triangles.compress(joining, axis=0)
        # Neighbours run along a shared edge in opposite ways, so rising edges name each once.
        starts, ends = links.ravel(), links[:, [1, 2, 0]].ravel()
        rising = starts < ends
        edges = starts[rising], ends[rising]
        graph = sparse.coo_array((np.ones(len(edges[0]), bool), edges), [len(surface.vertices)] * 2)
        count, of_vertex = sparse.csgraph.connected_components(graph, directed=False)
        of_triangle = of_vertex[triangles[:, 0]]

        shares = _SAMPLED_TRIANGLES / np.bincount(of_triangle, minlength=count).clip(min=1)
        shares = shares.clip(0.02, 1).astype(np.float32)
        chosen = np.random.default_rng(0).random(len(triangles), np.float32) < shares[of_triangle]
        pieces = of_triangle[chosen]
        a, b, c = surface.vertices[triangles[chosen].T].astype(float)
        centres, normals = (a + b + c) / 3, np.cross(b - a, c - a) / 2
        areas = np.linalg.norm(normals, axis=1)
        anchors = np.zeros((count, 3))
        anchors[pieces] = centres
        cones = np.einsum("ij,ij->i", centres - anchors[pieces], normals) / 3
        return cls(
            of_triangle,
            pieces,
            centres,
            normals / areas.clip(min=1e-12)[:, None],
            np.bincount(pieces, areas, count) / shares,
            np.bincount(pieces, cones, count) / shares,
        )

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each piece's mean (P,) of values (S,)."""
        totals = np.bincount(self.of_sample, values, len(self.areas))
        return totals / np.bincount(self.of_sample, minlength=len(self.areas)).clip(min=1)

    def lengths(self) -> np.ndarray:
        """Each piece's length (P,), were it a straight rod."""
        variances = [self.mean(axis**2) - self.mean(axis) ** 2 for axis in self.centres.T]
        return np.sqrt(12 * np.sum(variances, axis=0).clip(min=0))

    def specks(self, volume: Volume) -> np.ndarray:
        limit = min(SPECK_MM3, SPECK_VOXELS * volume.spacing.prod())
        compact = self.areas < 15 * limit ** (2 / 3)  # a flake of thin bone has little volume too
        return (self.volumes >= 0) & (self.volumes < limit) & compact


@dataclass(frozen=True)
class _Room:
    """A coarse grid (X, Y, Z) on the patient's axes; the table runs along z."""

    corner: np.ndarray  # (3,) centre of the first cell
    step: float
    scanned: np.ndarray  # cells within the volume
    body: np.ndarray  # cells in or beside thick flesh
    occupied: np.ndarray  # cells that hold some surface
    cells: np.ndarray  # (V,) the flat cell number of each vertex

    @classmethod
    def of(cls, surface: Surface, volume: Volume, thresholds: Thresholds) -> "_Room":
        low, high = volume.bounds
        step = max(_CELL_MM, float((np.prod(high - low) / _MOST_CELLS) ** (1 / 3)))
        axes = [np.arange(a, b + step / 2, step) for a, b in zip(low, high, strict=True)]
        values = volume.sample(np.stack(np.meshgrid(*axes, indexing="ij"), -1), outside=np.nan)
        flesh = values > thresholds.skin
        if len(axes[2]) * step > LONG_MM:  # what is the same from end to end is a thick table
            spread = np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2)
            flesh[spread < 0.1 * (thresholds.dense - thresholds.skin)] = False
        core = ndimage.minimum_filter(flesh, 4, mode="nearest")
        body = ndimage.maximum_filter(core, 8, origin=-1)
        cells = _cells(surface.vertices, low, step, values.shape)
        occupied = np.zeros(values.shape, bool)
        occupied.ravel()[cells] = True
        return cls(low, step, ~np.isnan(values), body, occupied, cells)

    def cells_of(self, points: np.ndarray) -> np.ndarray:
        return _cells(points, self.corner, self.step, self.body.shape)

    def table(self) -> np.ndarray:
        """Cells of a wide surface that runs straight from one end of the scan to the other."""
        length = self.scanned.sum(axis=2)
        free = self.occupied & ~self.body
        straight = (self.occupied.sum(axis=2) > 0.85 * length) & (length * self.step > LONG_MM / 2)
        straight &= free.sum(axis=2) > 0.3 * length
        profiles, _ = ndimage.label(ndimage.maximum_filter(straight, 3))
        widths = [max(s.stop - s.start for s in box) for box in ndimage.find_objects(profiles)]
        wide = (np.array([0, *widths]) * self.step > LONG_MM)[profiles]
        return wide[:, :, None] & ~self.body

    def head_rest(self) -> np.ndarray:
        """Thin things that may touch the skin, but stand off and are longer than an ear."""
        thin, count = ndimage.label(self.occupied & ~self.body, np.ones((3, 3, 3)))
        boxes = ndimage.find_objects(thin)
        lengths = [np.linalg.norm([side.stop - side.start for side in box]) for box in boxes]
        far = np.bincount(thin[~ndimage.maximum_filter(self.body, 9)], minlength=count + 1)
        stands_off = far > 0.2 * np.bincount(thin.ravel())
        return (stands_off & (np.array([0, *lengths]) * self.step > LONG_MM))[thin]


def _cells(
    points: np.ndarray, corner: np.ndarray, step: float, shape: tuple[int, ...]
) -> np.ndarray:
    cells = np.zeros(len(points), np.int32)
    for along, start, size in zip(points.T, corner.tolist(), shape, strict=True):
        cells = cells * size + ((along - start) / step + 0.5).astype(np.int32).clip(0, size - 1)
    return cells
