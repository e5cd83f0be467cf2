"""Adding cases, stepping through them, and changing what a case is."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from facemark.app import cases as app
from facemark.app.library import Library
from facemark.formats.landmarks.table import is_landmark_file
from facemark.formats.protocols import EXTENDED_SKULL, shipped_protocol_names
from facemark.placing.library import shipped_models
from facemark.study import is_study
from facemark.study.case import Case
from facemark.study.setups import Setup
from facemark_gui.commands.exchange import Exchange
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs import ask, measures
from facemark_gui.dialogs.details import ask_fields
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.scans import Scans
from facemark_gui.session import Session
from facemark_resources import EXAMPLE


class Cases:
    def __init__(
        self,
        session: Session,
        studies: Studies,
        opening: Opening,
        placing: Placing,
        exchange: Exchange,
        scans: Scans,
        library: Library,
        files: Files,
        merge: Callable[[Sequence[Case], Sequence[Case]], object],
    ) -> None:
        """`merge` makes one case of several; it is also given those that were listed before."""
        self._merge = merge
        self._session, self._studies, self._opening = session, studies, opening
        self._placing, self._exchange, self._scans = placing, exchange, scans
        self._library, self._files, self._parent = library, files, files.parent

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Whatever was chosen, dropped or named on the command line."""
        if not paths:
            return
        first, *others = paths
        with self._session.reporting():
            if others:
                self._add(paths)
            elif is_study(first):
                self._studies.open(first)
            elif is_landmark_file(first) and first.is_file() and self._session.shown:
                self._exchange.import_file(first)
            elif app.is_collection(first):
                self._add(app.entries_of(first))
            else:
                self._opening.open_scan(first)

    def choose_scans(self) -> None:
        self.open_paths(self._files.scans())

    def choose_folder(self) -> None:
        if folder := self._files.folder("Open a DICOM folder"):
            self.open_paths([folder])

    def add_folder(self) -> None:
        if folder := self._files.folder("Add every scan in a folder"):
            self._add(app.entries_of(folder) or [folder])

    def open_example(self) -> None:
        self._opening.open_scan(EXAMPLE, setup=app.setup_of(app.DEFAULT_MODEL))

    def neighbour(self, by: int) -> Case | None:
        cases = self._session.cases
        place = cases.index(self._session.case) + by if self._session.case in cases else 0
        return cases[place] if 0 <= place < len(cases) else None

    def step(self, by: int) -> None:
        if case := self.neighbour(by):
            self._opening.open_case(case)

    def rename(self) -> None:
        question = "The ID stands for the case in every export and report."
        if (name := ask.text(self._parent, "Case ID", question, self._case.name)) is not None:
            self._session.edit(partial(self._case.rename, name))

    def edit_fields(self) -> None:
        case, study = self._case, self._studies.writable_study()
        if (values := ask_fields(self._parent, case, study.field_names)) is not None:
            self._session.edit(partial(case.set_fields, values))

    def name_after_files(self) -> None:
        study = self._studies.writable_study()
        question = (
            "Every case will take the name of its file or folder, and exports and reports will "
            "show it. Do this only if those names identify nobody."
        )
        if ask.agree(self._parent, "Use file names as IDs", question, "Use file names"):
            self._session.tell(" ".join(app.name_after_files(study)), Tone.ERROR)

    def mirror(self) -> None:
        self._session.edit(partial(self._case.mirror, self._case.first_part))

    def change_voxel_size(self) -> None:
        case, part = self._case, self._case.first_part
        if size := measures.ask_voxel_size(self._parent, part.path.name, part.state.voxel_size):
            self._session.edit(partial(case.set_voxel_size, part, size))

    def remove(self) -> None:
        case = self._case
        question = f"Take {case.name} off the list? Opening its scan again brings it back."
        if ask.agree(self._parent, "Remove the case", question, "Remove"):
            self._opening.cancel()
            self._studies.writable_study().remove(case)
            for part in case.parts:
                self._scans.forget(part.path)
            self._session.cleared.emit(("blind", "rescue"))

    def choose_model(self) -> None:
        case, study = self._case, self._studies.writable_study()
        if (model := self._ask_model(case)) is None:
            return
        setup = app.setup_of(model) if model else Setup(case.protocol, "")
        others = [each for each in study.cases if not each.is_started and each is not case]
        question = f"Use it also for the {len(others)} other cases that have no landmarks yet?"
        if others and not ask.agree(self._parent, "Model", question, "Use it for them"):
            others = []
        with study.announcing_once():
            study.choose_setup(setup)
            for each in others:
                study.use_model(each, setup)
            if (successor := study.use_model(case, setup)) is not case:
                self._opening.open_case(successor)

    @property
    def _case(self) -> Case:
        assert self._session.case
        return self._session.case

    def _add(self, paths: Sequence[Path]) -> None:
        study = self._studies.writable_study()
        before = study.cases
        cases = app.add_scans(study, paths, app.usual_setup(study, self._session.case))
        self._opening.open_case(cases[0])
        text = f"Added {len(study.cases) - len(before)} of {len(cases)} scans as new cases."
        buttons: dict[str, Callable[[], object]] = {
            "Auto-place all": self._placing.place_all,
            "Use file names as IDs": self.name_after_files,
        }
        if cases[1:]:
            buttons["They are parts of one specimen"] = partial(self._merge, cases, before)
        self._session.tell(text, Tone.NOTE, "added", buttons)

    def _ask_model(self, case: Case) -> str | None:
        known = [each.key for each in self._library.models()]
        by_hand = [
            n for n in shipped_protocol_names() if n not in (*shipped_models(), EXTENDED_SKULL)
        ]
        names = list(dict.fromkeys([*known, *by_hand, case.model]))
        labels = [f"{n} (no model: place by hand)" if n in by_hand else Path(n).name for n in names]
        labels = [label or f"{case.protocol.name} (no model: place by hand)" for label in labels]
        question = f"The model for {case.name}, and for scans that you add to this study."
        row = names.index(case.model)
        chosen = ask.choice(self._parent, "Model", question, [*labels, "A model file…"], row)
        if chosen != len(names):
            return None if chosen is None else names[chosen]
        path = self._files.existing("Choose a model", "Model (*.safetensors)")
        return str(path) if path else None
