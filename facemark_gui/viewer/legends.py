"""The fixed parts of the overlay: definition, orientation, scale bar and hints."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from facemark.anatomy.landmarks import Status
from facemark.app.review import Route
from facemark.reports.scale_bar import round_length
from facemark_gui import theme
from facemark_gui.session import Session
from facemark_gui.viewer import ghost
from facemark_gui.viewer.example import has_example
from facemark_gui.viewer.framing import head_axes, is_adrift
from facemark_gui.viewer.markers import status_icon
from facemark_gui.viewer.pointer import qpoint
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.viewport import Viewport

_MARGIN, _PADDING, _CARD_WIDTH, _EXAMPLE = 10, 8, 270, 84
_WRAPPED = Qt.TextFlag.TextWordWrap
_PAINTS = {
    Show.DENSITY: "Darker bone is less dense. D turns this off.",
    Show.RELIEF: "Grooves are shown dark. G turns this off.",
}
LETTERS = ("LR", "PA", "SI")  # the two ends of the axes left, back and up


def draw(painter: QPainter, view: Viewport, selected_is_hidden: bool) -> list[QRectF]:
    """Gives the boxes that labels must keep out of."""
    hint = view.remark or _hint(view, selected_is_hidden)
    bar = _hint_bar(painter, view, hint)
    colours = theme.current()
    boxes = [bar, _card(painter, view), _compass(painter, view, colours)]
    boxes.append(_scale_bar(painter, view, bar.top() - 6, colours))
    boxes += _ghost_key(painter, view, bar.top() - 6, colours)
    painter.setFont(view.font())
    return boxes


def draw_for_print(painter: QPainter, view: Viewport) -> list[QRectF]:
    bar = _scale_bar(painter, view, view.height() - _MARGIN, theme.LIGHT)
    boxes = [bar, _compass(painter, view, theme.LIGHT)]
    boxes += _ghost_key(painter, view, view.height() - _MARGIN, theme.LIGHT)
    painter.setFont(view.font())
    return boxes


def scaled(font: QFont, factor: float, *, bold: bool = False) -> QFont:
    result = QFont(font)
    result.setPointSizeF(font.pointSizeF() * factor)
    result.setBold(bold)
    return result


def state_of(session: Session, code: str) -> str:
    """A landmark's status in a few words."""
    if (point := session.sheet.points.get(code)) is None:
        return "not placed"
    if point.status is Status.MISSING and not point.is_settled:
        return "not found"
    return point.status


def _hint(view: Viewport, selected_is_hidden: bool) -> str:
    session = view.session
    if session.dragging:
        return "Release to keep it  ·  Esc puts it back"
    if tool := session.sketch.tool:
        return tool.hint + ("" if tool.grab else "  ·  Ctrl+Z: take a click back  ·  Esc: cancel")
    if not session.writable:
        return "Drag to turn  ·  Shift+drag to pan  ·  Wheel to zoom"
    if session.selected is None:
        if session.case in session.being_placed and not session.blind:
            start = "Placing the landmarks…"
        elif not session.sheet.points:
            start = "Space: place by hand" if session.blind else "A: auto-place  ·  Space: by hand"
        else:
            start = "Space: review  ·  Drag a point to move it"
        return f"{start}  ·  Drag to turn  ·  Shift+drag to pan  ·  Wheel to zoom"
    if session.position is None:
        return f"Click to place {session.selected}  ·  M: missing  ·  N: skip"
    if session.sheet.points[session.selected].status is Status.ESTIMATED:
        return "An estimate stays one when moved  ·  M, then a click, puts the point on bone"
    if view.profile:
        return "Space: confirm  ·  Click, drag or arrows: move along the red section  ·  F: face it"
    if selected_is_hidden:
        return f"{session.selected} is hidden  ·  F: face it  ·  C: cut away what is in front"
    if view.cut and view.cut.passing:
        return "The near side is cut away  ·  C: put it back  ·  Space: confirm  ·  M: missing"
    if view.hemmed_in == session.selected and not view.cut:
        return f"Other bone crowds {session.selected}  ·  C: cut it away  ·  Space: confirm"
    onward = {Route.STUDY: ", next worst", Route.LANDMARK: ", next case"}
    then = onward.get(session.route, "")
    return f"Space: confirm{then}  ·  Click, drag or arrows: move  ·  M: missing  ·  N, P: step"


def _panel(painter: QPainter, box: QRectF, colour: QColor | None = None) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour or theme.faded(theme.current().window, 0.92))
    painter.drawRoundedRect(box, 6, 6)


def _hint_bar(painter: QPainter, view: Viewport, text: str) -> QRectF:
    colours, flags = theme.current(), _WRAPPED | Qt.AlignmentFlag.AlignHCenter
    painter.setFont(view.font())
    room = QRectF(view.rect()).adjusted(2 * _MARGIN, 0, -2 * _MARGIN, 0)
    words = painter.boundingRect(room, flags, text)
    words.moveBottom(view.height() - _MARGIN - 4)
    box = words.adjusted(-_MARGIN, -4, _MARGIN, 4)
    _panel(painter, box, QColor(colours.accent) if view.remark else None)
    painter.setPen(QColor("white" if view.remark else colours.text))
    painter.drawText(words, flags, text)
    return box


