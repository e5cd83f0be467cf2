"""Adding, splitting and moving the parts of a case. Positions are in the case's coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facemark.anatomy.scan import Scan
from facemark.app.parts.specimen import Specimen
from facemark.errors import FacemarkError
from facemark.geometry.alignment import fit_rigidly, fixes_a_frame
from facemark.geometry.cropping import Crop, cropped
from facemark.geometry.rays import RayCaster
from facemark.geometry.splitting import Split, by_connection
from facemark.study import arranging
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.part import Part
from facemark.study.source import ScanFacts, Source
from facemark.study.study import Study


def add_parts(
    case: Case, read: Sequence[tuple[Scan, Source]], scales: Sequence[float | None]
) -> list[Part]:
    """A scan that the case has already would only give every landmark twice."""
    seen = {(part.facts.checksum, part.facts.series) for part in case.parts}
    for _, source in read:
        if (key := (source.checksum, source.series)) in seen:
            raise FacemarkError(f"{source.path.name} is a part of {case.name} already.")
        seen.add(key)
    rows = zip(read, scales, strict=True)
    return case.add_parts([(s, ScanFacts.of(scan, s), scale) for (scan, s), scale in rows])


def as_known(study: Study, case: Case, path: Path) -> tuple[Source, float | None]:
    """A new part's source and scale. What a person has set on that scan's own case still holds."""
    path, layer = path.absolute(), case.protocol.layer
    for other in reversed(study.cases):
        if (part := other.first_part).path == path and other.protocol.layer is layer:
            return replace(part.source.whole, checksum=None), part.state.scale
    return Source(path, layer), None


@dataclass(frozen=True, eq=False)
class Division:
    """How a part is to be split."""

    source: Source
    split: Split  # of its scan as that is read
    pieces: list[RayCaster]

    @classmethod
    def of(cls, source: Source, uncropped: Scan, outline: Crop | None = None) -> "Division":
        """The slow part, for any thread. Without an outline, it finds the loose pieces."""
        hidden = tuple(each.mirrored() if source.mirrored else each for each in source.crops)
        split = Split(outline) if outline else by_connection(uncropped.surface, hidden)
        if split.count < 2:
            raise FacemarkError("It is all in one piece. Split it along a line instead.")
        surfaces = split.pieces(uncropped.surface)
        for surface in surfaces:  # which refuses a piece that is wholly hidden
            source.crop(Scan("one piece", surface))
        return cls(source, split, list(map(RayCaster.of, surfaces)))

    def take(self, case: Case, part: Part) -> Edit | None:
        if part not in case.parts or part.source.options != self.source.options:
            raise FacemarkError(f"{part.title} was changed meanwhile; split it again.")

        def side_at(points: np.ndarray) -> np.ndarray:
            return np.argmin([each.gaps(points) for each in self.pieces], axis=0)

        return arranging.split_part(case, part, self.split, side_at)


def hide_region(case: Case, specimen: Specimen, crop: Crop) -> Edit | None:
    """Of each of the specimen's parts, what the crop covers."""
    crops = {}
    for each in specimen.parts:
        if (own := crop.before(each.matrix)).covers(each.scan.surface.vertices).any():
            cropped(replace(each.scan, name=f"part {each.number + 1}"), [own])  # or it refuses
            crops[case.part(each.number)] = own
    return arranging.hide_region(case, crops)


def move_part(
    case: Case, part: Part, motion: np.ndarray, *, seated: bool, how: str = "by hand"
) -> Edit | None:
    """By a rigid motion (4, 4). Unless a person holds it to be `seated` there, it is loose."""
    transform = case.into_seats @ motion @ np.linalg.solve(case.into_seats, part.transform)
    return part.move(transform, seated=seated, how=how)


def match_points(case: Case, part: Part, own: np.ndarray, there: np.ndarray) -> Edit | None:
    """Seat a part so that three or more points (N, 3) on it come nearest to where they belong."""
    own, there = np.asarray(own, float), np.asarray(there, float)
    if own.shape != there.shape or own.shape[1:] != (3,) or not np.isfinite(own + there).all():
        raise FacemarkError("Give as many points on the part as places for them.")
    if not (fixes_a_frame(own) and fixes_a_frame(there)):
        raise FacemarkError("The points lie nearly in one line. Choose three that make a triangle.")
    motion = fit_rigidly(own, there)
    miss = np.linalg.norm(motion(own) - there, axis=1).max()
    within = f"{miss * case.mm_per_unit:.1f} mm" if case.mm_per_unit else f"{miss:.3g} units"
    how = f"by {len(own)} points, which meet within {within}"
    return move_part(case, part, motion.matrix, seated=True, how=how)
