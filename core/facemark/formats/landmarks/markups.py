"""3D Slicer's markups JSON. Each point list is a specimen."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.points import (
    NOWHERE,
    MalformedError,
    Point,
    landmark_set,
    point,
    quoted,
    read_remark,
    remarks,
)

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
FRAMES = {"LPS": Frame.LPS, "1": Frame.LPS, "RAS": Frame.RAS, "0": Frame.RAS}
UNIT_ENTRIES = {
    Unit.MM: "mm",
    Unit.CM: ["cm", "UCUM", "centimeter"],
    Unit.M: ["m", "UCUM", "meter"],
}
SMALL_UNITS_MM = {"um": 1e-3, "nm": 1e-6}


def slicer_frame(word: object) -> Frame:
    if (key := str(word).strip().upper()) not in FRAMES:
        raise MalformedError(f"its coordinate system {quoted(word)} is neither LPS nor RAS")
    return FRAMES[key]


def stated_unit(word: str | None) -> tuple[Unit | None, float]:
    """The unit to keep coordinates in, and the factor that brings them to it."""
    if not word:
        return None, 1.0
    if word in SMALL_UNITS_MM:
        return Unit.MM, SMALL_UNITS_MM[word]
    if word not in tuple(Unit):
        raise MalformedError(f"its unit {quoted(word)} is not known")
    return Unit(word), 1.0


def read(text: str, name: str) -> list[LandmarkSet]:
    try:
        markups = [each for each in json.loads(text)["markups"] if each.get("controlPoints")]
        lists = [each for each in markups if each.get("type", "Fiducial") == "Fiducial"]
        curves = [each for each in markups if each.get("type") in ("Curve", "ClosedCurve")]
        return [_point_list(each, name) for each in lists or curves]
    except json.JSONDecodeError as error:
        raise MalformedError(f"its JSON is damaged or cut short at line {error.lineno}") from error
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise MalformedError("it is not laid out like a Slicer markups file") from error


def _point_list(markup: dict[str, Any], name: str) -> LandmarkSet:
    units = markup.get("coordinateUnits")
    unit, scale = stated_unit(units[0] if isinstance(units, list) else units)
    controls = markup["controlPoints"]
    return landmark_set(
        str(markup.get("name") or name),
        np.array([_position(each, row) for row, each in enumerate(controls, start=1)]) * scale,
        [str(each.get("label", "")) for each in controls],
        [read_remark(str(each.get("description", ""))) for each in controls],
        slicer_frame(markup.get("coordinateSystem", "LPS")),
        unit,
    )


def _position(control: dict[str, Any], row: int) -> Point:
    if control.get("positionStatus", "defined").lower() != "defined":
        return NOWHERE
    return point([str(value) for value in [*control["position"]]], f"point {row}")


def write(sets: Sequence[LandmarkSet]) -> str:
    # Always LPS, because SlicerMorph reads the numbers without looking at the frame.
    markups = [_markup(landmarks.in_frame(Frame.LPS)) for landmarks in sets]
    return json.dumps({"@schema": SCHEMA, "markups": markups}, indent=1) + "\n"


def _markup(landmarks: LandmarkSet) -> dict[str, Any]:
    rows = zip(
        landmarks.codes, landmarks.positions, landmarks.statuses, remarks(landmarks), strict=True
    )
    controls = [
        {"id": str(row), "label": code, "description": remark}
        # "undefined" rather than "missing", which Slicer's own schema and Morpho do not know.
        | (
            {"positionStatus": "undefined"}
            if status is Status.MISSING
            else {"position": (position + 0.0).tolist(), "positionStatus": "defined"}
        )
        for row, (code, position, status, remark) in enumerate(rows, start=1)
    ]
    return {
        "type": "Fiducial",
        "name": landmarks.specimen,
        "coordinateSystem": "LPS",
        **({"coordinateUnits": UNIT_ENTRIES[landmarks.unit]} if landmarks.unit else {}),
        "fixedNumberOfControlPoints": True,
        "controlPoints": controls,
    }
