"""Which landmarks a lab places, what they mean, and what is measured between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

from facemark.anatomy.rule import Rule
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError

FORMAT_VERSION = 1
MOST_LANDMARKS = 1000


@dataclass(frozen=True)
class Landmark:
    code: str  # the subject's left and right end in _L and _R
    name: str = ""
    definition: str = ""
    on_surface: bool = True  # False for a constructed point that may lie in the air
    uncertainty_floor_mm: float = 0.0  # above 0 where the surface alone cannot show the point
    tissue_depth_mm: float | None = None  # published adult mean; see Protocol.tissue_depth_source


class Kind(StrEnum):
    """How a measurement is made from its points."""

    DISTANCE = "distance"  # (a, b): the straight line
    MEAN_DISTANCE = "mean_distance"  # (a, b, c): the mean of a-b and a-c
    CROSS_DISTANCE = "cross_distance"  # (a, b, c, d): a-b taken at right angles to the axis c-d
    ANGLE = "angle"  # (a, b, c): at b, in degrees

    @property
    def point_count(self) -> int:
        return {Kind.DISTANCE: 2, Kind.CROSS_DISTANCE: 4}.get(self, 3)


@dataclass(frozen=True)
class Measurement:
    code: str
    points: tuple[str, ...]  # landmark codes, in the order that `kind` gives
    kind: Kind = Kind.DISTANCE
    name: str = ""
    definition: str = ""
    mean_mm: float | None = None  # of a reference sample; see Protocol.range_source
    sd_mm: float | None = None

    def __post_init__(self) -> None:
        if not len(self.points) == len(set(self.points)) == self.kind.point_count:
            raise FacemarkError(f"{self.code} needs {self.kind.point_count} different landmarks.")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        points, kind = tuple(fields["points"]), Kind(fields.get("kind", Kind.DISTANCE))
        return cls(**{**fields, "points": points, "kind": kind})


def user_measurement(kind: Kind, points: Sequence[str]) -> Measurement:
    """A distance or an angle named after its points, so that it never carries a standard code."""
    what = "Angle at the middle one of" if kind is Kind.ANGLE else "Straight distance between"
    return Measurement("-".join(points), tuple(points), kind, "", f"{what} {', '.join(points)}.")


@dataclass(frozen=True)
class Protocol:
    name: str
    landmarks: tuple[Landmark, ...]
    layer: Layer = Layer.BONE
    measurements: tuple[Measurement, ...] = ()
    range_source: str = ""  # credit to show with the measurements' reference ranges
    tissue_depth_source: str = ""  # credit and caveat to show with the published depths
    rules: tuple[Rule, ...] = ()  # applied in this order, after the networks

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(landmark.code for landmark in self.landmarks)

    def check(self) -> None:
        """Refuse what a person or a file may get wrong, but the rest of Facemark relies on."""
        measured = [each.code for each in self.measurements]
        texts = [(each.name, each.definition) for each in self.landmarks]
        texts += [(each.name, each.definition) for each in self.measurements]
        if not all(isinstance(text, str) for pair in texts for text in pair):
            raise FacemarkError(f"A name or definition in the protocol {self.name} is not text.")
        if not self.name.strip():
            raise FacemarkError("The protocol needs a name.")
        if not 0 < len(self.landmarks) <= MOST_LANDMARKS:
            raise FacemarkError(f"A protocol has from 1 to {MOST_LANDMARKS} landmarks.")
        for what, codes in (("landmark", self.codes), ("measurement", measured)):
            if not all(code.strip() and code.isprintable() for code in codes):
                raise FacemarkError(f"Every {what} needs a code.")
            if twice := [code for code, uses in Counter(codes).items() if uses > 1]:
                raise FacemarkError(f"More than one {what} has the code {twice[0]}.")
        needs = [(each.code, each.points) for each in self.measurements]
        needs += [(rule.code, (rule.code, *rule.points)) for rule in self.rules]
        for code, points in needs:
            if lacking := set(points) - set(self.codes):
                raise FacemarkError(f"{code} needs the landmark {min(lacking)}.")

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        if fields.get("format_version", 1) > FORMAT_VERSION:
            raise FacemarkError(f"The protocol {fields['name']} needs a newer Facemark.")
        return cls(
            fields["name"],
            tuple(Landmark(**landmark) for landmark in fields["landmarks"]),
            Layer(fields["layer"]),
            tuple(map(Measurement.from_json, fields.get("measurements", ()))),
            fields.get("range_source", ""),
            fields.get("tissue_depth_source", ""),
            tuple(map(Rule.from_json, fields.get("rules", ()))),
        )
