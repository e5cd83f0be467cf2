"""Format 1 took a NRRD's or MetaImage's own unit, such as centimetres, for millimetres.

Its coordinates are converted with the study or, if the scan is out of reach then, when that is next
read. `factors` (3,) are the millimetres to that unit along x, y and z.
"""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from facemark.study.annotations import Point
from facemark.study.prediction import Prediction, pack_heat, unpack_heat

ENDINGS = (".mhd", ".mha", ".nhdr", ".nrrd")


def factors_of(scan: Path) -> np.ndarray | None:
    """None if there is nothing to convert. May raise OSError."""
    from facemark.formats.scans.itk import stated_unit

    factors = stated_unit(scan)
    return None if (factors == 1).all() else factors


def converted_point(point: Point, factors: np.ndarray) -> Point:
    return replace(point, position=point.position and tuple((factors * point.position).tolist()))


def converted_scale(scale: float | None, factors: np.ndarray) -> float | None:
    """A person may have made up for the unit with a known distance."""
    return scale and scale / float(factors.mean())


def converted_prediction(
    prediction: Prediction, heat: bytes, factors: np.ndarray
) -> tuple[Prediction, bytes]:
    points = {code: converted_point(point, factors) for code, point in prediction.points.items()}
    places, levels = unpack_heat(heat)
    return replace(prediction, points=points), pack_heat(places * factors, levels)
