"""The models, and the card of the selected one."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QPlainTextEdit, QTreeWidgetItem

from facemark_gui import widgets
from facemark_gui.commands.placing import card_text
from facemark_gui.trainer.pages.page import Page, beside

if TYPE_CHECKING:
    from facemark_gui.window import Window


class ModelsPage(Page):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.list = widgets.table(("Model", "From", "Protocol", "Landmarks", "Cases"), stretched=0)
        self.list.itemPressed.connect(self._select)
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
        models, study = self._window.models, self._session.study
        used = [case.model for case in study.cases] if study else []
        rows = [
            (
                *(each.name, "you" if each.is_own else "Facemark", each.info.protocol.name),
                *(str(len(each.info.protocol.landmarks)), str(used.count(each.key) or "")),
            )
            for each in models.listed
        ]
        items = widgets.fill(self.list, rows)
        widgets.align_right(items, range(3, 5))
        selected = models.selected
        widgets.highlight(self.list, items[models.listed.index(selected)] if selected else None)
        text = card_text(selected.info) if selected else ""
        if text != self.card.toPlainText():
            self.card.setPlainText(text)

    def _select(self, item: QTreeWidgetItem) -> None:
        models = self._window.models
        models.select(models.listed[self.list.indexOfTopLevelItem(item)].key)
