"""Blind second observers, and comparing them with the first."""

from collections.abc import Iterator

import numpy as np

from facemark.app.observers import compare, observers_of, write_comparison
from facemark.errors import FacemarkError
from facemark.study.log import MAIN
from facemark_gui.dialogs import ask, sheets
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.sketch import Drawing

_COLOUR = "#c9a4ff"
_WHO = (
    "The second observer places every landmark by hand, and sees neither the model's\n"
    "points nor anyone else's. Giving the same name again resumes their work.\n\n"
    "Second observer's name:"
)


class Observers(Observable):
    beside = Observed(False)  # whether their points are drawn beside the case's own

    def __init__(self, session: Session, files: Files) -> None:
        super().__init__(session)
        self._session, self._files, self._parent = session, files, files.parent
        session.sketch.sources.append(self._drawings)

    def toggle_beside(self) -> None:
        self.beside = not self.beside

    def toggle_blind(self) -> None:
        session = self._session
        assert session.study
        if session.blind:
            session.observe_as(MAIN)
            session.tell("", topic="blind")
        elif name := ask.text(self._parent, "Second observer", _WHO, ""):
            known = observers_of(session.study)
            name = next((each for each in known if each.casefold() == name.casefold()), name)
            session.cleared.emit(("study", "rescue"))
            session.observe_as(name)
            text = f"{name} is landmarking blind. All other points are hidden."
            buttons = {"Finish": self.toggle_blind}
            session.tell(text, Tone.WARNING, "blind", buttons, closable=False)

    def compare(self) -> None:
        study, case = self._session.study, self._session.case
        assert study
        if not (names := observers_of(study)):
            raise FacemarkError("No case has a second observer's landmarks yet.")
        question = "With which observer?"
        row = ask.choice(self._parent, "Compare", question, names) if len(names) > 1 else 0
        if row is None:
            return
        if not (rows := compare(study, names[row])):
            raise FacemarkError(f"No reviewed landmark has been placed by {names[row]} as well.")
        wanted = sheets.show_comparison(self._parent, rows, names[row], case.name if case else "")
        if wanted and (path := self._files.target("Export the comparison", "observers", ".csv")):
            write_comparison(rows, path)
            self._session.tell(f"Wrote {path.name}.")

    def _drawings(self) -> Iterator[Drawing]:
        """A dot for each of their points, tied to the first observer's."""
        session, case = self._session, self._session.case
        if not case or not self.beside or session.blind:
            return
        codes, scale = case.protocol.codes, case.mm_per_unit
        own = session.visible_landmarks().observed(codes)
        for name in case.blind_observers:
            theirs = session.visible_landmarks(name).observed(codes)
            for code, first, other in zip(codes, own, theirs, strict=True):
                if np.isfinite(other[0]):
                    gap = float(np.linalg.norm(other - first)) * (scale or np.nan)
                    label = f"{name}  {gap:.1f} mm" if np.isfinite(gap) else name
                    line = np.array([other, first] if np.isfinite(first[0]) else [other])
                    yield Drawing(line, other[None], _COLOUR, label * (code == session.selected))
