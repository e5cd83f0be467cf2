"""The way from a scan's own coordinates to samples in sizes, and back onto its full surface."""

from functools import cached_property

import numpy as np

from facemark.geometry.outer import face_outward
from facemark.geometry.projection import project_onto_cloud, project_onto_mesh
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, Sampler
from facemark.placing.view import SPACING

# Areas in sizes squared. A CT skull has about 60, and a whole skeleton about 500.
_SMALLEST_AREA, _LARGEST_AREA = 0.3, 1500
HEAD_AND_SHOULDERS_AREA = 300
_SEEDS, _REACH = 8, 3 * SPACING  # of a projection: the samples and the surface that it tries


class SampledScan:
    def __init__(self, sampler: Sampler, size: float) -> None:
        """`size` is the anatomy's, in the unit of the scan."""
        self.sampler, self.size = sampler, size
        self._kept: np.ndarray | None = None  # of the sampler's samples, if not all

    def part(self, rows: np.ndarray) -> "SampledScan":
        """The same scan with only these rows of `cloud`."""
        part = SampledScan(self.sampler, self.size)
        part.cloud, part._kept = self.cloud[rows], rows
        return part

    def inside_out(self) -> "SampledScan":
        """The same samples, facing the other way."""
        other = SampledScan(self.sampler, self.size)
        other.cloud = Cloud(self.cloud.points, -self.cloud.normals)
        return other

    @property
    def area(self) -> float:
        return self.sampler.area / self.size**2

    @property
    def plausible(self) -> bool:
        return _SMALLEST_AREA < self.area < _LARGEST_AREA

    @cached_property
    def cloud(self) -> Cloud:
        cloud = self.sampler.sample(SPACING * self.size)
        cloud = Cloud(cloud.points / np.float32(self.size), cloud.normals)
        return cloud if self.sampler.is_mesh else face_outward(cloud, SPACING)

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.cloud, SPACING)

    def from_scan(self, points: np.ndarray) -> np.ndarray:
        return (points - self.sampler.origin) / self.size

    def to_scan(self, points: np.ndarray) -> np.ndarray:
        return points * self.size + self.sampler.origin

    def projected(self, points: np.ndarray, facing: np.ndarray | None = None) -> np.ndarray:
        """The closest points (Q, 3) of the full outer surface; both are in sizes.

        `facing` (Q, 3) is the way that the bone should face there, or zero where that is unknown.
        """
        sampler, pyramid = self.sampler, self.pyramid
        near = pyramid.nearest(points, _SEEDS)
        flat = project_onto_cloud(points, pyramid.levels[0][near[:, 0]])
        if not sampler.is_mesh:
            return flat
        rows = pyramid.rows[near] if self._kept is None else self._kept[pyramid.rows[near]]
        seeds = sampler.elements(SPACING * self.size, rows)
        vertices, triangles = sampler.centred.surface.vertices, sampler.triangles
        if facing is not None:  # the triangles may be wound inward
            a, b, c = vertices[triangles[seeds[:, 0]].T]
            windings = (np.cross(b - a, c - a) * pyramid.levels[0].normals[near[:, 0]]).sum(1)
            facing = facing * np.sign(windings)[:, None]
        points, reach = self.to_scan(points), _REACH * self.size
        return self.from_scan(project_onto_mesh(points, vertices, triangles, seeds, reach, facing))
