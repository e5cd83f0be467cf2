"""The Collection tab. Its pages are made when it is first shown, so the window starts as fast."""

from collections.abc import Callable, Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QTabWidget, QWidget

from facemark.study.case import Case
from facemark.words import counted
from facemark_gui import widgets
from facemark_gui.collection.listing import CaseListing
from facemark_gui.collection.references import ReferenceChoice
from facemark_gui.collection.shapes import Shapes
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session

_HINT = "Filter: a word, sex=F, GOL>180"


class CollectionTab(Panel):
    """`open_case` shows a case in the workbench, with a landmark selected or none."""

    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        listing: CaseListing,
        shapes: Shapes,
        reference: ReferenceChoice,
        open_case: Callable[[Case, str | None], object],
    ) -> None:
        super().__init__(session)
        # Or its least size would bind the workbench too, which shares the place with the docks.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._actions, self._listing, self._shapes = actions, listing, shapes
        self._reference, self._open_case = reference, open_case

    def refresh(self) -> None:
        if not self.layout():
            self._make_pages()
        study, listing = self._session.study, self._listing
        total, chosen = len(study.cases) if study else 0, len(listing.chosen)
        self.count.setText(f"{chosen:,} of " * (chosen != total) + counted(total, "case"))
        if self.filter.text() != listing.query:
            self.filter.setText(listing.query)

    def shut_down(self) -> None:
        if self.layout():
            self.shape.view.shut_down()

    def _make_pages(self) -> None:
        from facemark_gui.collection.pages.cases import CasesPage
        from facemark_gui.collection.pages.profile import ProfilePage
        from facemark_gui.collection.pages.shape import ShapePage

        session, actions, listing = self._session, self._actions, self._listing
        self.cases = CasesPage(session, actions, listing, self._open_case)
        self.shape = ShapePage(session, actions, listing, self._shapes, self._open_case)
        self.profile = ProfilePage(session, actions, listing, self._reference)
        pages = QTabWidget()
        for title, page in {
            "Cases": self.cases,
            "Shape": self.shape,
            "Profile": self.profile,
        }.items():
            pages.addTab(page, title)
        self.filter, self.count = widgets.SearchField(), widgets.label(role="quiet", wrap=False)
        self.filter.setPlaceholderText(_HINT)
        self.filter.setFixedWidth(300)
        self.filter.textChanged.connect(self._set_query)
        corner = QWidget()
        corner.setLayout(widgets.row(self.count, self.filter))
        corner.setContentsMargins(0, 2, 10, 2)
        pages.setCornerWidget(corner)
        self.setLayout(widgets.column(pages))

    def _set_query(self, text: str) -> None:
        self._listing.query = text
