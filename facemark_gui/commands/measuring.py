"""The user's own measurements, the scale of a scan, and what the model says of that."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from facemark_gui.dialogs import measures
from facemark_gui.notices import Tone
from facemark_gui.session import Session


class Measuring(QObject):
    table_wanted = Signal()

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session)
        self._session, self._parent = session, parent
        self._told: tuple[object, str] = (None, "")
        session.changed.connect(self._tell_notes)

    @property
    def own_is_selected(self) -> bool:
        own = self._session.study.measurements if self._session.study else []
        return any(each.code == self._session.measured for each in own)

    def add(self) -> None:
        session = self._session
        assert session.study and session.case
        if chosen := measures.ask_measurement(
            self._parent, session.case.protocol, session.selected
        ):
            session.study.add_measurement(chosen)
            self.table_wanted.emit()
            session.measured = chosen.code

    def remove(self) -> None:
        session = self._session
        assert session.study and session.measured
        if session.edit(partial(session.study.remove_measurement, session.measured)):
            session.measured = None

    def set_scale(self) -> None:
        case = self._session.case
        assert case
        if answer := measures.ask_scale(self._parent, case):
            self._session.edit(partial(case.first_part.set_scale, *answer))

    def _tell_notes(self) -> None:
        """Once each, so that a note that was dismissed stays away."""
        session = self._session
        case = None if session.blind else session.case
        notes = (note for part in case.parts for note in part.model_notes()) if case else ()
        if (case, text := " ".join(dict.fromkeys(notes))) != self._told:
            self._told = case, text
            is_guessed = case is not None and case.first_part.unit_guessed
            buttons = {"Set the scale…": self.set_scale} if is_guessed and session.writable else {}
            session.tell(text, Tone.WARNING, "model", buttons)
