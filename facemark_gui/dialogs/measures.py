"""Asking for a measurement of the user's own, and for the scale or the voxel size of a scan."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from facemark.anatomy.protocol import Kind, Landmark, Measurement, Protocol, user_measurement
from facemark.anatomy.space import Unit
from facemark.app.inputs import parse_voxel_size
from facemark.errors import FacemarkError
from facemark.study.case import Case
from facemark.study.source import VoxelSize
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog

_UNITS = {"Millimetres": Unit.MM, "Centimetres": Unit.CM, "Metres": Unit.M}
_KNOWN_DISTANCE = "Scale it from a known distance"


def ask_measurement(
    parent: QWidget, protocol: Protocol, first: str | None, scope: str = "the study"
) -> Measurement | None:
    dialog, kind, form = Dialog(parent, "Add a measurement", "Add"), QComboBox(), QFormLayout()
    kind.addItems(["Distance", "Angle"])
    start, vertex, end = (_landmark_box(protocol.landmarks, row) for row in range(3))
    start.setCurrentIndex(max(0, start.findData(first)))
    for title, box in (("&Kind", kind), ("&From", start), ("&Angle at", vertex), ("&To", end)):
        form.addRow(title, box)

    def codes() -> list[str]:
        boxes = (start, vertex, end) if kind.currentIndex() else (start, end)
        return [box.currentData() for box in boxes]

    def check() -> None:
        vertex.setEnabled(bool(kind.currentIndex()))
        dialog.yes.setEnabled(len(set(codes())) == len(codes()))

    for box in (kind, start, vertex, end):
        box.currentIndexChanged.connect(check)
    check()
    if not dialog.run(form, widgets.label(f"It is taken on every case of {scope}.", "quiet")):
        return None
    return user_measurement(Kind.ANGLE if kind.currentIndex() else Kind.DISTANCE, codes())


def ask_scale(parent: QWidget, case: Case) -> tuple[float, str] | None:
    """Millimetres to a unit of the scan, and how that was found."""
    dialog, how, form = Dialog(parent, "Set the scale"), QComboBox(), QFormLayout()
    points = case.landmarks().assembled().observed(case.protocol.codes)
    positions = dict(zip(case.protocol.codes, points, strict=True))
    placed = [each for each in case.protocol.landmarks if np.isfinite(positions[each.code]).all()]
    how.addItems([*_UNITS, _KNOWN_DISTANCE])
    # A standard length such as GOL, since neighbours in the list are too close to set a scale.
    rows = {each.code: row for row, each in enumerate(placed)}
    lengths = (each.points for each in case.protocol.measurements if len(each.points) == 2)
    ends = next(([rows[a], rows[b]] for a, b in lengths if a in rows and b in rows), [0, 1])
    start, end = (_landmark_box(placed, row) for row in ends)
    length = QLineEdit(placeholderText="as measured on the specimen")
    # Either decimal mark, and no thousands mark that could be mistaken for one.
    length.setValidator(QRegularExpressionValidator(QRegularExpression(r"\d{0,4}([.,]\d{0,4})?")))
    outcome = widgets.label(role="quiet")
    for title, field in (("&Unit", how), ("&From", start), ("&To", end), ("&Length in mm", length)):
        form.addRow(title, field)

    def answer() -> tuple[float, str] | None:
        if unit := _UNITS.get(how.currentText()):
            return unit.millimetres, f"to {unit}"
        a, b = start.currentData(), end.currentData()
        known = float("0" + length.text().replace(",", "."))
        span = float(np.linalg.norm(positions[a] - positions[b])) if placed else 0
        return (known / span, f"so that {a} to {b} is {known:g} mm") if known and span else None

    def check() -> None:
        for field in (start, end, length):
            field.setEnabled(how.currentText() == _KNOWN_DISTANCE)
        found = answer()
        dialog.yes.setEnabled(found is not None)
        wanted = "Place two landmarks, and give the distance between them."
        outcome.setText(f"One unit of the scan will be {found[0]:.6g} mm." if found else wanted)

    if case.first_part.unit_guessed:
        how.setCurrentIndex(list(_UNITS.values()).index(case.landmarks().unit or Unit.MM))
    elif case.mm_per_unit:
        how.setCurrentText(_KNOWN_DISTANCE)
    for box in (how, start, end):
        box.currentIndexChanged.connect(check)
    length.textChanged.connect(check)
    check()
    return answer() if dialog.run(form, outcome) else None


def ask_voxel_size(parent: QWidget, scan: str, old: VoxelSize | None = None) -> VoxelSize | None:
    dialog, field = Dialog(parent, "Voxel size"), QLineEdit(" x ".join(map(str, old or ())))
    question = (
        f"{scan} does not say how large its voxels are, and every length depends on that. Give "
        "their size in millimetres from the scanner's record: one number, or three for the "
        "columns, the rows and the slices, such as 0.4 x 0.4 x 1."
    )

    def size() -> VoxelSize | None:
        with suppress(FacemarkError):
            return parse_voxel_size(field.text())
        return None

    field.textChanged.connect(lambda: dialog.yes.setEnabled(size() is not None))
    dialog.yes.setEnabled(old is not None)
    return size() if dialog.run(widgets.label(question), field) else None


def _landmark_box(landmarks: Sequence[Landmark], row: int) -> QComboBox:
    box = QComboBox()
    for each in landmarks:
        box.addItem(f"{each.code}   {each.name}", each.code)
    box.setCurrentIndex(min(row, len(landmarks) - 1))
    return box
