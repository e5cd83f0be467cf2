"""How the open case is best looked at: its axes, its extent and a landmark's deciding view."""

from dataclasses import replace

import numpy as np

from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.parts import loose_parts
from facemark.anatomy.space import Frame
from facemark.anatomy.views import LandmarkView, ViewGuide
from facemark.geometry.orientation import orientation
from facemark_gui.session import Session

_UNKNOWN_AXES = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # most meshes: +y up, +z forward
_FEWEST_TO_FRAME = 20  # landmarks; fewer may cover only a corner of the specimen
_BEYOND = 1.15  # how far the specimen is taken to reach, as a share of its landmarks' reach


def head_axes(session: Session) -> tuple[np.ndarray, str]:
    """Rows: left, back and up in the scan; and what they rest on, if they are anatomical."""
    assert session.case
    if (axes := level_axes(session)) is not None:
        return axes, session.case.protocol.plane.name
    if session.shown and (frame := session.shown.scan.frame):
        return np.diag(LPS_RAS_FLIP) if frame is Frame.RAS else np.eye(3), "Scanner axes"
    return _UNKNOWN_AXES, ""


def level_axes(session: Session) -> np.ndarray | None:
    """Those of the protocol's plane, once its points are placed."""
    case = session.case
    motion = case and orientation(case.plane_landmarks(session.observer), case.protocol.plane)
    return motion.rotation if motion else None


def is_adrift(session: Session) -> bool:
    """Whether the user looks at a loose part, which the head's axes say nothing about."""
    case, shown = session.case, session.shown
    if not (case and shown and (loose := loose_parts(case.fits))):
        return False
    plane = case.plane_landmarks(session.observer)
    rows = zip(plane.codes, plane.positions, strict=True)
    level = {plane.parts.get(code, 0) for code, row in rows if np.isfinite(row[0])} or {0}
    if level.isdisjoint(loose):
        level = case.fits.keys() - loose
    if (selected := session.selected_part) is not None:
        return selected not in level
    return level.isdisjoint(part.number for part in shown.visible.parts)


def extent(session: Session) -> np.ndarray:
    """Points (N, 3) that outline the specimen, without a neck or shoulders."""
    assert session.shown
    outline, landmarks = session.shown.mesh.outline, session.landmarks()
    points = placed(landmarks.positions)
    if len(points) < _FEWEST_TO_FRAME or landmarks.fits or level_axes(session) is None:
        return outline
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = _BEYOND * np.linalg.norm(points - centre, axis=1).max()
    return np.vstack([points, outline[np.linalg.norm(outline - centre, axis=1) < reach]])


def deciding_view(session: Session) -> LandmarkView | None:
    """It needs the protocol's plane, since a tangent in any other frame would mislead."""
    landmark = session.landmark
    if not (landmark and (view := landmark.view)) or view.guide is ViewGuide.SUTURE:
        return None
    is_on_bone = session.shown and session.selected_part is not None and session.keeps_to_surface
    is_level = is_on_bone and level_axes(session) is not None and not is_adrift(session)
    return view if is_level else None


def guiding_points(session: Session, view: LandmarkView) -> LandmarkSet:
    """The selected landmark, and those of its view that no loose part takes away."""
    assert session.case and session.selected
    plane = session.case.protocol.plane
    codes = dict.fromkeys([plane.left, plane.right, *plane.front, session.selected, *view.points])
    return replace(session.sheet.landmarks(tuple(codes)), fits=session.case.fits).assembled()


def placed(positions: np.ndarray) -> np.ndarray:
    return positions[np.isfinite(positions).all(axis=1)]
