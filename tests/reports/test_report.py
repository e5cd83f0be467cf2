import io
import re
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
import pyvista
from PIL import Image

import facemark
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface
from facemark.app import marks
from facemark.build import build_name
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import write_surface
from facemark.geometry.cropping import Crop
from facemark.geometry.measurements import measure
from facemark.reports.case_report import write_report
from facemark.reports.contents import CaseReport
from facemark.reports.document import TextTable, write_pdf
from facemark.reports.views import standard_views
from facemark.study.annotations import MarkKind
from tests.study.studies import POSITIONS, PROTOCOL, predict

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
NAMES = ("Łukasz", "Δήμητρα", "Жанна", "Nguyễn", "李明", "さくら", "김민준", "สมชาย", "ሰላም", "Արամ")


def pages_of(path):
    with pypdfium2.PdfDocument(path) as pages:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in pages]


def text_of(report, path):
    write_report(report, path)
    return " ".join(pages_of(path))


def test_the_report_holds_the_case_and_keeps_text_as_text(tmp_path):
    landmarks = LANDMARKS.select(SKULL.codes)
    markup = "#read('/x') *a* $b$ <img src='x'/> &"
    history = [("2027-01-02 10:00", name, "move g by 1.2 mm") for name in NAMES]
    history.append(("2027-01-02 10:01", markup, "a change longer than a page " * 600))
    report = CaseReport(
        *("<b>27/1", landmarks, SKULL, {0: SURFACE}, measure(landmarks, SKULL.measurements)),
        notes="محمد שלום नमस्ते \U0001f600\x07",
        history=history,
    )
    text = text_of(report, tmp_path / "case.pdf")
    for expected in (
        *("Case <b>27/1", "GOL 180.0 mm ± 1.4 mm 154 to 205 doubtful, UNREVIEWED", "Howells"),
        *("g glabella 0.00 -90.00 0.00 1.5 mm manual", markup, *NAMES, build_name()),
        *("Examiner Signature Date", "Reviewer Signature Date"),
    ):
        assert expected in text
    assert re.findall(r"\[U\+\w+\]", text) == ["[U+1F600]", "[U+0007]"]
    pages = pages_of(tmp_path / "case.pdf")
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, start=1))
    assert tmp_path.name.encode() not in (tmp_path / "case.pdf").read_bytes()


def test_a_case_without_landmarks_or_unit_still_has_a_report(tmp_path):
    bare = replace(LANDMARKS.select(["n"]), frame=None, unit=None)
    report = CaseReport("A", bare, SKULL, {0: SURFACE})
    assert "unit unknown" in text_of(report, tmp_path / "case.pdf")


@pytest.mark.parametrize("count", [62, 75, 125, 140])
def test_the_last_page_is_never_an_orphan(count, tmp_path):
    write_pdf([TextTable((), [("row", "x")] * count, (1, 1))], "", "", tmp_path / "rows.pdf")
    counts = [page.count("row") for page in pages_of(tmp_path / "rows.pdf")]
    assert counts[-1] >= counts[0] / 2


def test_a_case_of_two_parts_reports_all_that_was_done_to_it(study, tmp_path):
    write_surface(SURFACE, tmp_path / "one.ply")
    case = study.add(tmp_path / "one.ply", (PROTOCOL, "toy"))
    predict(case, unit=Unit.MM)
    case.sheet().confirm_all()
    part = case.add_part(tmp_path / "one.ply")
    part.move(np.c_[np.eye(3), (0, 0, 7)])
    case.sheet().place("b", POSITIONS[1], part=part.number)
    case.first_part.hide(Crop.of(np.eye(3), None, 80.0))
    marks.add_mark(case, MarkKind.RULER, POSITIONS[2:4], "a cut")
    Image.new("RGB", (40, 30)).save(png := io.BytesIO(), "png")
    case.keep_picture(png.getvalue(), "From below")
    case.set_fields({"agency number": "27-114", "notes": "Burnt.", "surname": "Private"})
    facemark.write_report(case, tmp_path / "case.pdf", examiner="Ana Ruiz", laboratory="IML")
    text = " ".join(pages_of(tmp_path / "case.pdf"))
    for expected in (
        *("Agency number 27-114 Examiner Ana Ruiz Laboratory IML", "Notes Burnt.", "reconstructed"),
        *("Confirmed in bulk n, po_L", "Ruler 1 120.0 mm a cut", "View 1. From below", "ab" * 32),
        *("hidden from 80 on", "Part 2: Assembly", "1.000000 7.000000"),
    ):
        assert expected in text
    assert "Private" not in text
    part.move(part.transform, seated=False)
    facemark.write_report(case, tmp_path / "case.pdf")
    text = " ".join(pages_of(tmp_path / "case.pdf"))
    assert "No value for FRC: part 2 is not assembled" in text
    assert "Part 2, which is loose" in text


def test_each_part_is_drawn_in_its_own_colour():
    is_left = SURFACE.vertices[SURFACE.triangles, 0].mean(axis=1) > 0
    (front, *_), legend = standard_views(
        {0: SURFACE.part(~is_left), 1: SURFACE.part(is_left)}, LANDMARKS
    )
    picture = Image.open(io.BytesIO(b64decode(re.search(r'base64,([^"]+)', front)[1])))
    (red, _, blue), (less_red, _, more_blue) = (picture.getpixel((x, 320)) for x in (220, 420))
    assert (red > blue, less_red < more_blue, picture.getpixel((0, 0))) == (True, True, (255,) * 3)
    assert "Part 2" in legend


def test_views_face_the_specimen_in_any_pose_and_hide_far_points():
    turn = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    surface = replace(SURFACE, vertices=SURFACE.vertices @ turn + 500)
    landmarks = replace(LANDMARKS, positions=LANDMARKS.positions @ turn + 500)
    front, left, right, back, *_ = (
        {e.text: (float(e.get("x")), float(e.get("y"))) for e in ElementTree.XML(svg) if e.text}
        for svg in standard_views({0: surface}, landmarks)[0]
    )
    assert ("op" in front, "op" in back, "g" in back) == (False, True, False)
    assert front["g"] == pytest.approx((320, 320), abs=30)
    assert front["or_L"][0] > 450  # the subject's left is on the viewer's right
    assert ("po_R" in left, "po_R" in right) == (False, True)
    assert left["or_L"][0] < 200
