"""A small protocol and a prediction for it, and the process that the crash test kills."""

from itertools import count

import numpy as np

from facemark.anatomy.protocol import Landmark, Measurement, Protocol
from facemark.study.annotations import Maker, Origin, Point, Review, definition_key
from facemark.study.intake import take_predictions
from facemark.study.prediction import Prediction, pack_heat
from facemark.study.study import Study

CODES = ("n", "b", "po_L", "po_R", "or_L", "or_R")
PROTOCOL = Protocol(
    "small", tuple(map(Landmark, CODES)), measurements=(Measurement("FRC", ("n", "b")),)
)
POSITIONS = np.array(
    [(0, -90, 30), (0, -10, 120), (60, 0, 0), (-60, 0, 0), (35, -80, 0), (-35, -80, 0)], float
)


def predict(case, positions=POSITIONS, doubtful=(), absent=(), heat=None, **more):
    """Store a prediction whose uncertainty grows along the protocol."""
    points, origin = {}, Origin(Maker.MODEL, "toy abababababab")
    for row, (landmark, position) in enumerate(
        zip(case.protocol.landmarks, positions, strict=True)
    ):
        review = Review.DOUBTFUL if landmark.code in doubtful else Review.PENDING
        where = (
            (None, 0, None)
            if landmark.code in absent
            else (tuple(position.tolist()), 0, 1 + row / 10)
        )
        points[landmark.code] = Point(origin, review, *where, definition=definition_key(landmark))
    prediction = Prediction("toy", "ab" * 32, "0.1", points, **more)
    packed = pack_heat(*(heat or (positions, np.eye(len(positions)))))
    return take_predictions(case.sheet(), {case.first_part: (prediction, packed)})


def imported(position):
    return Point(Origin(Maker.UNKNOWN, file="cd" * 32), Review.PENDING, position)


def place_all(sheet, positions=POSITIONS):
    for code, position in zip(CODES, positions, strict=True):
        sheet.place(code, position)


def scribble(path, finished):
    """Move a point to x = 1, 2, 3... for ever, and report each edit once it has returned."""
    sheet = Study(path).cases[0].sheet()
    for number in count(round(sheet.position("n")[0]) + 1):
        sheet.place("n", np.array([number, 0, 0]))
        finished.send(number)
