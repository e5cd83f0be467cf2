"""3D Slicer's markups JSON. Each point list is a specimen, and curves follow its points."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import msgspec
import numpy as np

from facemark.anatomy.curves import CurvePoints, Form
from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import distinct_names
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks import record
from facemark.formats.landmarks.points import (
    NOWHERE,
    MalformedError,
    Point,
    point,
    quoted,
    stated_unit,
)
from facemark.formats.landmarks.slicer import remarks, slicer_frame, slicer_record, slicer_set

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
UNIT_ENTRIES = {
    Unit.MM: "mm",
    Unit.CM: ["cm", "UCUM", "centimeter"],
    Unit.M: ["m", "UCUM", "meter"],
}
FORMS = {"Curve": Form.OPEN, "ClosedCurve": Form.CLOSED}
UPRIGHT = np.diag(LPS_RAS_FLIP).ravel().tolist()  # Slicer's default orientation; Morpho needs one


def recognises(start: str) -> bool:
    return start.startswith("{") and "markups" in start


def read(text: str, name: str) -> list[LandmarkSet]:
    try:
        markups = [each for each in json.loads(text)["markups"] if each.get("controlPoints")]
        lists = [each for each in markups if each.get("type", "Fiducial") == "Fiducial"]
        curves = [each for each in markups if each.get("type") in FORMS]
        sets = [_point_list(each, name) for each in lists]
        drawn = [_curve(each, name, place) for place, each in enumerate(curves, start=1)]
        if len(sets) > 1:  # nothing says which specimen a curve belongs to
            sets += [replace(each, specimen=next(iter(each.curves))) for each in drawn]
        elif sets or drawn:
            sets = [_as_recorded(reduce(_with_curve, sets + drawn), (lists or curves)[0])]
        if others := len(markups) - len(lists) - len(curves):
            note = f"The file's lines, angles, planes and boxes ({others}) were left out."
            sets = [replace(each, notes=(*each.notes, note)) for each in sets]
        return sets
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
    labels = [str(each.get("label", "")) for each in controls]
    landmarks = slicer_set(str(markup.get("name") or name), points, labels, descriptions)
    landmarks = replace(
        landmarks,
        positions=landmarks.positions * scale,
        frame=slicer_frame(markup.get("coordinateSystem", "LPS")),
        unit=landmarks.unit or (None if landmarks.scale else unit),
    )
    return record.restore(landmarks, _record_in(markup))


def _record_in(markup: dict[str, Any]) -> record.Record:
    return msgspec.convert(markup.get("facemark", {}), record.Record, str_keys=True)


def _curve(markup: dict[str, Any], name: str, place: int) -> LandmarkSet:
    along = _point_list(markup, name)
    run = CurvePoints(along.codes, FORMS[markup["type"]])
    return replace(along, specimen=name, curves={str(markup.get("name") or f"curve {place}"): run})


def _with_curve(landmarks: LandmarkSet, curve: LandmarkSet) -> LandmarkSet:
    curve = curve.in_frame(landmarks.frame or Frame.LPS)
    if landmarks.unit and curve.unit:
        curve = curve.in_unit(landmarks.unit)
    ((title, run),) = curve.curves.items()
    title = distinct_names([*landmarks.curves, title], fold=str)[-1]
    codes = distinct_names([*landmarks.codes, *curve.codes], fold=str)
    run = replace(run, codes=tuple(codes[len(landmarks.codes) :]))
    return replace(
        landmarks,
        codes=tuple(codes),
        positions=np.vstack([landmarks.positions, curve.positions]),
        statuses=landmarks.statuses + curve.statuses,
        uncertainties_mm=np.append(landmarks.uncertainties_mm, curve.uncertainties_mm),
        curves=landmarks.curves | {title: run},
    )


def _as_recorded(landmarks: LandmarkSet, first: dict[str, Any]) -> LandmarkSet:
    """With the anchors and patches that Slicer has no word for, unless it has changed a curve."""
    recorded = _record_in(first)
    drawn = landmarks.curves
    lasting = {
        name: run
        for name, run in recorded.curves.items()
        if run.form is Form.PATCH or (name in drawn and drawn[name].codes == run.codes)
    }
    added = {name: run for name, run in drawn.items() if name not in lasting}
    named = replace(landmarks, specimen=recorded.specimen or landmarks.specimen)
    return named.with_curves(lasting | added)


def _position(control: dict[str, Any], row: int) -> Point:
    status = control.get("positionStatus", "defined").strip().lower()
    if status in ("undefined", "preview", "missing"):
        return NOWHERE
    if status != "defined":
        raise MalformedError(f"point {row} has the unknown position status {quoted(status)}")
    return point([str(value) for value in [*control["position"]]], f"point {row}")


def write(sets: Sequence[LandmarkSet]) -> str:
    # Always LPS, because SlicerMorph reads the numbers without looking at the frame.
    landmarks = sets[0].in_frame(Frame.LPS)
    kinds = {form: kind for kind, form in FORMS.items()}
    drawn = {name: run for name, run in landmarks.curves.items() if run.form in kinds}
    listed = replace(landmarks, curves=drawn).without_curves()  # a patch is a list of points
    markups = [_markup(listed, "Fiducial", landmarks.specimen)] if listed.codes else []
    markups += [
        _markup(landmarks.select(run.codes), kinds[run.form], name) for name, run in drawn.items()
    ]
    recorded = slicer_record(landmarks)
    recorded.curves = landmarks.curves
    recorded.specimen = "" if listed.codes else landmarks.specimen
    markups[0]["facemark"] = msgspec.to_builtins(recorded)
    return json.dumps({"@schema": SCHEMA, "markups": markups}, indent=1) + "\n"


def _markup(landmarks: LandmarkSet, kind: str, name: str) -> dict[str, Any]:
    rows = zip(
        landmarks.codes, landmarks.positions, landmarks.statuses, remarks(landmarks), strict=True
    )
    controls = [
        {"id": str(row), "label": code, "description": remark, "orientation": UPRIGHT}
        # "undefined" rather than "missing", which Slicer's own schema and Morpho do not know.
        # Without three nulls, R would make a ragged list of the positions.
        | (
            {"position": [None] * 3, "positionStatus": "undefined"}
            if status is Status.MISSING
            else {"position": (position + 0.0).tolist(), "positionStatus": "defined"}
        )
        for row, (code, position, status, remark) in enumerate(rows, start=1)
    ]
    return {
        "type": kind,
        "name": name,
        "coordinateSystem": "LPS",
        **({"coordinateUnits": UNIT_ENTRIES[landmarks.unit]} if landmarks.unit else {}),
        "fixedNumberOfControlPoints": True,
        "controlPoints": controls,
    }
