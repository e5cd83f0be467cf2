"""The scans of a specimen's parts, each where it lies. A whole skull is a specimen of one part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.motions import as_matrix, as_rows, moved
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.scan import SLICES_MISSING, Scan
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.app.scan_cache import ScanCache
from facemark.geometry.joining import joined, moved_surface, moved_volume
from facemark.geometry.rays import RayCaster
from facemark.progress import Progress, silent
from facemark.study.case import Case
from facemark.study.source import ScanFacts, Source

_IN_DOUBT = "the place of its part is in doubt"
Reader = Callable[[Source], tuple[Scan, Source]]


@dataclass(frozen=True)
class PartSource:
    """What any thread or process needs of a case's part."""

    number: int
    source: Source
    rows: tuple[float, ...]  # of the similarity from the scan as it is read to the case
    fit: PartFit
    is_jaw: bool
    scale: float | None  # millimetres to a unit of the scan, where a person has set that
    known_mm_per_unit: float | None


def layout_of(case: Case) -> tuple[PartSource, ...]:
    return tuple(
        PartSource(
            part.number,
            part.source,
            as_rows(case.into_case(part.number) * [*part.handedness, 1]),
            part.fit,
            bool(part.seat.hinge),
            part.state.scale,
            part.known_mm_per_unit,
        )
        for part in case.parts
    )


def is_same_layout(then: Sequence[PartSource], now: Sequence[PartSource]) -> bool:
    """Reading a scan tells its checksum and its unit, which is no change."""

    def essence(part: PartSource) -> tuple:
        return part.number, part.source.path, part.source.options, part.rows, part.fit, part.scale

    return list(map(essence, then)) == list(map(essence, now))


@dataclass(frozen=True, eq=False)
class PartScan:
    number: int
    scan: Scan  # as it is read
    matrix: np.ndarray  # (4, 4) similarity from there to the specimen's coordinates
    fit: PartFit
    is_jaw: bool = False  # as an assembly has found
    caster: RayCaster | None = None  # of its surface, where one has been built already

    @property
    def is_loose(self) -> bool:
        return self.fit.status is PartStatus.LOOSE

    @property
    def factor(self) -> float:
        """The specimen's units to one of its own."""
        return float(np.linalg.norm(self.matrix[0, :3]))

    @cached_property
    def surface(self) -> Surface:
        """Where it lies."""
        is_unmoved = np.array_equal(self.matrix, np.eye(4))
        return self.scan.surface if is_unmoved else moved_surface(self.scan.surface, self.matrix)

    @property
    def volume(self) -> Volume | None:
        """Where it lies. Voxels are in millimetres, so a part at another scale has none."""
        volume = self.scan.volume
        return moved_volume(volume, self.matrix) if volume and np.isclose(self.factor, 1) else None

    @cached_property
    def rays(self) -> RayCaster:
        return self.caster or RayCaster.of(self.scan.surface)

    def own(self, points: np.ndarray) -> np.ndarray:
        """The specimen's points (N, 3) on its scan as that is read."""
        return moved(points, np.linalg.inv(self.matrix))


