"""The library of models."""

from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.names import is_numbered
from facemark.anatomy.protocol import Protocol
from facemark.cli.child import Json
from facemark.errors import FacemarkError
from facemark.files import copy_file, remove_file
from facemark.placing.library import describe_model, model_path
from facemark.study.library import MODEL_ENDING, Shelved
from facemark_gui.child import Child
from facemark_gui.dialogs import ask
from facemark_gui.trainer import WORKER, assigning

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Models:
    def __init__(self, window: "Window") -> None:
        self._window, self._session, self._library = window, window.session, window.library
        self.child = Child(window, WORKER)
        self.listed: list[Shelved] = []
        self._key = ""  # of the selected one

    @property
    def selected(self) -> Shelved | None:
        return min(self.listed, key=lambda each: each.key != self._key, default=None)

    def reload(self) -> None:
        self.listed = self._library.models()

    def select(self, key: str) -> None:
        self._key = key
        self._session.changed.emit()

    def suited_to(self, protocol: Protocol) -> Shelved | None:
        """The model in use if it knows these landmarks, or else the one that knows most of them."""
        in_use = {case.model for case in assigning.cases_of(self._window, protocol)}
        usual = self._window.placing.usual_model()[1]
        shared = {each.key: _shared(each.info.protocol, protocol) for each in self.listed}
        return max(
            (each for each in self.listed if shared[each.key]),
            key=lambda each: (each.key in in_use, shared[each.key], each.key == usual),
            default=None,
        )

    def add(self, path: Path) -> Shelved:
        model = self._library.add_model(path)
        self.reload()
        self.select(model.key)
        return model

    def choose_import(self) -> None:
        if not (path := self._window.files.existing("Import a model", f"Model (*{MODEL_ENDING})")):
            return
        describe_model(path)  # refuses most at once; only the child can try the networks

        def verified(answer: Json) -> None:
            self.child.stop()
            self._session.changed.emit()
            with self._session.reporting():
                if "error" in answer:
                    raise FacemarkError(answer["error"])
                self._session.tell(f"{self.add(path).name} is in the library.")

        self._session.tell(f"Checking {path.name}…")
        request = {"task": "verify", "model": str(path.absolute())}
        self.child.ask(request, verified, f"{path.name} could not be loaded.")

    def export(self) -> None:
        model = self.selected
        assert model
        if path := self._window.files.target("Export the model", model.name, MODEL_ENDING):
            copy_file(model_path(model.key), path)
            self._session.tell(f"Wrote {path.name}.")

    def remove(self) -> None:
        model, study = self.selected, self._session.study
        assert model
        if study and any(case.model == model.key for case in study.cases):
            raise FacemarkError(f"The open study uses {model.name}; give it another model first.")
        question = (
            f"Delete {model.name} from this computer? That cannot be undone. Studies keep the "
            "points that it placed, but need another model to place more."
        )
        if ask.agree(self._window, "Remove the model", question, "Delete"):
            remove_file(Path(model.key))
            placing = self._window.placing
            if placing.chosen and placing.chosen[1] == model.key:
                placing.chosen = (placing.chosen[0], "")
            self.reload()
            self._session.changed.emit()

    def use(self) -> None:
        """A protocol that has grown since the model learned it stays as it is now."""
        model = self.selected
        assert model
        learned = model.info.protocol
        current = self._window.protocols.listed.get(learned.name, learned)
        has_grown = current.layer is learned.layer and set(current.codes) >= set(learned.codes)
        protocol = current if has_grown else learned
        assigning.use(self._window, protocol, model.key, f"the model {model.name}")


def _shared(known: Protocol, wanted: Protocol) -> int:
    """How many landmarks they have in common, unless a few codes agree only by chance."""
    count = len(set(known.codes) & set(wanted.codes))
    by_chance = is_numbered(known.codes) or 2 * count < min(len(known.codes), len(wanted.codes))
    return count * (known.layer is wanted.layer and (known.name == wanted.name or not by_chance))
