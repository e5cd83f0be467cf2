"""A case's scan, ready to draw and to pick on. That of several parts is their joined surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facemark.anatomy.motions import moved
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.scan import Scan
from facemark.app.parts.specimen import PartScan, PartSource, Specimen
from facemark.geometry.off_surface import SurfaceGauge
from facemark.geometry.rays import RayCaster
from facemark.reports.colouring import part_colour
from facemark.study.source import Source
from facemark_gui.mesh import Mesh


@dataclass(frozen=True, eq=False)
class LoadedScan:
    scan: Scan
    mesh: Mesh
    source: Source  # how it was read; of several parts, how the first was

    @cached_property
    def gauge(self) -> SurfaceGauge:
        return SurfaceGauge(self.mesh.rays)

    @property
    def parts(self) -> tuple["LoadedScan", ...]:
        """Each as it is read."""
        return (self,)

    @property
    def specimen(self) -> Specimen:
        fit = PartFit(PartStatus.ASSEMBLED, 0.0)
        return Specimen((PartScan(0, self.scan, np.eye(4), fit, caster=self.mesh.rays),))

    @property
    def visible(self) -> Specimen:
        """The parts that `scan` and `mesh` are made of."""
        return self.specimen

    def was_read_as(self, sources: Sequence[Source]) -> bool:
        """Whether it is still what these give. A single scan stays the same if it is moved."""

        def how(source: Source) -> tuple:
            return source.options, source.path if sources[1:] else None

        return [how(each.source) for each in self.parts] == list(map(how, sources))


@dataclass(frozen=True, eq=False)
class JoinedScan(LoadedScan):
    own: tuple[LoadedScan, ...]
    layout: tuple[PartSource, ...]
    whole: Specimen
    seen: Specimen

    @property
    def parts(self) -> tuple[LoadedScan, ...]:
        return self.own

    @property
    def specimen(self) -> Specimen:
        return self.whole

    @property
    def visible(self) -> Specimen:
        return self.seen


def arranged(
    parts: Sequence[LoadedScan], layout: tuple[PartSource, ...], hidden: frozenset[int]
) -> LoadedScan:
    """Quick enough for the window's thread, since each part keeps its normals and its shading."""
    if len(parts) == 1:
        return parts[0]
    placed = Specimen.of(layout, (each.scan for each in parts)).parts
    meshes = {
        replace(part, caster=each.mesh.rays): each.mesh
        for part, each in zip(placed, parts, strict=True)
    }
    whole = Specimen(tuple(meshes))
    seen = Specimen(tuple(part for part in meshes if part.number not in hidden) or whole.parts)
    surface, pairs = seen.scan.surface, [(part, meshes[part]) for part in seen.parts]
    outline = np.vstack([moved(mesh.outline, part.matrix) for part, mesh in pairs])
    low, high = outline.min(axis=0), outline.max(axis=0)
    turned = [mesh.normals @ (part.matrix[:3, :3].T / part.factor) for part, mesh in pairs]
    colours = [list(bytes.fromhex(part_colour(part.number)[1:])) for part in seen.parts]
    mesh = Mesh(
        *(surface, RayCaster.of(surface), np.vstack(turned, dtype=np.float32)),
        *(outline, (low + high) / 2, float(np.linalg.norm(high - low))),
        np.concatenate([mesh.daylight for _, mesh in pairs]),
        np.repeat(np.array(colours, np.uint8), list(map(len, turned)), axis=0),
    )
    return JoinedScan(seen.scan, mesh, parts[0].source, tuple(parts), layout, whole, seen)
