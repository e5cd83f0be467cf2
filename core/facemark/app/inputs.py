"""Reading what a user names or types: landmarks, which a study may stand for, and sizes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Measurement, Protocol
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.scans.grid import VoxelSize, as_voxel_size
from facemark.study import is_study


@dataclass(frozen=True, eq=False)
class SpecimenInput:
    landmarks: LandmarkSet
    protocol: Protocol | None = None  # a study knows it
    measurements: tuple[Measurement, ...] = ()  # that the user has added to the study
    fields: dict[str, str] = field(default_factory=dict)
    model: str = ""  # the one that a study's case uses
    mirrored: bool = False  # a person has said that its scan, and so its points, are a mirror image

    def put_right(self, landmarks: LandmarkSet) -> LandmarkSet:
        """Points on its scan as the specimen has them, where they need not overlay the file."""
        return landmarks.mirrored() if self.mirrored else landmarks


def read_specimens(path: Path) -> list[SpecimenInput]:
    """A study gives what the window's default export holds. It is only read, so it may be open."""
    if not is_study(path):
        return list(map(SpecimenInput, read_landmarks(path)))
    from facemark.app.exports import exported, landmarked
    from facemark.study.study import Study

    with Study(path, read_only=True) as study:
        if not (cases := landmarked(study)):
            raise FacemarkError(f"{path.name} has no case with landmarks.")
        return [
            SpecimenInput(
                exported(case),
                case.protocol,
                tuple(case.own_measurements),
                dict(case.fields),
                case.model,
                mirrored=case.first_part.state.mirrored,
            )
            for case in cases
        ]


def parse_voxel_size(text: str) -> VoxelSize | None:
    """One length or three, such as "0.5", "0.4,0.4,1" or "0,4 x 0,4 x 1"."""
    words = [
        word.strip(",") for word in re.split(r"[\s;x\u00d7]+", text.lower().removesuffix("mm"))
    ]
    if len(words := list(filter(None, words))) == 1 and words[0].count(",") == 2:
        words = words[0].split(",")
    try:
        return as_voxel_size([float(word.replace(",", ".")) for word in words])
    except ValueError:
        raise FacemarkError(f"{text} is not one length in millimetres, or three.") from None
