"""The shape statistics of the chosen cases, kept up to date away from the window's thread."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from facemark.app.collection import CaseRow
from facemark.faults import explain
from facemark.study.case import Case
from facemark_gui.background import Background, ChildProcess
from facemark_gui.collection.listing import CaseListing
from facemark_gui.dialogs.files import Files
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.turns import Turns

if TYPE_CHECKING:  # they are slow to import, and the window starts without them
    from facemark.analysis.shape.collection import ShapeAnalysis
    from facemark.app.shape_surfaces import MeanShape, Overlay


class Shapes(Observable):
    estimate = Observed(True)  # missing points; or else use only those that all cases have
    colour_by = Observed("")  # a field or a measurement
    pair = Observed[tuple[Case, Case] | None](None)  # to overlay, in place of the mean
    same_size = Observed(False)

    analysis = Observed["ShapeAnalysis | None"](None)
    surfaces = Observed["MeanShape | Overlay | None"](None)
    problem = Observed("")  # why there is no analysis
    surface_problem = Observed("")

    def __init__(self, session: Session, listing: CaseListing, files: Files) -> None:
        super().__init__(session)
        self._session, self._listing, self._files = session, listing, files
        self.cases: list[Case] = []  # of the analysis, in its order
        self.notes: list[str] = []
        self._thread, self._writer = Background(self, self._fail), Background(self, session.fail)
        self._worker = ChildProcess(self, self._fail_surfaces)
        self._gathering = Turns(self)
        self._analysed: object = None
        self._shown: object = None
        session.leaving.connect(self._reset)

    @property
    def busy(self) -> bool:
        return self._is_analysing or self._worker.busy or self._writer.busy

    @property
    def is_current(self) -> bool:
        """Whether there is an analysis, and it is of the chosen cases as they are now."""
        is_made = self.analysis is not None and not self._is_analysing
        return is_made and self._analysed == (self._rows(), self.estimate)

    def update(self) -> None:
        """Start whatever is out of date. Only a page that is seen calls this."""
        rows = self._rows()
        if (wanted := (rows, self.estimate)) != self._analysed:
            self._analysed = wanted
            self._thread.cancel()
            self._gathering.run((row.shape for row in rows), partial(self._analyse, rows))
        elif (shown := (self.analysis, self.pair, self.same_size)) != self._shown:
            self._shown = shown
            self._make_surfaces()

    def groups(self) -> list[str]:
        """What each case of the analysis has under `colour_by`."""
        rows = {row.case: row for row in self._listing.rows}
        values = (rows[case].value(self.colour_by) if case in rows else "" for case in self.cases)
        return [each if isinstance(each, str) else f"{each:.4g}" for each in values]

    def save(self) -> None:
        from facemark.app.shapes import shape_files, write_shapes

        analysis, groups, title = self.analysis, self.groups(), "Save the shape analysis"
        assert analysis
        if not (folder := self._files.folder(title)):
            return
        if not self._files.may_write(title, paths := shape_files(folder)):
            return
        write = partial(write_shapes, analysis, folder, groups)
        said = f"Wrote {len(paths)} files to {folder.name}."
        self._writer.run(lambda _: write(), lambda _: self._session.tell(said))

    @property
    def _is_analysing(self) -> bool:
        return self._gathering.isActive() or self._thread.busy

    def _rows(self) -> list[CaseRow]:
        """In the order added, so that sorting the table changes nothing."""
        rows = (row for row in self._listing.chosen if row.case.points())
        return sorted(rows, key=lambda row: row.case.key)

    def _analyse(self, rows: list[CaseRow]) -> None:
        """Those of the commonest protocol: a face shares codes with a skull, but not meanings."""
        counts = Counter(row.case.protocol.name for row in rows)
        name = max(counts, key=counts.__getitem__, default="")
        alike = [row for row in rows if row.case.protocol.name == name]
        others = len(rows) - len(alike)
        notes = [f"{others} of the cases follow another protocol than {name}."] * bool(others)
        sets, estimate = [row.shape for row in alike], self.estimate

        def work(_: object) -> "ShapeAnalysis":
            from facemark.analysis.shape.collection import analyse_shapes

            return analyse_shapes(sets, estimate=estimate)

        def done(analysis: "ShapeAnalysis") -> None:
            self.cases = [row.case for row in alike if row.case.name not in analysis.left_out]
            self.notes = [*notes, *analysis.left_out.values(), *analysis.notes]
            with self.together():
                self.analysis, self.problem = analysis, ""
                if self.pair and not set(self.pair) <= set(self.cases):
                    self.pair = None

        self._thread.run(work, done)

    def _make_surfaces(self) -> None:
        if (analysis := self.analysis) is None:
            self._worker.cancel()
        else:
            from facemark.app import shape_surfaces as app

            if self.pair:
                first, second = map(app.CaseScan.of, self.pair)
                self._worker.call(partial(app.overlay, first, second, self.same_size), self._take)
            else:
                scans, steps = app.templates(analysis, self.cases), app.component_steps(analysis)
                task = partial(app.mean_shape, scans, analysis.codes, analysis.mean, steps)
                self._worker.call(task, self._take)
        with self.together():
            self.surfaces, self.surface_problem = None, ""

    def _take(self, surfaces: "MeanShape | Overlay") -> None:
        self.surfaces = surfaces

    def _fail(self, error: Exception) -> None:
        with self.together():
            self.analysis, self.problem = None, explain(error)

    def _fail_surfaces(self, error: Exception) -> None:
        self.surface_problem = explain(error)

    def _reset(self) -> None:
        self._gathering.stop()
        self._thread.cancel()
        self._worker.cancel()
        self.cases, self._analysed = [], None
        with self.together():
            self.analysis = self.surfaces = self.pair = None
