"""The protocols, and the landmarks of the selected one."""

from facemark.anatomy.names import partner
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.app.assigning import cases_of
from facemark_gui import widgets
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table
from facemark_gui.trainer.listing import Listing
from facemark_gui.trainer.pages.page import Actions, Page, beside
from facemark_gui.trainer.protocols import Protocols

_INTRODUCTION = (
    "A protocol says which landmarks your lab places. Facemark's own stay as they are: copy one to "
    "change it. To teach only your corrections, go straight to Data."
)


class ProtocolsPage(Page):
    def __init__(
        self, session: Session, actions: Actions, protocols: Protocols, listing: Listing
    ) -> None:
        super().__init__(session, actions)
        self._protocols, self._listing = protocols, listing
        self.list = Table(("Protocol", "From", "Cases"), self._cells, stretched=0, right=[2])
        self.list.picked.connect(protocols.select)
        self._summary = widgets.label(role="heading")
        self.landmarks = Table(("Code", "Name", "Definition"), _landmark_cells, stretched=2)
        for table in (self.list, self.landmarks):
            table.doubleClicked.connect(actions["edit_protocol"].trigger)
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
        selected = self._protocols.selected
        self.list.show_rows(list(self._listing.protocols.values()), selected)
        self.landmarks.show_rows(selected.landmarks)
        codes = set(selected.codes)
        pairs = sum(partner(code) in codes for code in codes) // 2
        self._summary.setText(
            f"{selected.name}: {len(codes)} landmarks on {selected.layer}, {pairs} left-right "
            f"pairs, {len(selected.measurements)} measurements"
        )

    def _cells(self, protocol: Protocol) -> list[str]:
        count = len(cases_of(self._session.study, protocol))
        return [protocol.name, self._protocols.origin(protocol.name), str(count or "")]


def _landmark_cells(landmark: Landmark) -> list[Cell | str]:
    return [landmark.code, landmark.name, Cell(landmark.definition, tip=landmark.definition)]
