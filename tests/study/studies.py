"""A small protocol and a prediction for it, and the process that the crash test kills."""

from itertools import count

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Landmark, Measurement, Protocol
from facemark.study.edits import Point
from facemark.study.prediction import Prediction, pack_heat
from facemark.study.study import Study

CODES = ("n", "b", "po_L", "po_R", "or_L", "or_R")
PROTOCOL = Protocol(
    "small", tuple(map(Landmark, CODES)), measurements=(Measurement("FRC", ("n", "b")),)
)
POSITIONS = np.array(
    [(0, -90, 30), (0, -10, 120), (60, 0, 0), (-60, 0, 0), (35, -80, 0), (-35, -80, 0)], float
)


def predict(case, positions=POSITIONS, doubtful=(), absent=(), heat=None):
    """Store a prediction whose uncertainty grows along the protocol."""
    points = {}
    for row, (code, position) in enumerate(zip(case.protocol.codes, positions, strict=True)):
        status = Status.DOUBTFUL if code in doubtful else Status.PREDICTED
        placed = Point(status, tuple(position.tolist()), 1 + row / 10)
        points[code] = Point(Status.MISSING) if code in absent else placed
    packed = pack_heat(*(heat or (positions, np.eye(len(positions)))))
    return case.take_prediction(Prediction("toy", "ab" * 32, "0.1", points), packed)


def place_all(sheet, positions=POSITIONS):
    for code, position in zip(CODES, positions, strict=True):
        sheet.place(code, position)


def scribble(path, finished):
    """Move a point to x = 1, 2, 3... for ever, and report each edit once it has returned."""
    sheet = Study(path).cases[0].sheet()
    for number in count(round(sheet.position("n")[0]) + 1):
        sheet.place("n", np.array([number, 0, 0]))
        finished.send(number)
