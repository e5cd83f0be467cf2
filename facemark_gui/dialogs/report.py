"""What a report says about who made it, and for whom."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from facemark.anatomy.surface import Layer
from facemark.app.reporting import Letterhead
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session


def ask_letterhead(
    parent: QWidget, session: Session, preferences: Preferences
) -> Letterhead | None:
    """The names are remembered for the next report, and the rest is saved with the case."""
    case, is_own = session.case, session.writable and not session.blind
    assert case
    dialog, form = Dialog(parent, f"Report on {case.name}", "Write…"), QFormLayout()
    stated = {name.casefold(): text for name, text in case.fields.items()}
    names = {
        key: QLineEdit(stated.get(key, preferences.text(key))) for key in ("examiner", "laboratory")
    }
    for key, field in names.items():
        field.setEnabled(key not in stated)  # the case's own details come first
        form.addRow(f"&{key.capitalize()}", field)
    number = QLineEdit(case.fields.get("agency number", ""))
    notes = QPlainTextEdit("" if session.blind else case.fields.get("notes", ""))
    number.setEnabled(is_own)
    notes.setEnabled(is_own)
    notes.setTabChangesFocus(True)
    notes.setMaximumHeight(5 * notes.fontMetrics().height())
    form.addRow("&Agency number", number)
    form.addRow("&Notes", notes)
    table = Path(name) if (name := preferences.text("reference")) else None
    against = widgets.literal(table.name) if table else "Howells' crania"
    profile = QCheckBox(f"Give the &profile, against {against}")
    profile.setChecked(preferences.text("profile") != "off")
    if case.protocol.layer is Layer.BONE:
        form.addRow("", profile)
    if not dialog.run(form):
        return None
    for key, field in names.items():
        if key not in stated:
            preferences.set(key, field.text().strip())
    preferences.set("profile", "on" if profile.isChecked() else "off")
    if is_own:
        case.set_fields({"agency number": number.text(), "notes": notes.toPlainText()})
    examiner, laboratory = (field.text().strip() for field in names.values())
    return Letterhead(examiner, laboratory, profile.isChecked(), table)
