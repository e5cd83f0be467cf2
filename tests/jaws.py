"""Crania with their own jaws, the ways in which they are damaged, and seating them from a pose."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

import facemark
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.jaw.bite import LOWER, UPPER
from facemark.geometry.orientation import orientation_of
from facemark.geometry.pieces import Pieces
from facemark.geometry.sampling import Sampler
from facemark.placing.assembly.mandible import seat_mandible
from facemark.placing.located import Located
from facemark.placing.pipeline import recognise
from tests.disturbances import moved


def locate(surface, model, unit=Unit.MM):
    return Located(*recognise(Scan("part", surface), model, unit)[1:], model)


def marks_of(surface, model):
    located = locate(surface, model)
    estimate = located.estimate
    points = located.sampled.to_scan(estimate.view.pose.inverse()(estimate.fusion.positions))
    return dict(zip(model.protocol.codes, points, strict=True))


def motion_of(seat):
    rows = np.reshape(seat.transform, (3, 4))
    return Similarity.of(rows[:, :3], shift=rows[:, 3])


def random_pose(seed):
    rng = np.random.default_rng(seed)
    return Similarity.of(Rotation.random(rng=rng).as_matrix(), shift=rng.normal(0, 100, 3))


def example_bones():
    surface = facemark.read_scan(facemark.EXAMPLE).surface
    pieces = Pieces.of(surface)
    return [surface.part(pieces.of_triangle == piece) for piece in np.argsort(-pieces.areas)]


def without(surface, is_lost):
    return surface.part(~is_lost(surface.vertices[surface.triangles].mean(1)))


@dataclass(frozen=True)
class Skull:
    """Upright, with the jaw where it belongs."""

    cranium: Surface
    jaw: Surface
    upper: dict  # landmarks, by code
    lower: dict

    @classmethod
    def of(cls, cranium, jaw, model):
        marks = marks_of(cranium, model), marks_of(jaw, model)
        upright = orientation_of(*(marks[0][code] for code in ("po_L", "po_R", "or_L")))
        marks = [{code: upright(p[None])[0] for code, p in each.items()} for each in marks]
        return cls(moved(cranium, upright), moved(jaw, upright), *marks)

    def warped(self, seed):
        """Another person's proportions: both bones follow one smooth change of about 5%."""
        rng = np.random.default_rng(seed)
        stretch, waves = rng.normal(1, 0.04, 3), rng.normal(0, 1 / 50, (3, 6))
        heights, phases = rng.normal(0, 1.0, (6, 3)), rng.uniform(0, 7, 6)

        def warp(points):
            return points * stretch + np.sin(points @ waves + phases) @ heights

        return replace(self, cranium=moved(self.cranium, warp), jaw=moved(self.jaw, warp))

    def as_points(self):
        def points(surface):
            sampler = Sampler(surface)
            return Surface(sampler.sample(0.7).points + sampler.origin, surface.triangles[:0])

        return replace(self, cranium=points(self.cranium), jaw=points(self.jaw))

    def without_teeth(self, where=lambda points: True):
        def drawn(surface, margins, way):
            margins = np.array(margins)
            line = np.polyfit(margins[:, 1], margins[:, 2], 1)

            def is_crown(points):
                x, y, z = points.T
                in_arch = (np.abs(x) < margins[3, 0] + 3) & (y < margins[3, 1] + 16)
                return in_arch & (way * (z - np.polyval(line, y)) > 1) & where(points)

            return without(surface, is_crown)

        cranium = drawn(self.cranium, [self.upper[code] for code in UPPER], -1)
        return replace(self, cranium=cranium, jaw=drawn(self.jaw, [*map(self.lower.get, LOWER)], 1))

    def without_condyles(self, *sides):
        tops = np.array([self.lower[f"cs_{side}"] for side in sides])
        jaw = without(self.jaw, lambda p: np.linalg.norm(p[:, None] - tops, axis=2).min(1) < 20)
        return replace(self, jaw=jaw)

    def with_half_a_jaw(self):
        return replace(self, jaw=without(self.jaw, lambda points: points[:, 0] > 0))

    def ending_above_the_teeth(self):
        return replace(self, cranium=without(self.cranium, lambda points: points[:, 2] < -18))

    def seated(self, model, seed=0):
        """The seat of its jaw from a random pose, and the errors (N,) over the jaw's surface."""
        pose, sampler = random_pose(seed), Sampler(self.jaw)
        cranium, jaw = locate(self.cranium, model), locate(moved(self.jaw, pose), model)
        seat = seat_mandible(cranium, jaw)[0]
        points = sampler.sample(3).points + sampler.origin
        placed = motion_of(seat)(pose(points)) if seat.transform else np.nan
        return seat, np.linalg.norm(placed - points, axis=1)
