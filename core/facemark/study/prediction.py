"""What a model said about a case, kept beside the corrections made to it."""

import io
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from facemark.anatomy.space import Unit
from facemark.study.edits import Point


@dataclass(frozen=True)
class Prediction:
    model: str  # its name, never its path
    model_checksum: str
    version: str  # of Facemark
    points: dict[str, Point]  # in the order of the heatmaps
    notes: tuple[str, ...] = ()
    unit: Unit | None = None  # in which the scan had the right size; it goes with an undo
    card: str = ""  # the model's card, so that a report can be made without the model

    @property
    def title(self) -> str:
        return f"{self.model} {self.model_checksum[:12]}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        points = {code: Point.from_json(point) for code, point in fields["points"].items()}
        stored = cls(**fields)
        unit = Unit(stored.unit) if stored.unit else None
        return replace(stored, points=points, notes=tuple(stored.notes), unit=unit)


def pack_heat(points: np.ndarray, heat: np.ndarray) -> bytes:
    """(N, 3) points and their (N, L) heat from 0 to 1, in 256 levels: enough to look at."""
    levels = np.rint(255 * np.clip(heat, 0, 1)).astype(np.uint8)
    packed = io.BytesIO()
    np.savez_compressed(packed, points=points.astype(np.float32), levels=levels)
    return packed.getvalue()


def unpack_heat(packed: bytes) -> tuple[np.ndarray, np.ndarray]:
    with np.load(io.BytesIO(packed)) as arrays:
        return arrays["points"], arrays["levels"] / np.float32(255)
