"""Importing, exporting, removing and choosing models."""

from functools import partial
from pathlib import Path

from facemark.app.assigning import models_in_use, protocol_for
from facemark.app.library import MODEL_ENDING, LibraryModel
from facemark.app.training.tasks import verify_model
from facemark.errors import FacemarkError
from facemark.files import copy_file
from facemark.placing.library import describe_model, model_path
from facemark.study.setups import Setup
from facemark_gui.background import ChildProcess
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.trainer.listing import Listing


class Models(Observable):
    selected_key = Observed("")

    def __init__(self, session: Session, listing: Listing, files: Files) -> None:
        super().__init__(session)
        self._session, self._listing, self._files = session, listing, files
        self.child = ChildProcess(self, self._refuse)
        self.child.busy_changed.connect(self.announce)

    @property
    def selected(self) -> LibraryModel | None:
        return min(self._listing.models, key=lambda m: m.key != self.selected_key, default=None)

    def select(self, model: LibraryModel) -> None:
        self.selected_key = model.key

    def choose_import(self) -> None:
        if path := self._files.existing("Import a model", f"Model (*{MODEL_ENDING})"):
            describe_model(path)  # refuses most at once; only the child can try the networks
            self._session.tell(f"Checking {path.name}…")
            self.child.call(partial(verify_model, path.absolute()), lambda _: self._add(path))

    def export(self) -> None:
        model = self.selected
        assert model
        if path := self._files.target("Export the model", model.name, MODEL_ENDING):
            copy_file(model_path(model.key), path)
            self._session.tell(f"Wrote {path.name}.")

    def remove(self) -> None:
        model = self.selected
        assert model
        if model.key in models_in_use(self._session.study):
            raise FacemarkError(f"The open study uses {model.name}; give it another model first.")
        question = (
            f"Delete {model.name} from this computer? That cannot be undone. Studies keep the "
            "points that it placed, but need another model to place more."
        )
        if ask.agree(self._files.parent, "Remove the model", question, "Delete"):
            self._listing.library.remove_model(model)
            self._listing.reload()

    def use(self) -> None:
        model = self.selected
        assert model
        protocol = protocol_for(model.info.protocol, self._listing.protocols)
        self._listing.use(Setup(protocol, model.key), f"the model {model.name}")

    def _add(self, path: Path) -> None:
        self.child.stop()  # which frees PyTorch's memory
        model = self._listing.library.add_model(path)
        self._listing.reload()
        self.select(model)
        self._session.tell(f"{model.name} is in the library.")

    def _refuse(self, error: Exception) -> None:
        self.child.stop()
        self._session.fail(error)
