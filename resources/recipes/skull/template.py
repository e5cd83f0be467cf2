"""The labelled skull that is fitted to all others, in its own Frankfort frame."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import read_scan
from facemark.geometry.sampling import Cloud, unit
from recipes.skull.bone import Bone
from recipes.skull.marks import HERE, Marks, frankfort, named, on_jaw, read_marks, stacked
from recipes.skull.meshes import as_polydata, largest_piece, piece_numbers

NAME = "bielefeld-mean"
SAMPLES = 16_000
# The file fuses each condyle to its socket. Two ellipsoids, in mm, cut the left one free.
CONDYLE = np.array([48.5, -12, -8])
CONDYLE_RADII, JOINT_RADII = np.array([11, 7.5, 8]), np.array([13, 11, 11])
JOINT_SPACE = np.array([0, 0, -2.0])  # the jaw is lowered by the disc of a living joint


@dataclass(frozen=True, eq=False)
class Template:
    cranium: Surface
    jaw: Surface
    marks: Marks  # the landmarks, then points along rims, such as `aperture_L.2`

    @cached_property
    def _outsides(self) -> list[Cloud]:
        return [bone.cloud[bone.exposed] for bone in map(Bone.of, (self.cranium, self.jaw))]

    @cached_property
    def samples(self) -> tuple[Cloud, np.ndarray]:
        """Outer samples in random order, densest near the marks, and which are on the jaw."""
        cranium, jaw = self._outsides
        cloud = Cloud(np.r_[cranium.points, jaw.points], np.r_[cranium.normals, jaw.normals])
        rows = near_marks(cloud.points, stacked(self.marks), SAMPLES)
        return cloud[rows], rows >= len(cranium)

    @cached_property
    def mark_normals(self) -> np.ndarray:
        trees = [KDTree(cloud.points) for cloud in self._outsides]
        normals = [
            self._outsides[on_jaw(code)].normals[trees[on_jaw(code)].query(point, 10)[1]].sum(0)
            for code, point in self.marks.items()
        ]
        return unit(np.array(normals))

    def into_teeth(self, points: np.ndarray, lower: bool) -> np.ndarray:
        """How far points (N, 3) lie past one jaw's alveolar margin, within its dental arch."""
        front, back = (self.marks[code] for code in (("id", "iM2_L") if lower else ("pr", "ecm_L")))
        height = points[:, 2] - np.interp(points[:, 1], [front[1], back[1]], [front[2], back[2]])
        in_arch = np.minimum(back[0] + 3 - np.abs(points[:, 0]), back[1] + 16 - points[:, 1])
        return np.minimum(height if lower else -height, 2 * in_arch)


def near_marks(points: np.ndarray, marks: np.ndarray, count: int) -> np.ndarray:
    """Random rows of points (N, 3), most of them within a centimetre of a mark."""
    distances = KDTree(marks).query(points)[0]
    odds = 0.12 + np.exp(-((distances / 10) ** 2))
    return np.argsort(np.random.default_rng(0).exponential(size=len(points)) / odds)[:count]


def load_template(data: Path) -> Template:
    surface = read_scan(data / "skulls" / f"{NAME}.ply").surface
    marks = read_marks(HERE / "template.csv")[NAME]
    frame = frankfort(marks)
    surface = Surface(frame(surface.vertices), surface.triangles)
    is_jaw = _jaw_vertices(surface)[surface.triangles]
    cranium, jaw = (largest_piece(surface.part(side.all(1))) for side in (~is_jaw, is_jaw))
    points = frame(stacked(marks)) + np.outer([on_jaw(code) for code in marks], JOINT_SPACE)
    return Template(
        cranium, Surface(jaw.vertices + JOINT_SPACE, jaw.triangles), named(marks, points)
    )


def _jaw_vertices(skull: Surface) -> np.ndarray:
    offsets = skull.vertices - CONDYLE * np.where(skull.vertices[:, :1] < 0, [-1, 1, 1], 1)
    in_joint = np.linalg.norm(offsets / JOINT_RADII, axis=1) < 1
    on_condyle = np.linalg.norm(offsets / CONDYLE_RADII, axis=1) < 1
    on_condyle &= np.vecdot(offsets, as_polydata(skull).point_normals) > 0
    pieces = piece_numbers(skull, ~in_joint[skull.triangles].any(1))
    chin = skull.vertices[:, 2].argmin()
    return on_condyle | (in_joint & (offsets[:, 2] < -2)) | (pieces == pieces[chin])
