"""Asking for a case's fields."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from facemark.study.case import Case
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog


def ask_fields(parent: QWidget, case: Case, names: Sequence[str]) -> dict[str, str] | None:
    """`names` are the fields that the study has so far."""
    dialog, form = Dialog(parent, f"Details of {case.name}", "Save"), QFormLayout()
    lines = {name: QLineEdit(case.fields.get(name, "")) for name in names if name != "notes"}
    notes = QPlainTextEdit(case.fields.get("notes", ""), tabChangesFocus=True)
    notes.setMaximumHeight(5 * notes.fontMetrics().height())
    for name, field in (*lines.items(), ("notes", notes)):
        title = widgets.label(widgets.literal(name[0].upper() + name[1:]), wrap=False)
        title.setBuddy(field)
        form.addRow(title, field)
    new_name = QLineEdit(placeholderText="Another field", maxLength=100)
    form.addRow(new_name, new_value := QLineEdit(placeholderText="Its value"))

    def check() -> None:
        dialog.yes.setEnabled(bool(new_name.text().strip()) or not new_value.text())

    for field in (new_name, new_value):
        field.textChanged.connect(check)
    if not dialog.run(form):
        return None
    values = {name: line.text() for name, line in lines.items()} | {"notes": notes.toPlainText()}
    return values | ({new_name.text(): new_value.text()} if new_value.text() else {})
