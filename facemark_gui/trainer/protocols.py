"""Making, changing and choosing protocols."""

from dataclasses import replace

from facemark.anatomy.protocol import Protocol
from facemark.app.assigning import cases_of, follow_edit
from facemark.app.cases import usual_setup
from facemark.app.library import free_name
from facemark.formats.landmarks.table import LANDMARK_ENDINGS
from facemark.formats.protocols import (
    PROTOCOL_ENDING,
    import_protocol,
    shipped_protocol_names,
    write_protocol,
)
from facemark.study.setups import Setup
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.trainer.editor import ProtocolEditor
from facemark_gui.trainer.listing import Listing, about_hidden


class Protocols(Observable):
    selected_name = Observed("")

    def __init__(self, session: Session, listing: Listing, files: Files) -> None:
        super().__init__(session)
        self._session, self._listing, self._files = session, listing, files
        self._shipped = shipped_protocol_names()

    @property
    def selected(self) -> Protocol:
        listed = self._listing.protocols
        if self.selected_name in listed:
            return listed[self.selected_name]
        usual = usual_setup(self._session.study, self._session.case).protocol
        return listed.get(usual.name, usual)

    @property
    def is_shipped(self) -> bool:
        return self.selected.name in self._shipped

    @property
    def is_own(self) -> bool:
        return self.selected.name in self._listing.stored_protocols and not self.is_shipped

    def origin(self, name: str) -> str:
        if name in self._shipped:
            return "Facemark"
        return "you" if name in self._listing.stored_protocols else "the study"

    def select(self, protocol: Protocol) -> None:
        self.selected_name = protocol.name

    def new(self) -> None:
        self._create("New protocol", Protocol("My protocol", ()))

    def copy(self) -> None:
        self._create("Copy the protocol", replace(self.selected, name=f"{self.selected.name} copy"))

    def choose_import(self) -> None:
        endings = " ".join(f"*{ending}" for ending in (PROTOCOL_ENDING, *LANDMARK_ENDINGS))
        title = "Import a protocol"
        if path := self._files.existing(title, f"Protocols and landmarks ({endings})"):
            self._create(title, import_protocol(path))

    def edit(self) -> None:
        old, study = self.selected, self._session.study if self._session.writable else None
        placed = {code for case in cases_of(study, old) for code in case.stored_codes}
        taken = self._listing.protocols.keys() - {old.name}

        def save(new: Protocol) -> None:
            self._save(new, old.name)
            hidden = follow_edit(study, old, new) if study else []
            self._session.tell(f"Saved {new.name}.{about_hidden(hidden)}")

        ProtocolEditor(self._files.parent, "Edit the protocol", old, taken, placed).ask(save)

    def export(self) -> None:
        protocol, title = self.selected, "Export the protocol"
        if path := self._files.target(title, protocol.name, PROTOCOL_ENDING):
            write_protocol(protocol, path)
            self._session.tell(f"Wrote {path.name}.")

    def remove(self) -> None:
        name = self.selected.name
        question = f"Remove {name} from this computer? Studies that use it keep their own copy."
        if ask.agree(self._files.parent, "Remove the protocol", question, "Remove"):
            self._listing.library.remove_protocol(name)
            self._listing.reload()

    def use(self) -> None:
        protocol = self.selected
        model = self._listing.suited_to(protocol)
        how = f" with the model {model.name}" if model else ""
        what = f"the protocol {protocol.name}{how}"
        self._listing.use(Setup(protocol, model.key if model else ""), what)

    def _create(self, title: str, draft: Protocol) -> None:
        taken = self._listing.protocols
        draft = replace(draft, name=free_name(draft.name, taken))
        ProtocolEditor(self._files.parent, title, draft, taken).ask(self._save)

    def _save(self, protocol: Protocol, former_name: str = "") -> None:
        self._listing.library.save_protocol(protocol, former_name)
        self._listing.reload()
        self.select(protocol)
