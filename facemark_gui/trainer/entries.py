"""The protocol editor's two tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView

from facemark.anatomy.protocol import Landmark, Measurement
from facemark_gui import widgets
from facemark_gui.table import Index

E = TypeVar("E", bound=Landmark | Measurement)
_TEXTS = ("code", "name", "definition")
_CODE, _DEFINITION, _LAST = 0, 2, 3
_LOCKED = "The study has points under this code, so it cannot change."
_ROLE, _FLAG, _ROOT = Qt.ItemDataRole, Qt.ItemFlag, QModelIndex()


class EntryModel(QAbstractTableModel, Generic[E]):
    """Landmarks or measurements: a code, a name, a definition and one more column."""

    recoded = Signal(str, str)  # the old code and the new, where each names one entry alone

    def __init__(self, entries: Sequence[E], last_header: str, locked: Collection[str]) -> None:
        super().__init__()
        self.entries: list[E] = list(entries)
        self._headers, self._locked = ("Code", "Name", "Definition", last_header), locked
        # For each row its latest sound code, which outlasts a slip on the way to a new one.
        self.codes = [entry.code for entry in entries]

    def rearrange(self, rows: Sequence[int], added: Sequence[E] = ()) -> None:
        self.beginResetModel()
        self.entries = [*(self.entries[row] for row in rows), *added]
        self.codes = [*(self.codes[row] for row in rows), *(entry.code for entry in added)]
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Horizontal and role == _ROLE.DisplayRole:
            return self._headers[section]
        return super().headerData(section, orientation, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        if index.column() == _LAST:
            is_landmark = isinstance(self.entries[index.row()], Landmark)
            return flags | _FLAG.ItemIsUserCheckable if is_landmark else flags
        return flags if self._is_locked(index) else flags | _FLAG.ItemIsEditable

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        entry, column = self.entries[index.row()], index.column()
        if role == _ROLE.ToolTipRole and self._is_locked(index):
            return _LOCKED
        if role == _ROLE.ToolTipRole and column == _DEFINITION:
            return widgets.tip(entry.definition)
        if column != _LAST:
            is_text = role in (_ROLE.DisplayRole, _ROLE.EditRole)
            return getattr(entry, _TEXTS[column]) if is_text else None
        if isinstance(entry, Measurement):
            return ", ".join(entry.points) if role == _ROLE.DisplayRole else None
        states = (Qt.CheckState.Unchecked, Qt.CheckState.Checked)
        return states[entry.on_surface] if role == _ROLE.CheckStateRole else None

    def setData(self, index: Index, value: Any, role: int = _ROLE.EditRole) -> bool:
        row, column = index.row(), index.column()
        change: dict[str, Any]
        if column == _LAST:
            change = {"on_surface": Qt.CheckState(value) is Qt.CheckState.Checked}
        else:
            change = {_TEXTS[column]: value.strip()}
        self.entries[row] = replace(self.entries[row], **change)
        if (code := change.get("code")) and code not in self.codes:
            old, self.codes[row] = self.codes[row], code
            self.recoded.emit(old, code)
        self.dataChanged.emit(index, index)  # as Qt asks of every model
        return True

    def _is_locked(self, index: Index) -> bool:
        """By the code that the row came with, so that typing a locked one can be taken back."""
        return index.column() == _CODE and self.codes[index.row()] in self._locked


class EntryTable(QTableView, Generic[E]):
    def __init__(
        self, entries: Sequence[E], last_header: str, locked: Collection[str] = ()
    ) -> None:
        super().__init__(wordWrap=False)
        self.source: EntryModel[E] = EntryModel(entries, last_header, locked)
        self.setModel(self.source)
        self.horizontalHeader().setSectionResizeMode(_DEFINITION, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 200)
        self.setColumnWidth(_LAST, 130)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)

    @property
    def entries(self) -> list[E]:
        return self.source.entries

    def append(self, *entries: E) -> None:
        count = len(self.entries)
        self.source.rearrange(range(count), entries)
        self.setCurrentIndex(self.source.index(count, _CODE))

    def remove_selected(self) -> None:
        gone = {index.row() for index in self.selectedIndexes()}
        self.source.rearrange([row for row in range(len(self.entries)) if row not in gone])

    def shift(self, by: int) -> None:
        rows, row = list(range(len(self.entries))), self.currentIndex().row()
        if row >= 0 and 0 <= row + by < len(rows):
            rows.insert(row + by, rows.pop(row))
            self.source.rearrange(rows)
            self.setCurrentIndex(self.source.index(row + by, _CODE))
