"""Compute the skull atlas: the example skull's surface, and how far intact skulls depart from it.

The atlas is symmetric, and each of its points is followed by its mirror image.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import facemark
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.formats.atlases import ATLASES, write_atlas
from facemark.geometry.atlas import FURTHEST, SPACING, Atlas, Departures
from facemark.geometry.damage import STEADY, beside_loss
from facemark.geometry.orientation import orientation
from facemark.geometry.outer import exposure
from facemark.geometry.pieces import Pieces
from facemark.geometry.sampling import Cloud, Sampler
from facemark.geometry.symmetry import MIRROR
from facemark.placing.located import fit_atlas
from facemark.placing.model import Model
from facemark.placing.pipeline import recognise
from recipes.skull.cases import Use, list_cases

SAMPLE_MM = 0.7
OPEN_VIEWS = 4  # of 32: a surface scanner would see such a point
POOLED = 5  # neighbouring points share their statistics
FEWEST_VALUES = 40
BESIDE_TEETH = 4.5
# In a whole head, the neck and the jaw hide this much of the base, which leaves false steps.
HIDDEN_HALF_WIDTH, HIDDEN_HALF_LENGTH = 38.0, 52.0


def blank_atlases(model: Model) -> list[Atlas]:
    """The cranium and the jaw, with nothing yet known of what is usual."""
    surface = facemark.read_scan(facemark.EXAMPLE).surface
    marks = facemark.place(facemark.EXAMPLE, model)
    pieces = Pieces.of(surface)
    parts = [surface.part(pieces.of_triangle == piece) for piece in np.argsort(-pieces.areas)]
    bones = zip(("", "mandible"), parts, strict=True)
    return [_blank(bone, part, marks, model.protocol) for bone, part in bones]


def _blank(bone: str, part: Surface, marks: LandmarkSet, protocol: Protocol) -> Atlas:
    upright = orientation(marks, protocol.plane)
    assert upright is not None
    sampler = Sampler(Surface(upright(part.vertices), part.triangles))
    cloud = sampler.sample(SAMPLE_MM)
    cloud = Cloud((cloud.points + sampler.origin).astype(np.float32), cloud.normals)
    left = cloud[(exposure(cloud, SAMPLE_MM) >= OPEN_VIEWS) & (cloud.points[:, 0] > SPACING / 2)]
    left = left[_spread(left.points, round(len(left) * (SAMPLE_MM / SPACING) ** 2))]
    both = (np.stack([half, half * MIRROR], 1).reshape(-1, 3) for half in astuple(left))

    codes = tuple(each.code for each in protocol.landmarks if each.bone == bone)
    others = tuple(code[:-1] + "LR"[code[-1] == "L"] if "_" in code else code for code in codes)
    landmarks = (upright(marks.observed(codes)) + upright(marks.observed(others)) * MIRROR) / 2
    return Atlas(bone, Cloud(*both), codes, landmarks, Departures(*np.zeros((3, 2 * len(left)))))


def _spread(points: np.ndarray, count: int) -> list[int]:
    """Each next point is the farthest from those before it."""
    rows, distances, columns = [0], np.full(len(points), np.inf, np.float32), points.T.copy()
    while len(rows) < count:
        np.minimum(distances, ((columns - points[rows[-1], :, None]) ** 2).sum(0), out=distances)
        rows.append(int(distances.argmax()))
    return rows


def with_usual(atlas: Atlas, specimens: Sequence[Departures]) -> Atlas:
    """A point counts on each specimen that was scanned, and whole, around it."""
    values = np.array([astuple(each) for each in specimens], np.float32).transpose(1, 2, 0)
    for column, each in enumerate(specimens):
        values[:, beside_loss(atlas, each.distances >= FURTHEST), column] = np.nan
    near = KDTree(atlas.surface.points).query(atlas.surface.points, POOLED)[1]
    usual = []
    for kind in values:
        pooled = np.sort(kind[np.hstack([near, near ^ 1])].reshape(len(near), -1))
        counts = np.isfinite(pooled).sum(1)
        limits = pooled[np.arange(len(near)), (0.95 * counts).astype(int)]
        usual.append(np.where(counts > FEWEST_VALUES, limits, FURTHEST))
    distances, gaps, steps = usual
    unknown = _unknown(atlas, distances)
    gaps[unknown] = steps[unknown] = FURTHEST
    return replace(atlas, usual=Departures(distances, gaps, steps))


def _unknown(atlas: Atlas, distances: np.ndarray) -> np.ndarray:
    """A mask (N,) of where the training skulls do not show what steps are usual."""
    points = atlas.surface.points
    if atlas.bone:  # few of the jaws have teeth
        return KDTree(points[distances > STEADY]).query(points)[0] < BESIDE_TEETH
    x, y, z = np.abs(points[:, 0]), np.abs(points[:, 1]), points[:, 2]
    return (x < HIDDEN_HALF_WIDTH) & (y < HIDDEN_HALF_LENGTH) & (z < 5)


def intact_surfaces(data: Path) -> Iterator[Surface]:
    yield facemark.read_scan(data / "skulls/bielefeld-mean.ply").surface
    yield from (case.surface() for case in list_cases(data) if case.use is Use.TRAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds crania/, skulls/ and so on")
    data, model = parser.parse_args().data, facemark.load_model("skull")
    atlases = blank_atlases(model)
    found: dict[str, list[Departures]] = {atlas.bone: [] for atlas in atlases}
    for surface in intact_surfaces(data):
        _, _, estimate = recognise(Scan("intact", surface), model, Unit.MM)
        for atlas in atlases:
            if fit := fit_atlas(atlas, estimate, model, is_mesh=True):
                found[atlas.bone].append(fit.departures)
    write_atlas([with_usual(each, found[each.bone]) for each in atlases], ATLASES / "skull.npz")


if __name__ == "__main__":
    main()
