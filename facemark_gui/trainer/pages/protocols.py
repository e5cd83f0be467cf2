"""The protocols, and the landmarks of the selected one."""

from typing import TYPE_CHECKING

from facemark.study.mirror import partner
from facemark_gui import widgets
from facemark_gui.trainer.assigning import cases_of
from facemark_gui.trainer.pages.page import Page, beside

if TYPE_CHECKING:
    from facemark_gui.window import Window

_INTRODUCTION = (
    "A protocol says which landmarks your lab places. Facemark's own stay as they are: copy one to "
    "change it. To teach only your corrections, go straight to Data."
)


class ProtocolsPage(Page):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.list = widgets.table(("Protocol", "From", "Cases"), stretched=0)
        self.list.itemPressed.connect(lambda item: window.protocols.select(item.text(0)))
        self._summary = widgets.label(role="heading")
        self.landmarks = widgets.table(("Code", "Name", "Definition"), stretched=2)
        for table in (self.list, self.landmarks):
            table.itemDoubleClicked.connect(window.actions_by_name["edit_protocol"].trigger)
        buttons = widgets.row(
            self._button("New…", "new_protocol"),
            self._button("Import…", "import_protocol"),
            widgets.STRETCH,
            self._button("Copy…", "copy_protocol"),
            self._button("Edit…", "edit_protocol"),
            self._button("Export…", "export_protocol"),
            self._button("Remove…", "remove_protocol"),
            self._button("Use in this study", "use_protocol", "primary"),
        )
        middle = beside(self.list, widgets.column(self._summary, self.landmarks), (1, 3))
        self._lay_out(widgets.label(_INTRODUCTION, "quiet"), middle, buttons, stretched=1)

    def refresh(self) -> None:
        protocols = self._window.protocols
        selected, listed = protocols.selected, protocols.listed
        rows = [
            (name, protocols.origin(name), str(len(cases_of(self._window, protocol)) or ""))
            for name, protocol in listed.items()
        ]
        items = dict(zip(listed, widgets.fill(self.list, rows), strict=True))
        widgets.align_right(list(items.values()), range(2, 3))
        widgets.highlight(self.list, items.get(selected.name))

        codes = set(selected.codes)
        pairs = sum(partner(code) in codes for code in codes) // 2
        self._summary.setText(
            f"{selected.name}: {len(codes)} landmarks on {selected.layer}, {pairs} left-right "
            f"pairs, {len(selected.measurements)} measurements"
        )
        rows = [(each.code, each.name, each.definition) for each in selected.landmarks]
        for item in widgets.fill(self.landmarks, rows):
            item.setToolTip(2, widgets.tip(item.text(2)))
