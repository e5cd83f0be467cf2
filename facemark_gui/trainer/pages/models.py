"""The models, and the card of the selected one."""

from PySide6.QtWidgets import QPlainTextEdit

from facemark.app.library import LibraryModel
from facemark_gui import widgets
from facemark_gui.commands.placing import card_text
from facemark_gui.session import Session
from facemark_gui.table import Table
from facemark_gui.trainer.listing import Listing
from facemark_gui.trainer.models import Models
from facemark_gui.trainer.pages.page import Actions, Page, beside

_HEADERS = ("Model", "From", "Protocol", "Landmarks", "Cases")


class ModelsPage(Page):
    def __init__(
        self, session: Session, actions: Actions, models: Models, listing: Listing
    ) -> None:
        super().__init__(session, actions)
        self._models, self._listing = models, listing
        self.list = Table(_HEADERS, self._cells, stretched=0, right=[3, 4])
        self.list.picked.connect(models.select)
        self.card = QPlainTextEdit(readOnly=True)
        buttons = widgets.row(
            self._button("Import…", "import_model"),
            widgets.STRETCH,
            self._button("Export…", "export_model"),
            self._button("Remove…", "remove_model"),
            self._button("Use in this study", "use_model", "primary"),
        )
        self._lay_out(beside(self.list, self.card, (1, 1)), buttons, stretched=0)

    def refresh(self) -> None:
        selected = self._models.selected
        self.list.show_rows(self._listing.models, selected)
        text = card_text(selected.info) if selected else ""
        if text != self.card.toPlainText():
            self.card.setPlainText(text)

    def _cells(self, model: LibraryModel) -> list[str]:
        study, protocol = self._session.study, model.info.protocol
        count = sum(case.model == model.key for case in study.cases) if study else 0
        origin = "you" if model.is_own else "Facemark"
        return [model.name, origin, protocol.name, str(len(protocol.landmarks)), str(count or "")]
