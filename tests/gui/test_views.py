"""The view that decides a landmark, hiding what is in the way, and pictures."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QPlainTextEdit, QToolBar
from scipy.spatial.transform import Rotation

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Surface
from facemark.anatomy.views import LandmarkView, ViewGuide
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import write_surface
from facemark_gui.viewer import overlay
from facemark_gui.viewer.example import example_picture, has_example
from facemark_gui.viewer.framing import is_adrift
from facemark_gui.viewer.shows import Show
from tests.gui.user import RIGHT, SHIFT
from tests.shapes import ball
from tests.study.studies import predict

HEAD = Rotation.from_rotvec((0.3, -0.5, 0.8)).as_matrix()  # rows: left, back and up in the scan
PLACES = {  # on a ball of radius 50, in the Frankfort frame
    "g": ((0, -48, 14), LandmarkView(ViewGuide.TANGENT)),
    "eu_L": ((48, 0, 14), LandmarkView(ViewGuide.BREADTH, (1, 0, 0), (0, -1, 0), ("po_R",))),
    "b": ((0, 0, 50), LandmarkView(ViewGuide.SUTURE)),
    "po_L": ((50, 0, 0), None),
    "po_R": ((-50, 0, 0), None),
    "or_L": ((30, -40, 0), None),
}
PROTOCOL = Protocol("head", tuple(Landmark(code, view=view) for code, (_, view) in PLACES.items()))


def test_each_landmark_gets_its_view_and_a_profile_holds_it_in_its_plane(user, tmp_path):
    write_surface(ball(50, detail=5), tmp_path / "head.ply")
    user.window.opening.open_scan(tmp_path / "head.ply", setup=(PROTOCOL, "none"))
    user.settle()
    session, view = user.session, user.view
    predict(session.case, np.array([place for place, _ in PLACES.values()]) @ HEAD)

    def go_to(code):
        session.select(code, follow=True)
        user.settle()

    go_to("g")
    assert view.camera.eye == pytest.approx(HEAD[0])
    assert view.profile.facing == pytest.approx(-HEAD[1])
    user.click(view.camera.project(np.array([0, -47, 0]) @ HEAD), SHIFT)  # on nearer bone
    assert HEAD @ session.position == pytest.approx([0, -50, 0], abs=0.4)
    user.drag(user.screen("g"), user.screen("g") + np.array([30, -30]))
    user.press("Up")
    assert np.linalg.norm(session.position) == pytest.approx(50, abs=0.1)
    assert (HEAD @ session.position)[2] > 1
    assert (HEAD @ session.position)[0] == pytest.approx(0, abs=1e-6)
    user.press("F")
    assert view.profile is None and view.camera.eye @ HEAD[1] < -0.9

    go_to("eu_L")
    assert view.profile.other_jaw == pytest.approx(session.sheet.position("po_R"))
    assert all(0 < user.screen(code)[0] < view.width() for code in ("eu_L", "po_R"))
    assert not view.layers.shows(Show.RELIEF)
    go_to("b")
    assert view.layers.shows(Show.RELIEF)
    user.press("G")
    assert not view.layers.shows(Show.RELIEF)
    go_to("g")
    go_to("b")
    assert view.layers.shows(Show.RELIEF)


def test_no_tangent_or_caliper_rests_on_a_loose_part(two):
    session, view = two.session, two.view
    session.case.use((PROTOCOL, "none"))
    for code, (place, _) in PLACES.items():
        session.move(code, np.array(place, float))

    def profile_of(code):
        session.select(code, follow=True)
        two.settle()
        return view.profile

    assert profile_of("g") and not is_adrift(session)
    session.move("g", np.array([90.0, -20, 0]))
    assert profile_of("g") is None
    two.press("Esc")
    assert not is_adrift(session)
    session.hide_parts(frozenset({0}))
    assert is_adrift(session)  # so the compass names no side


def test_the_example_shows_the_skulls_own_landmarks_only(qapp):
    landmarks = {each.code: each for each in shipped_protocol("skull").landmarks}
    assert all(map(has_example, landmarks.values()))
    assert not has_example(replace(landmarks["g"], name="gonion"))

    def dot(code):
        image = example_picture(code)
        pixels = np.array(image.constBits()).reshape(image.height(), -1, 4).astype(int)
        return np.argwhere(pixels[..., 0] - pixels[..., 1] > 150).mean(axis=0) / image.height()

    assert dot("g") == pytest.approx([0.35, 0.5], abs=0.1)
    assert dot("pg") == pytest.approx([0.92, 0.5], abs=0.1)


def test_the_far_side_stays_hidden_and_no_label_sticks(placed, monkeypatch):
    drawn = []
    monkeypatch.setattr(overlay, "draw_marker", lambda *how: drawn.append(how[2].toTuple()))
    for count in (3, 4):
        drawn.clear()
        placed.view.grab()  # unlike repaint, which Qt may put off
        assert len(drawn) == count
        placed.press("J")
    placed.hover(start := placed.screen("upper"))
    assert placed.view.hovered == "upper"
    placed.drag(start, start + 60, button=RIGHT)
    assert placed.view.hovered is None


def test_what_is_in_the_way_is_hidden_down_to_the_landmark_and_undone(bare, tmp_path):
    skull, atlas = ball(50), ball(8)
    vertices = np.vstack([skull.vertices, atlas.vertices + np.array([0, 0, 65])])
    triangles = np.vstack([skull.triangles, atlas.triangles + len(skull.vertices)])
    write_surface(Surface(vertices, triangles), tmp_path / "neck.ply")
    bare.window.opening.open_scan(tmp_path / "neck.ply", setup=bare.session.case.setup)
    bare.settle()
    session, part = bare.session, bare.session.case.first_part
    session.move("front", np.array([0.0, 0, 50]))
    session.select("front")

    def heights():
        return [s.surface.vertices[:, 2].max() for s in (session.shown.scan, part.source.read()[0])]

    bare.press("X")
    for corner in ((-60, -20, 0), (20, -20, 0), (20, 20, 0), (-60, 20, 0)):  # two in the air
        bare.click(bare.view.camera.project(np.array(corner)))
    bare.press("Space")
    assert heights() == pytest.approx([50, 50])
    assert len(session.shown.scan.surface.triangles) == len(skull.triangles)
    assert (session.selected, session.sheet.is_reviewed("upper")) == ("front", False)
    assert "hidden some of the surface" in " ".join(session.landmarks().notes)
    bare.press("Esc", "C", "Shift+X")
    assert max(heights()) < 15
    bare.press("Ctrl+Z")
    assert heights() == pytest.approx([50, 50])
    bare.choose("unhide")
    assert heights() == pytest.approx([73, 73])


def test_a_picture_has_print_size_and_a_true_scale_and_is_kept_as_an_edit(placed, tmp_path):
    case, on_screen = placed.session.case, placed.picture()
    with placed.answering(lambda d: d.findChild(QPlainTextEdit).setPlainText("The <b>defect</b>")):
        placed.press("Ctrl+K")
    ((number, caption),) = case.captions.items()
    picture = Image.open(io.BytesIO(case.picture(number)))
    assert (caption, picture.width >= 2000) == ("The <b>defect</b>", True)
    assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    pixels, zoom = np.array(picture), picture.width / placed.view.width()
    bone = np.flatnonzero((pixels[len(pixels) // 2] < 250).any(axis=1))
    assert np.ptp(bone) / zoom * placed.view.camera.pixel == pytest.approx(100, abs=0.5)
    assert np.array_equal(placed.picture(), on_screen)

    taken = []
    placed.window.viewer.print_picture(taken.append)
    placed.press("C")
    assert taken == [None]  # and not a picture that is half cut

    with placed.answering(None):
        placed.choose("drop_picture")
    assert not case.captions
    placed.press("Ctrl+Z")
    assert list(case.captions) == [number]


def test_a_narrow_window_keeps_its_tabs_and_its_export_in_view(user):
    window, tabs = user.window, user.window.tab_bar
    window.resize(900, 600)
    user.settle()
    [toolbar] = [bar for bar in window.findChildren(QToolBar) if bar.isAncestorOf(window.tab_bar)]
    assert window.width() == 900
    assert tabs.visibleRegion().boundingRect().width() >= tabs.tabRect(2).right()
    assert toolbar.widgetForAction(window.actions_by_name["export"]).isVisible()
