"""Making, changing and choosing protocols."""

from dataclasses import replace
from typing import TYPE_CHECKING

from facemark.anatomy.protocol import Protocol
from facemark.formats.landmarks.table import LANDMARK_ENDINGS, file_safe
from facemark.formats.protocols import (
    PROTOCOL_ENDING,
    import_protocol,
    shipped_protocol_names,
    write_protocol,
)
from facemark.study.library import free_name
from facemark_gui.dialogs import ask
from facemark_gui.trainer import assigning
from facemark_gui.trainer.editor import ProtocolEditor

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Protocols:
    def __init__(self, window: "Window") -> None:
        self._window, self._session, self._library = window, window.session, window.library
        self._shelved: dict[str, Protocol] = {}
        self._shipped = shipped_protocol_names()
        self._name = ""  # of the selected one

    @property
    def listed(self) -> dict[str, Protocol]:
        """The library's, then any that only the open study has."""
        listed = dict(self._shelved)
        for case in self._session.study.cases if self._session.study else []:
            listed.setdefault(case.protocol.name, case.protocol)
        return listed

    @property
    def selected(self) -> Protocol:
        listed, usual = self.listed, self._window.placing.usual_model()[0]
        return listed.get(self._name) or listed.get(usual.name, usual)

    @property
    def is_shipped(self) -> bool:
        return self.selected.name in self._shipped

    @property
    def is_own(self) -> bool:
        return self.selected.name in self._shelved and not self.is_shipped

    def origin(self, name: str) -> str:
        return "Facemark" if name in self._shipped else "you" if name in self._shelved else "study"

    def reload(self) -> None:
        self._shelved = {protocol.name: protocol for protocol in self._library.protocols()}

    def select(self, name: str) -> None:
        self._name = name
        self._session.changed.emit()

    def new(self) -> None:
        self._create("New protocol", Protocol("My protocol", ()))

    def copy(self) -> None:
        self._create("Copy the protocol", replace(self.selected, name=f"{self.selected.name} copy"))

    def choose_import(self) -> None:
        endings = " ".join(f"*{ending}" for ending in (PROTOCOL_ENDING, *LANDMARK_ENDINGS))
        title = "Import a protocol"
        if path := self._window.files.existing(title, f"Protocols and landmarks ({endings})"):
            self._create(title, import_protocol(path))

    def edit(self) -> None:
        window, old = self._window, self.selected
        cases = assigning.cases_of(window, old) if self._session.writable else []
        placed = {code for case in cases for code in case.stored_codes}
        editor = ProtocolEditor(
            window, "Edit the protocol", old, self.listed.keys() - {old.name}, placed
        )

        def save(new: Protocol) -> None:
            self._save(new, old.name)
            if window.placing.chosen and window.placing.chosen[0].name == old.name:
                window.placing.chosen = (new, window.placing.chosen[1])
            hidden = assigning.assign(window, cases, new)
            self._session.tell(f"Saved {new.name}.{hidden}")

        editor.ask(save)

    def export(self) -> None:
        protocol, title = self.selected, "Export the protocol"
        if path := self._window.files.target(title, file_safe(protocol.name), PROTOCOL_ENDING):
            write_protocol(protocol, path)
            self._session.tell(f"Wrote {path.name}.")

    def remove(self) -> None:
        name = self.selected.name
        question = f"Remove {name} from this computer? Studies that use it keep their own copy."
        if ask.agree(self._window, "Remove the protocol", question, "Remove"):
            self._library.remove_protocol(name)
            self.reload()
            self._session.changed.emit()

    def use(self) -> None:
        protocol = self.selected
        model = self._window.models.suited_to(protocol)
        assigning.use(self._window, protocol, model.key if model else "", protocol.name)

    def _create(self, title: str, draft: Protocol) -> None:
        draft = replace(draft, name=free_name(draft.name, self.listed))
        ProtocolEditor(self._window, title, draft, self.listed).ask(self._save)

    def _save(self, protocol: Protocol, former_name: str = "") -> None:
        self._library.save_protocol(protocol, former_name)
        self.reload()
        self.select(protocol.name)
