"""Opening, copying and watching over the study."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from facemark.errors import FacemarkError
from facemark.study import STUDY_ENDING
from facemark.study.study import Study
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session

_FILTER = f"Facemark study (*{STUDY_ENDING})"
_WATCH_MS = 5000  # a sync client may replace the file long after the last edit


class Studies(QObject):
    resumed = Signal()  # a study with cases was opened, to go on with its work

    def __init__(self, session: Session, files: Files, preferences: Preferences) -> None:
        super().__init__(session)
        self._session, self._files, self._preferences = session, files, preferences
        self._rescues = 0
        self.watch = QTimer(self, interval=_WATCH_MS)
        self.watch.timeout.connect(self._safeguard)
        self.watch.start()

    def open(self, path: Path, *, create: bool = False, resume: bool = True) -> Study:
        """The open study stays open if this one cannot be opened."""
        session, preferences = self._session, self._preferences
        if session.study and path.exists() and session.study.path.resolve() == path.resolve():
            return session.study
        if session.study:
            session.study.safeguard()  # it must not close while it is the work's only copy
        study = Study(path, create=create, author=preferences.text("author"))
        study.rescued.connect(self._follow_rescue)
        session.use(study)
        if study.path != preferences.default_study:
            preferences.remember(path)
        if study.read_only:
            text = f"{path.name} is read-only. You can look, measure and export, but not edit."
            buttons = {"Save a copy to edit…": self.save_copy}
            session.tell(text, Tone.WARNING, "study", buttons, closable=False)
        if resume and study.cases:
            self.resumed.emit()
        return study

    def open_default(self) -> Study:
        """Where a scan goes that is opened on its own, so that no work is ever unsaved."""
        path = self._preferences.default_study
        with suppress(OSError):  # the study then says that it cannot be opened
            path.parent.mkdir(parents=True, exist_ok=True)
        return self.open(path, create=True, resume=False)

    def writable_study(self) -> Study:
        study = self._session.study or self.open_default()
        if study.read_only:
            raise FacemarkError(f"{study.path.name} is read-only, so no scan can be added to it.")
        return study

    def choose(self) -> None:
        if path := self._files.existing("Open a study", _FILTER):
            self.open(path)

    def new(self) -> None:
        if path := self._files.fresh("New study", "Study", STUDY_ENDING, _FILTER):
            self.open(path, create=True)

    def save_copy(self) -> None:
        """Work goes on in the copy only if it cannot go on here."""
        study = self._session.study
        assert study
        name = f"{study.path.stem} copy"
        if path := self._files.fresh("Save a copy of the study", name, STUDY_ENDING, _FILTER):
            study.copy_to(path)
            if study.read_only:
                self.open(path)
            self._session.hint(f"Saved {path.name}")

    def set_author(self) -> None:
        study = self._session.study or self.open_default()
        question = "The name that the log and the reports give for your edits."
        if name := ask.text(self._files.parent, "Your name", question, study.author):
            study.author = name
            self._preferences.set("author", name)

    def may_close(self) -> bool:
        """Not if the user has yet to read where the work now is, or wants to save it first."""
        rescues = self._rescues
        try:
            if self._session.study:
                self._session.study.safeguard()
        except FacemarkError as error:
            return ask.agree(
                self._files.parent, "The study is not saved", str(error), "Close anyway"
            )
        return rescues == self._rescues

    def _safeguard(self) -> None:
        if self._session.study and not self._session.dragging:
            with self._session.reporting():
                self._session.study.safeguard()

    def _follow_rescue(self) -> None:
        self._rescues += 1
        if self._session.study:
            self._preferences.remember(self._session.study.path)
