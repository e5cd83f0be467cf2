"""Asking for a new curve or patch."""

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from facemark.anatomy.curves import MOST_SEMILANDMARKS, CurveDefinition, Form, Guide
from facemark.anatomy.protocol import Protocol
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog

FORMS = {Form.OPEN: "Open curve", Form.CLOSED: "Closed curve", Form.PATCH: "Patch"}
_GUIDES = {Guide.SURFACE: "The shortest way", Guide.RIDGE: "A ridge", Guide.SUTURE: "A suture"}


def ask_curve(parent: QWidget, protocol: Protocol) -> CurveDefinition | None:
    dialog, layout = Dialog(parent, "New curve or patch", "Draw it"), QFormLayout()
    code = QLineEdit(maxLength=40, placeholderText="End it in _L or _R if it has a side")
    form, guide, start, end = (QComboBox() for _ in range(4))
    form.addItems(list(FORMS.values()))
    guide.addItems(list(_GUIDES.values()))
    for box in (start, end):
        box.addItems(["Where I click", *protocol.codes])
    count = QSpinBox(minimum=3, maximum=MOST_SEMILANDMARKS)
    count.setValue(10)
    fields = {"&Name": code, "&Form": form, "&Semilandmarks": count, "F&ollows": guide}
    for title, field in (fields | {"S&tarts at": start, "&Ends at": end}).items():
        layout.addRow(title, field)

    def check() -> None:
        end.setEnabled(form.currentIndex() == 0)
        dialog.yes.setEnabled(bool(code.text().strip()))

    code.textChanged.connect(check)
    form.currentIndexChanged.connect(check)
    check()
    scope = widgets.label("It is added to every case that follows this protocol.", "quiet")
    if not dialog.run(layout, scope):
        return None
    first, last = (("", *protocol.codes)[box.currentIndex()] for box in (start, end))
    chosen, follows = list(FORMS)[form.currentIndex()], list(_GUIDES)[guide.currentIndex()]
    last = last if chosen is Form.OPEN else ""
    return CurveDefinition(code.text().strip(), count.value(), chosen, first, last, guide=follows)
