"""What a model said about a part, kept beside the corrections made to it."""

import io

import numpy as np
from msgspec import Struct

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.space import Unit
from facemark.study.annotations import Point


class Prediction(Struct, frozen=True):
    model: str  # its name, never its path
    model_checksum: str
    version: str  # of Facemark
    points: dict[str, Point]  # in the order of the heatmaps
    notes: tuple[str, ...] = ()
    unit: Unit | None = None  # in which the scan had the right size
    card: str = ""  # the model's card, so that a report can be made without the model
    unit_guessed: bool = False
    mirrored: bool = False  # whether the model saw the scan mirrored
    contacts: dict[str, Contacts] = {}

    @property
    def title(self) -> str:
        return model_title(self.model, self.model_checksum)


def model_title(name: str, checksum: str) -> str:
    return f"{name} {checksum[:12]}"


def pack_heat(points: np.ndarray, heat: np.ndarray) -> bytes:
    """(N, 3) points and their (N, L) heat from 0 to 1, in 256 levels: enough to look at."""
    levels = np.rint(255 * np.clip(heat, 0, 1)).astype(np.uint8)
    packed = io.BytesIO()
    np.savez_compressed(packed, points=points.astype(np.float32), levels=levels)
    return packed.getvalue()


def unpack_heat(packed: bytes) -> tuple[np.ndarray, np.ndarray]:
    with np.load(io.BytesIO(packed)) as arrays:
        return arrays["points"], arrays["levels"] / np.float32(255)
