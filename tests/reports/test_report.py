from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
import pyvista

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.measurements import measure
from facemark.reports.case_report import CaseReport, write_report
from facemark.reports.views import views_figure

SKULL = shipped_protocol("skull")
BALL = pyvista.Icosphere(90, nsub=3)
SURFACE = Surface(np.array(BALL.points), BALL.regular_faces)
LANDMARKS = LandmarkSet(
    "A",
    ("g", "op", "po_L", "po_R", "or_L"),
    np.array([[0, -90, 0], [0, 90, 0], [90, 0, 0], [-90, 0, 0], [54, -72, 0]], float),
    (Status.MANUAL, Status.DOUBTFUL, *[Status.CONFIRMED] * 3),
    np.full(5, 1.5),
    Frame.LPS,
    Unit.MM,
)


def text_of(report, path):
    write_report(report, path)
    with pypdfium2.PdfDocument(path) as pages:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())


def test_the_report_holds_the_case_and_keeps_text_as_text(tmp_path):
    landmarks = LANDMARKS.select(SKULL.codes)
    history = [
        ("2027-01-02 10:00", "Łukasz <img src='x'/> & 李", "move g by 1.2 mm"),
        ("2027-01-02 10:01", "Ana", "a change longer than a page " * 300),
    ]
    readings = measure(landmarks, SKULL.measurements)
    report = CaseReport(
        "<b>27/1", SURFACE, landmarks, SKULL, readings, "ab" * 32, "skull 1", "cd" * 32, history
    )
    text = text_of(report, tmp_path / "case.pdf")
    for expected in (
        *("Case <b>27/1", "ab" * 32, "cd" * 32, "skull 1", "GOL 180.0 mm doubtful, UNREVIEWED"),
        *("g glabella 0.00 -90.00 0.00 1.5 manual", "move g by 1.2 mm", "Howells"),
        "Łukasz <img src='x'/> & [U+674E]",
    ):
        assert expected in text
    assert tmp_path.name.encode() not in (tmp_path / "case.pdf").read_bytes()


def test_a_case_without_landmarks_or_unit_still_has_a_report(tmp_path):
    bare = replace(LANDMARKS.select(["n"]), frame=None, unit=None)
    report = CaseReport("A", SURFACE, bare, SKULL, [], "ab" * 32)
    assert "unit unknown" in text_of(report, tmp_path / "case.pdf")


def test_views_face_the_specimen_in_any_pose_and_hide_far_points():
    turn = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    surface = replace(SURFACE, vertices=SURFACE.vertices @ turn + 500)
    landmarks = replace(LANDMARKS, positions=LANDMARKS.positions @ turn + 500)
    front, left = (
        {text.get_text(): text.get_position() for text in axes.texts}
        for axes in views_figure(surface, landmarks, columns=3).axes[:2]
    )
    assert "op" not in front
    assert front["g"] == pytest.approx((320, 320), abs=30)
    assert front["or_L"][0] > 450  # the subject's left is on the viewer's right
    assert "po_R" not in left
    assert left["or_L"][0] < 200
