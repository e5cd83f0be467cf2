"""Which parts of a volume's surface are not the specimen: the table, tubing and specks of noise.

When in doubt a piece stays, because a loose tooth or a fracture fragment is evidence.
"""

from functools import partial

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import AIR_HU, Volume
from facemark.geometry.pieces import Pieces
from facemark.geometry.scanner_map import LONG_MM, ScannerMap
from facemark.geometry.thresholds import Thresholds
from facemark.threads import together

SPECK_MM3 = 10.0
SPECK_VOXELS = 40  # the lower limit of the two holds, so that a micro-CT keeps its small bones
TUBE_GIRTH_MM = 20.0


def mask_debris(surface: Surface, volume: Volume) -> np.ndarray:
    """Whether each triangle (T,) of a mask's surface belongs to a speck."""
    pieces = Pieces.of(surface)
    return _specks(pieces, volume)[pieces.of_triangle]


def bone_debris(surface: Surface, volume: Volume, thresholds: Thresholds) -> np.ndarray:
    """Whether each triangle (T,) of a CT's bone surface is debris."""
    whole, scanner = together(
        partial(Pieces.of, surface), partial(ScannerMap.of, surface, volume, thresholds)
    )
    columns = scanner.table()
    table = scanner.holds_triangles(columns & ~scanner.body)
    if table.any():  # what only lies close to the table is not cut
        joined = (_share_of_table(whole, scanner, columns) > 0.05) & (whole.lengths() > LONG_MM / 2)
        table &= joined[whole.of_triangle]
    pieces = Pieces.of(surface, ~table) if table.any() else whole
    depth = min(0.8, 2 * volume.spacing.min())
    probes = pieces.centres[:, None] + pieces.normals[:, None] * [[-depth], [3]]
    within, around = volume.sample(probes, outside=np.nan).T  # at once, as voxels may be packed
    within[np.isnan(within)], around[np.isnan(around)] = thresholds.skin, AIR_HU
    main = pieces.areas.argmax()
    # Young, burnt or buried bone is less dense throughout, so the main piece sets the standard.
    standard = (thresholds.bone + np.quantile(within[pieces.of_sample == main], 0.9)) / 2
    dense = pieces.mean(within > min(thresholds.dense, standard)) > 0.02
    lengths = pieces.lengths()
    debris = ~dense & _specks(pieces, volume) | (_share_of_table(pieces, scanner, columns) > 0.7)
    if thresholds.fleshed:
        bare = pieces.mean(around < thresholds.skin) > 0.3  # bone is wrapped in flesh
        apart = pieces.mean(scanner.holds(scanner.body, pieces.centres)) < 0.5
        tube = (lengths > LONG_MM / 3) & (pieces.areas < TUBE_GIRTH_MM * lengths)
        fitting = (lengths > LONG_MM / 2) & (pieces.mean(_along_table(pieces)) > 0.5)
        debris |= bare & (tube | apart & (fitting | ~dense))
    else:
        debris |= ~dense & (lengths > LONG_MM)
    debris[main] = False
    return table | debris[pieces.of_triangle]


def skin_debris(
    surface: Surface, volume: Volume, thresholds: Thresholds
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each triangle (T,) of a skin surface is debris, and whether it lines closed air."""
    scanner = ScannerMap.of(surface, volume, thresholds)
    table = scanner.table() & ~scanner.body
    if thresholds.fleshed:
        table |= scanner.head_rest()
    rest = scanner.holds_triangles(table)
    pieces = Pieces.of(surface, ~rest)
    loose = _specks(pieces, volume)
    on_body = pieces.mean(scanner.holds(scanner.body, pieces.centres))
    if thresholds.fleshed:
        loose |= (on_body < 0.5) | (pieces.areas < 0.01 * pieces.areas.max())
    hollow = (pieces.volumes < 0) & (on_body == 1) & (pieces.areas < pieces.areas.max())
    return rest | loose[pieces.of_triangle], ~rest & hollow[pieces.of_triangle]


def _along_table(pieces: Pieces) -> np.ndarray:
    return abs(pieces.normals[:, 2]) < 0.1


def _share_of_table(pieces: Pieces, scanner: ScannerMap, columns: np.ndarray) -> np.ndarray:
    return pieces.mean(scanner.holds(columns, pieces.centres) & _along_table(pieces))


def _specks(pieces: Pieces, volume: Volume) -> np.ndarray:
    limit = min(SPECK_MM3, SPECK_VOXELS * volume.spacing.prod())
    compact = pieces.areas < 15 * limit ** (2 / 3)  # a flake of thin bone has little volume too
    return (pieces.volumes >= 0) & (pieces.volumes < limit) & compact
