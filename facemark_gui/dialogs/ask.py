"""Short questions. Each gives None, or False, if the user backs out."""

from collections.abc import Sequence

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from facemark_gui import widgets


class Dialog(QDialog):
    """Parts in a column over the buttons. Without a verb to accept with, it only closes."""

    def __init__(self, parent: QWidget, title: str, verb: str = "OK") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.buttons = QDialogButtonBox()
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        role = QDialogButtonBox.ButtonRole
        self.yes = self.buttons.addButton(verb, role.AcceptRole)
        self.no = self.buttons.addButton("Cancel" if verb else "Close", role.RejectRole)
        self.yes.setVisible(bool(verb))
        (self.yes if verb else self.no).setDefault(True)

    def run(self, *parts: widgets.Part) -> bool:
        """Its widgets can be read until the event loop runs again."""
        layout = widgets.column(*parts, self.buttons, margin=16)
        layout.setSpacing(10)
        self.setLayout(layout)
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted


def agree(parent: QWidget, title: str, question: str, verb: str) -> bool:
    return Dialog(parent, title, verb).run(widgets.label(question))


def text(parent: QWidget, title: str, question: str, value: str) -> str | None:
    field = QLineEdit(value, maxLength=100)
    field.selectAll()
    accepted = Dialog(parent, title).run(widgets.label(question), field)
    return field.text().strip() if accepted else None


def paragraph(parent: QWidget, title: str, question: str, value: str) -> str | None:
    field = QPlainTextEdit(value, tabChangesFocus=True)
    accepted = Dialog(parent, title).run(widgets.label(question), field)
    return field.toPlainText().strip() if accepted else None


def count(
    parent: QWidget, title: str, question: str, value: int, least: int, most: int
) -> int | None:
    field = QSpinBox(minimum=least, maximum=most)
    field.setValue(value)
    field.selectAll()
    return field.value() if Dialog(parent, title).run(widgets.label(question), field) else None


def choice(
    parent: QWidget, title: str, question: str, options: Sequence[str], current: int = 0
) -> int | None:
    dialog, field = Dialog(parent, title), QListWidget()
    field.addItems(list(options))
    field.setCurrentRow(current)
    field.setMinimumWidth(min(field.sizeHintForColumn(0) + 30, 800))
    field.itemDoubleClicked.connect(dialog.accept)
    return field.currentRow() if dialog.run(widgets.label(question), field) else None
