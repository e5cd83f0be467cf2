"""Opening a seated jaw."""

import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

from facemark.anatomy.assembly import Seat
from facemark.anatomy.motions import as_matrix, as_rows
from facemark.geometry.alignment import Similarity

WIDEST_DEGREES = 20.0  # about 30 mm at the incisors; a living jaw glides forward to open further


def opened(seat: Seat, degrees: float) -> Seat:
    """The seat of a jaw that has turned about its condyles, from where `seat` has it."""
    left, right = np.reshape(seat.hinge, (2, 3))
    axis = (left - right) / np.linalg.norm(left - right)
    rotation = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    turn = Similarity.of(rotation, shift=left - rotation @ left).matrix
    return replace(seat, transform=as_rows(as_matrix(seat.transform) @ turn))