@dataclass(frozen=True, eq=False)
class Specimen:
    parts: tuple[PartScan, ...]

    @classmethod
    def of(cls, layout: Iterable[PartSource], scans: Iterable[Scan]) -> "Specimen":
        pairs = zip(layout, scans, strict=True)
        return cls(
            tuple(PartScan(p.number, s, as_matrix(p.rows), p.fit, p.is_jaw) for p, s in pairs)
        )

    @cached_property
    def scan(self) -> Scan:
        """The joined surface. It has a CT's voxels only while they lie as its pieces do."""
        first, *others = self.parts
        scan = first.scan
        if not others and first.surface is scan.surface:
            return scan
        has_voxels = all(
            each.scan.volume is scan.volume and np.allclose(each.matrix, first.matrix)
            for each in others
        )
        volume = first.volume if has_voxels else None
        return replace(
            scan,
            surface=joined([each.surface for each in self.parts]),
            debris=None,
            notes=tuple(dict.fromkeys(note for each in self.parts for note in each.scan.notes)),
            volume=volume,
            layer=scan.layer if volume else None,
            threshold=scan.threshold if volume else None,
            from_voxels=all(each.scan.from_voxels for each in self.parts),
        )

    def for_placing(self) -> Scan:
        """The joined surface, with each CT piece's own voxels for the sutures that lie on it."""
        if self.scan.volume or not any(each.scan.volume for each in self.parts):
            return self.scan
        return replace(self.scan, volume_within=self._volume_within)

    def _volume_within(self, centre: np.ndarray, radius: float) -> Volume | None:
        """None across a join, where the break would show as plainly as a suture."""
        near = list(compress(self.parts, self._gaps(centre[None])[:, 0] < radius))
        return near[0].volume if len(near) == 1 else None

    def _gaps(self, points: np.ndarray) -> np.ndarray:
        """(P, N) from each part's surface to the points (N, 3)."""
        return np.array([each.factor * each.rays.gaps(each.own(points)) for each in self.parts])

    def parts_at(self, points: np.ndarray) -> np.ndarray:
        """The number (N,) of the part whose surface is nearest to each point (N, 3)."""
        numbers = np.array([each.number for each in self.parts])
        if len(numbers) == 1 or not len(points):
            return numbers[:1].repeat(len(points))
        return numbers[self._gaps(points).argmin(axis=0)]

    def part_at(self, point: np.ndarray) -> PartScan:
        (number,) = self.parts_at(point[None])
        return next(each for each in self.parts if each.number == number)

    def seated(self) -> "Specimen":
        """The parts that are in place. There may be none."""
        parts = tuple(each for each in self.parts if not each.is_loose)
        return self if parts == self.parts else Specimen(parts)

    def bones(self) -> list["Specimen"]:
        """What a model is shown: each group, with a jaw apart so that its seat changes nothing."""
        found = (
            tuple(part for part in group if part.is_jaw is is_jaw)
            for group in grouped(self.parts)
            for is_jaw in (False, True)
        )
        return [Specimen(parts) for parts in found if parts]

    def in_own_coordinates(self) -> "Specimen":
        """In those of its first part, so that they owe nothing to where that lies."""
        first, *others = self.parts
        into_first = np.linalg.inv(first.matrix)
        rest = (replace(each, matrix=into_first @ each.matrix) for each in others)
        return Specimen((replace(first, matrix=np.eye(4)), *rest))

    def shared_out(self, landmarks: LandmarkSet) -> LandmarkSet:
        """A model's points on the joined surface, each with its part and that part's doubts.

        A fragment in a wrong place gets that place's landmarks. A jaw is a jaw wherever it lies.
        """
        is_placed = np.isfinite(landmarks.positions[:, 0])
        codes, points = list(compress(landmarks.codes, is_placed)), landmarks.positions[is_placed]
        numbers = self.parts_at(points)
        for part in self.parts:
            own = list(compress(codes, numbers == part.number))
            if volume := part.scan.volume:
                unseen = volume.at_missing_slices(part.own(points[numbers == part.number]))
                reasons = dict.fromkeys(compress(own, unseen), SLICES_MISSING)
                landmarks = landmarks.doubting(reasons)
            if part.fit.status is PartStatus.DOUBTFUL and not part.is_jaw:
                landmarks = landmarks.doubting(dict.fromkeys(own, _IN_DOUBT))
        parts = {code: n for code, n in zip(codes, numbers.tolist(), strict=True) if n}
        return replace(landmarks, parts=parts)


P = TypeVar("P", PartSource, PartScan)


def grouped(parts: Sequence[P]) -> list[tuple[P, ...]]:
    """The parts that are in place, and then each loose one by itself."""
    seated = tuple(each for each in parts if each.fit.status is not PartStatus.LOOSE)
    return [seated] * bool(seated) + [(each,) for each in parts if each not in seated]


def read_pieces(sources: Iterable[Source], read: Reader) -> list[tuple[Scan, Source]]:
    """As `Source.read` for each, but a scan that was split is read and divided once."""
    wholes: dict[Source, tuple[Scan, Source, dict]] = {}
    found = []
    for source in sources:
        if source.whole not in wholes:
            wholes[source.whole] = (*read(source.whole), {})
        scan, known, made = wholes[source.whole]
        known = replace(known, crops=source.crops, pieces=source.pieces)
        found.append((known.piece_of(scan, made) if source.pieces else scan, known))
    return found


def read_layout(
    layout: Sequence[PartSource], cache: ScanCache | None = None, progress: Progress = silent
) -> tuple[Specimen, list[ScanFacts]]:
    """It refuses a scan that is lost or has changed."""

    def read(source: Source) -> tuple[Scan, Source]:
        cached = cache.recall(source) if cache else None
        return (cached.scan, cached.source) if cached else source.read(progress)

    found = read_pieces((each.source for each in layout), read)
    return Specimen.of(layout, (scan for scan, _ in found)), [ScanFacts.of(*each) for each in found]


def read_specimen(case: Case) -> Specimen:
    specimen, facts = read_layout(layout_of(case))
    for part, found in zip(case.parts, facts, strict=True):
        part.learn(found)
    return Specimen.of(layout_of(case), (part.scan for part in specimen.parts))  # by their units
