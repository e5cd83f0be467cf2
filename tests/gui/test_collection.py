import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCheckBox
from scipy.spatial import ConvexHull

from facemark.anatomy.landmarks import Status
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import write_surface
from facemark.study.study import Study
from tests.analysis.skulls import CHEEK, skulls, swapped
from tests.gui.user import cells_of, rows_of, text_in
from tests.study.studies import predict

SKULLS = skulls(12)
CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def user(start, tmp_path):
    """In the tab. The second case lacks a cheek, and the third has its porions swapped."""
    with Study(tmp_path / "lab.facemark", create=True) as study:
        for row, skull in enumerate(SKULLS):
            hull = Surface(skull.positions, ConvexHull(skull.positions).simplices)
            write_surface(hull, tmp_path / f"{row}.ply")
            case = study.add(tmp_path / f"{row}.ply", (shipped_protocol("skull"), ""))
            positions = (swapped(skull, "po_L", "po_R") if row == 2 else skull).positions
            predict(case, positions, absent=CHEEK if row == 1 else (), unit=Unit.MM)
    user = start(tmp_path / "lab.facemark")
    user.press("F7")
    return user


def column(table, heading):
    model = table.model()
    headings = [model.headerData(c, Qt.Orientation.Horizontal) for c in range(model.columnCount())]
    return [row[headings.index(heading)] for row in cells_of(table)]


def test_details_are_pasted_and_a_filtered_sorted_subset_is_exported(user, tmp_path):
    tab = user.window.collection_tab
    table = tab.cases.table
    lines = [f"CASE-{n:03}\t{'MF'[n % 2]}\t{5 * n}" for n in range(13, 0, -1)]
    QApplication.clipboard().setText("\n".join(["ID\tSex\tdepth", *lines]))
    user.press("Ctrl+V")
    assert "for 12 of the cases. No case has the ID CASE-013." in user.messages
    assert user.session.study["case-003"].fields == {"sex": "F", "depth": "15"}

    tab.filter.setText("sex=m depth<35 gol>100")
    header = table.header()
    for _ in range(2):
        user.click((header.sectionViewportPosition(7) + 20, 8), on=header.viewport())
    assert column(table, "Depth") == ["30", "20", "10"]
    length = np.linalg.norm(np.subtract(*SKULLS[5].observed(("g", "op"))))
    assert column(table, "GOL")[0].endswith(f"{length:.1f}")

    def with_details(dialog):
        dialog.content.setCurrentIndex(2)
        dialog.findChild(QCheckBox).click()

    with user.answering(with_details, str(tmp_path / "wide.csv")):
        user.press("Ctrl+E")
    wide = rows_of(tmp_path / "wide.csv", "specimen")
    assert list(wide) == ["case-006", "case-004", "case-002"]
    assert (wide["case-002"]["sex"], wide["case-002"]["ZYB"]) == ("M", "")

    user.pick_row(table, "case-002")
    user.click(
        table.visualRect(table.model().index(0, 0)).center().toTuple(), CONTROL, table.viewport()
    )
    user.export(tmp_path / "shared.csv", **{"Missing points": "Keep only"})
    assert [len(each.codes) for each in read_landmarks(tmp_path / "shared.csv")] == [78 - 7] * 2
    user.export(tmp_path / "whole.tps", **{"Missing points": "Estimate", "Format": "TPS"})
    assert read_landmarks(tmp_path / "whole.tps")[1].statuses.count(Status.ESTIMATED) == 7


def test_a_swapped_pair_is_named_and_a_click_goes_to_it(user, tmp_path):
    user.open_tab("Shape")
    page, session = user.window.collection_tab.shape, user.session
    assert cells_of(page.outliers) == [["case-003", "po_L and po_R seem to be swapped."]]
    assert user.window.shapes.surfaces.template not in ("", "case-002", "case-003")
    mean = page.view.canvas.grabFramebuffer()
    page.slider.setValue(page.slider.maximum())
    assert page.view.canvas.grabFramebuffer() != mean

    user.pick_row(page.outliers, "case-003")
    assert (session.case.name, session.selected) == ("case-003", "po_L")
    for code in ("po_L", "po_R"):
        session.sheet.place(code, SKULLS[2].observed((code,))[0])
    user.press("F7", settle=False)
    assert not user.window.actions_by_name["save_shapes"].isEnabled()  # it is out of date
    user.settle()
    assert user.window.actions_by_name["save_shapes"].isEnabled()
    assert page.summary.text().endswith("None stands out.")
    user.click(page.scatter.on_screen()[7], on=page.scatter)
    assert session.case.name == "case-008"

    user.press("F7")
    page.mode.setCurrentIndex(1)
    page.second.setCurrentIndex(0)
    page.second.activated.emit(0)
    user.settle()
    assert user.window.shapes.surfaces.gaps.max() < 1e-3  # a case on itself
    page.second.setCurrentIndex(4)
    page.second.activated.emit(4)
    user.settle()
    assert 0.5 < np.median(user.window.shapes.surfaces.gaps) < 10
    assert "distance from case-005" in page.caption.text()


def test_the_profile_on_screen_is_that_of_the_report(user, tmp_path):
    user.open_tab("Profile")
    page = user.window.collection_tab.profile
    user.session.study["case-005"].set_fields({"age": "9"})
    user.pick_row(page.list, "case-005")
    user.wait_until(lambda: not page.background.busy)
    assert "immature" in page.verdict.text()
    user.pick_row(page.list, "case-001")
    user.wait_until(lambda: not page.background.busy)
    verdict = page.verdict.text().removeprefix("case-001. ")
    assert verdict.startswith("Sex: ")
    assert all(plot.isVisible() and plot.renderer().isValid() for plot in page.plots)

    user.window.opening.open_at(user.session.study["case-001"], None)
    user.settle()
    fields = {"Examiner": "Ana Ruiz", "Agency number": "27-114"}
    with user.answering(fields, str(tmp_path / "report.pdf")):
        user.press("Ctrl+P")
    text = " ".join(text_in(tmp_path / "report.pdf").split())
    assert verdict in text
    assert "Agency number 27-114 Examiner Ana Ruiz" in text
    assert user.session.case.fields["agency number"] == "27-114"
