"""Made-up collections: skulls drawn from the shipped model's statistics, and measured crania."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.measured import Measured, MeasurementSet
from facemark.anatomy.space import Unit
from facemark.formats.protocols import shipped_protocol
from facemark.placing.library import model_path, read_shape

CODES = shipped_protocol("skull").codes
CHEEK = ("zy_L", "zm_L", "zo_L", "or_L", "mio_L", "ec_L", "fmt_L")
BASE = ("ba", "o", "fml_L", "fml_R", "ms_L", "ms_R")
MAN = {
    "GOL": 190, "XCB": 142, "ZYB": 139, "BBH": 136, "BNL": 104, "AUB": 126, "UFHT": 72, "NLH": 54,
    "OBH": 33, "FRC": 115, "FOL": 38,
}  # fmt: skip
WOMAN = {
    "GOL": 172, "XCB": 135, "ZYB": 120, "BBH": 125, "BNL": 94, "AUB": 115, "UFHT": 63, "NLH": 47,
    "OBH": 34, "FRC": 106, "FOL": 34,
}  # fmt: skip


def landmark_set(name, positions, codes=CODES, **more):
    count = len(positions)
    statuses = tuple(Status.MISSING if np.isnan(p[0]) else Status.IMPORTED for p in positions)
    return LandmarkSet(name, tuple(codes), positions, statuses, np.full(count, np.nan), **more)


def skulls(count, seed=0):
    """Each in a pose of its own, in millimetres."""
    rng = np.random.default_rng(seed)
    mean, modes, _, size = read_shape(model_path("skull"))
    shapes = mean + (rng.normal(size=(count, len(modes))) @ modes).reshape(count, -1, 3)
    shapes = size * rng.normal(1, 0.03, (count, 1, 1)) * shapes + rng.normal(0, 0.4, shapes.shape)
    shapes = shapes @ Rotation.random(count, rng).as_matrix() + rng.normal(0, 200, (count, 1, 3))
    return [landmark_set(f"s{row}", shape, unit=Unit.MM) for row, shape in enumerate(shapes)]


def without(landmarks, codes):
    return landmarks.select([c for c in landmarks.codes if c not in codes]).select(landmarks.codes)


def swapped(landmarks, first, second):
    positions, rows = landmarks.positions.copy(), list(map(landmarks.codes.index, (first, second)))
    positions[rows] = positions[rows[::-1]]
    return replace(landmarks, positions=positions)


def cranium(values, fields=None, **special):
    measured = {code: Measured(float(value)) for code, value in values.items()}
    return MeasurementSet("X", measured | special, fields or {})
