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
    stated_unit,
)
from facemark.formats.landmarks.slicer import described, read_remark, remarks, slicer_frame

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
UNIT_ENTRIES = {
    Unit.MM: "mm",
    Unit.CM: ["cm", "UCUM", "centimeter"],
    Unit.M: ["m", "UCUM", "meter"],
}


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
    points = [_position(each, row) for row, each in enumerate(controls, start=1)]
    descriptions = [str(each.get("description", "")) for each in controls]
    landmarks = landmark_set(
        str(markup.get("name") or name),
        np.array(points) * scale,
        [str(each.get("label", "")) for each in controls],
        list(map(read_remark, descriptions, points)),
        slicer_frame(markup.get("coordinateSystem", "LPS")),
        unit,
    )
    return described(landmarks, descriptions)


def _position(control: dict[str, Any], row: int) -> Point:
    status = control.get("positionStatus", "defined").strip().lower()
    if status in ("undefined", "preview", "missing"):
        return NOWHERE
    if status != "defined":
        raise MalformedError(f"point {row} has the unknown position status {quoted(status)}")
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