def _card(painter: QPainter, view: Viewport) -> QRectF:
    """The selected landmark's name, definition and state."""
    session, colours = view.session, theme.current()
    if (landmark := session.landmark) is None:
        return QRectF()
    point, state = session.sheet.points.get(landmark.code), state_of(session, landmark.code)
    if point and point.uncertainty_mm is not None:
        state += f", model expects ± {point.uncertainty_mm:.1f} mm"
    doubts = [point.reason if point else "", session.off_surface().get(landmark.code)]
    warning = "; ".join(filter(None, doubts)) if not session.dragging else ""
    paint = next((words for show, words in _PAINTS.items() if view.layers.shows(show)), "")
    title = f"{landmark.code}   {landmark.name}".strip()
    edge, lines = _MARGIN + _PADDING, []
    top = float(edge)
    for text, font, colour, indent in (
        (title, scaled(view.font(), 1.15, bold=True), colours.text, 0),
        (landmark.definition, view.font(), colours.text, 0),
        (warning and f"{warning[0].upper()}{warning[1:]}.", view.font(), colours.alert, 0),
        (paint, view.font(), colours.quiet, 0),
        (state, view.font(), colours.quiet, 20),
    ):
        if text:
            painter.setFont(font)
            room = QRectF(edge + indent, top, _CARD_WIDTH - 2 * _PADDING - indent, 400)
            room.setHeight(painter.boundingRect(room, _WRAPPED, text).height())
            lines.append((room, text, font, colour))
            top = room.bottom() + 4
    box = QRectF(_MARGIN, _MARGIN, _CARD_WIDTH, top - _MARGIN + _PADDING - 4)
    if has_example(landmark):
        box.setSize(box.size().expandedTo(QSizeF(_CARD_WIDTH + _EXAMPLE, _EXAMPLE + _PADDING)))
    _panel(painter, box)
    if view.example:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        corner = QPointF(box.right() - _EXAMPLE - 4, _MARGIN + 4)
        painter.drawImage(QRectF(corner, QSizeF(_EXAMPLE, _EXAMPLE)), view.example)
    for room, text, font, colour in lines:
        painter.setFont(font)
        painter.setPen(QColor(colour))
        painter.drawText(room, _WRAPPED, text)
    status_icon(point and point.status).paint(painter, edge, round(lines[-1][0].top()) - 1, 16, 16)
    return box


def _compass(painter: QPainter, view: Viewport, colours: theme.Theme) -> QRectF:
    """Letters only where the axes are anatomical: a guess could swap left and right."""
    axes, basis = head_axes(view.session)
    box = QRectF(view.width() - _MARGIN - 92, _MARGIN, 92, 104)
    centre = QPointF(box.center().x(), box.top() + 44)
    _panel(painter, box, theme.faded(colours.window, 0.92))
    painter.setFont(scaled(view.font(), 1, bold=True))
    is_loose = bool(basis) and is_adrift(view.session)
    if is_loose or not basis:
        axes, basis = np.eye(3), ""
    seen = np.concatenate([axes, -axes]) @ view.camera.axes.T
    names = [pair[end] for end in (0, 1) for pair in LETTERS] if basis else "xyz"
    taken = [np.zeros(2)]
    for name, (right, up, near) in sorted(zip(names, seen, strict=False), key=lambda n: -n[1][2]):
        is_clear = np.linalg.norm(np.subtract(taken, (right, up)), axis=1).min() > 0.4
        if is_clear and np.hypot(right, up) > (0.5 if near > 0 else 0.72):
            taken.append(np.array([right, up]))
            tip = qpoint(np.array([right, -up]))
            painter.setPen(QPen(QColor(colours.text if near > -0.1 else colours.quiet), 1.2))
            painter.drawLine(centre, centre + tip * 21)
            letter = QRectF(-9, -9, 18, 18).translated(centre + tip * 32)
            painter.drawText(letter, Qt.AlignmentFlag.AlignCenter, name)
    painter.setFont(scaled(view.font(), 0.88))
    painter.setPen(QColor(colours.quiet))
    caption = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
    painter.drawText(
        box.adjusted(0, 0, 0, -5), caption, "Loose part" if is_loose else basis or "File axes"
    )
    return box


def _scale_bar(painter: QPainter, view: Viewport, bottom: float, colours: theme.Theme) -> QRectF:
    assert view.session.case
    scale = view.session.case.mm_per_unit
    pixel = view.camera.pixel * (scale or 1)
    length = round_length(130 * pixel)
    box = QRectF(_MARGIN, bottom - 34, length / pixel + 2 * _PADDING, 34)
    _panel(painter, box, theme.faded(colours.window, 0.92))
    painter.setFont(view.font())
    painter.setPen(QPen(QColor(colours.text), 2, c=Qt.PenCapStyle.FlatCap))
    inner = box.adjusted(_PADDING, 4, -_PADDING, -8)
    painter.drawLine(inner.bottomLeft(), inner.bottomRight())
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextDontClip
    painter.drawText(inner, flags, f"{length:g} {'mm' if scale else 'units'}")
    return box


def _ghost_key(
    painter: QPainter, view: Viewport, bottom: float, colours: theme.Theme
) -> list[QRectF]:
    """In print too, where the ghost might pass for a find."""
    if not view.layers.has_ghost:
        return []
    painter.setFont(view.font())
    swatch = painter.fontMetrics().height()
    width = painter.fontMetrics().horizontalAdvance(ghost.KEY) + swatch + 3 * _PADDING
    box = QRectF(view.width() - _MARGIN - width, bottom - 34, width, 34)
    _panel(painter, box, theme.faded(colours.window, 0.92))
    inner = box.adjusted(_PADDING, (34 - swatch) / 2, -_PADDING, (swatch - 34) / 2)
    painter.fillRect(QRectF(inner.topLeft(), QSizeF(swatch, swatch)), QColor(ghost.COLOUR))
    painter.setPen(QColor(colours.text))
    painter.drawText(inner, Qt.AlignmentFlag.AlignRight, ghost.KEY)
    return [box]
