"""How surfaces of each kind are drawn and picked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtTest import QTest

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Layer, Surface, Texture
from facemark.geometry.extraction import extract
from facemark.progress import silent
from facemark_gui.loaded import LoadedScan
from facemark_gui.mesh import PIECE, Mesh
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.paints import density_paint
from facemark_gui.viewer.sight import Sight
from tests.formats.scans import phantoms
from tests.gui.ball import POSITIONS, hollow_ball
from tests.gui.user import RIGHT
from tests.shapes import ball
from tests.study.studies import predict

SHIFTS = st.tuples(st.floats(-400, 400), st.floats(-400, 400)).map(np.array)


def put(user, scan):
    source = user.session.shown.source
    user.session.show(user.session.case, LoadedScan(scan, Mesh.of(scan.surface), source))
    user.settle()


def show(user, surface):
    put(user, Scan("other", surface))
    user.press("1")


def colour_at(user, point):
    column, row = user.view.camera.project(np.array(point)) * user.window.devicePixelRatio()
    return user.picture()[int(row), int(column)]


@given(SHIFTS, SHIFTS, SHIFTS)
def test_the_camera_unprojects_what_it_projects(turn, pan, screen):
    camera = Camera(size=(800, 600)).turned(turn).panned(pan).zoomed(3, screen)
    point = camera.unproject(screen, through=np.array([5.0, 6, 7]))
    assert camera.project(point) == pytest.approx(screen, abs=1e-6)
    assert camera.panned(pan).project(point) == pytest.approx(screen + pan, abs=1e-6)
    assert Camera().towards(camera, 1).axes == pytest.approx(camera.axes, abs=1e-6)


def test_a_click_does_not_fall_through_a_pinhole_unless_zoomed_in():
    fine, inner = ball(50, detail=7), ball(40)
    aim = np.array([0, 0, 50.0])
    kept = np.linalg.norm(fine.vertices[fine.triangles].mean(axis=1) - aim, axis=1) > 0.5
    triangles = np.vstack([fine.triangles[kept], inner.triangles + len(fine.vertices)])
    mesh = Mesh.of(Surface(np.vstack([fine.vertices, inner.vertices]), triangles))
    far, near = (Sight(mesh, Camera(pixel=pixel)) for pixel in (0.3, 0.01))
    assert far.pick(far.camera.project(aim)) == pytest.approx(aim, abs=1)
    assert near.pick(near.camera.project(aim)) == pytest.approx([0, 0, 40], abs=0.1)
    assert [far.is_buried(point) for point in (aim, 0.8 * aim)] == [False, True]


def test_density_shows_a_suture_that_the_surface_hides():
    def sutured(points):
        seam = abs(points[..., 0] - phantoms.BONE_CENTRE[0]) < 1.2
        return np.where(seam, np.minimum(phantoms.head(points), 550), phantoms.head(points))

    scan = extract("sutured", phantoms.scan_of(sutured), Layer.BONE)
    paint = density_paint(Mesh.of(scan.surface), scan.volume, silent)
    brightness = paint.colours(np.arange(len(paint.values))).mean(axis=1)
    aside = abs(scan.surface.vertices[:, 0] - phantoms.BONE_CENTRE[0])
    assert brightness[aside < 1].mean() < brightness[aside > 4].mean() - 50


def test_vertex_colours_and_several_textures(bare):
    plain = hollow_ball()
    colours = np.where(plain.vertices[:, :1] > 0, (255, 0, 0), (0, 0, 255)).astype(np.uint8)
    show(bare, Surface(plain.vertices, plain.triangles, colours))
    assert [colour_at(bare, (x, 0, 0)).argmax() for x in (-20, 20)] == [2, 0]

    # Each half has an image whose top is green.
    uv = (plain.vertices[plain.triangles][..., :2] / 100 + 0.5).astype(np.float32)
    textures = []
    for side, bottom in ((uv[:, 0, 0] < 0.5, (0, 0, 255)), (uv[:, 0, 0] >= 0.5, (255, 0, 0))):
        image = np.repeat(np.array([[(0, 255, 0)] * 8, [bottom] * 8], np.uint8), 4, axis=0)
        textures.append(Texture(image, np.flatnonzero(side), uv[side]))
    show(bare, Surface(plain.vertices, plain.triangles, textures=tuple(textures)))
    spots = [(-20, -20, 0), (20, -20, 0), (20, 20, 0)]
    assert [colour_at(bare, spot).argmax() for spot in spots] == [2, 0, 1]
    bare.press("O")
    assert colour_at(bare, spots[0]).min() > 50


@pytest.fixture
def large(bare, monkeypatch):
    """A user with a bumpy ball inside another, which counts as too large to draw at once."""
    monkeypatch.setattr("facemark_gui.mesh.LARGE", 1000)
    monkeypatch.setattr("facemark_gui.viewer.scene._TURN_SECONDS", 1e-9)
    outer, inner = ball(50, detail=6), ball(30, detail=6)
    bumps = 1 + 0.02 * np.sin(outer.vertices.sum(axis=1, keepdims=True) * 2)
    triangles = np.vstack([outer.triangles, inner.triangles + len(outer.vertices)])
    show(bare, Surface(np.vstack([outer.vertices * bumps, inner.vertices]), triangles))
    return bare


def test_a_large_surface_is_drawn_in_turns_to_the_same_picture_as_at_once(large, monkeypatch):
    window, drawn = large.window.viewer.scene.widget.GetRenderWindow(), []

    def count(*_):
        renderer = window.GetRenderers().GetFirstRenderer()
        visible = (e.GetMapper().GetInput() for e in renderer.GetActors() if e.GetVisibility())
        drawn.append(sum(each.GetNumberOfCells() for each in visible) * renderer.GetDraw())

    large.scroll((150, 100), 3)
    totals, pictures, observer = [], [], window.AddObserver("EndEvent", count)
    for seconds in (1e-9, 1e9):  # a slow computer, then a quick one
        monkeypatch.setattr("facemark_gui.viewer.scene._TURN_SECONDS", seconds)
        large.press("C")
        pictures.append(large.picture())
        drawn.clear()
        large.press("C")
        pictures.append(large.picture())
        totals.append((max(drawn), sum(drawn)))
    window.RemoveObserver(observer)
    assert (pictures[0] != pictures[0][0, 0]).any(axis=2).mean() > 0.2
    assert np.array_equal(pictures[:2], pictures[2:])
    (slow_turn, slow_total), (quick_turn, _) = totals
    assert slow_turn <= PIECE
    assert slow_total < 0.7 * quick_turn  # what is hidden was left out


def test_the_picture_is_the_same_when_memory_is_saved(large, monkeypatch):
    scene = large.window.viewer.scene
    monkeypatch.setattr("facemark_gui.viewer.scene._TURN_SECONDS", 1e-9)
    monkeypatch.setattr("facemark_gui.viewer.scene._MOST_KEPT_PIECES", 0)
    pictures, kept = [], []
    for saves in (False, True):
        scene.saves_memory = saves
        large.press("C", "C")
        pictures.append(large.picture())
        kept.append(sum(piece.actor is not None for piece in scene.bodies["own"].pieces))
    assert np.array_equal(*pictures)
    assert kept[1] < kept[0]


def test_a_new_surface_waits_for_its_landmarks_but_not_for_ever(large, monkeypatch):
    session, scene = large.session, large.window.viewer.scene
    monkeypatch.setattr("facemark_gui.viewer.scene.Scene.is_quick", False)
    shown = session.shown
    for seconds in (1000, 0):
        monkeypatch.setattr("facemark_gui.viewer.scene._GIVING_WAY_SECONDS", seconds)
        session.show(session.case)
        session.being_placed = (session.case,)
        session.show(session.case, shown)
        large.wait_until(lambda: scene.has_picture)
        if seconds:
            QTest.qWait(100)
            assert not any(piece.actor for piece in scene.bodies["own"].pieces)
            session.being_placed = ()
        large.wait_until(lambda: not scene.busy)
    session.being_placed = ()


def test_nothing_is_decided_on_a_stand_in(large):
    sheet, view = large.session.sheet, large.view
    assert large.window.viewer.scene.bodies["own"].stand_in
    predict(large.session.case, POSITIONS)
    large.press("Space")
    with large.dragging(np.array([60, 200]), np.array([90, 200]), button=RIGHT):
        large.press("Space", "M", settle=False)
    large.press("N", "Space", settle=False)
    assert "not drawn yet" in view.remark
    assert not any(point.is_reviewed for point in sheet.points.values())
    large.settle()
    code = large.session.selected
    large.press("Space")
    assert sheet.is_reviewed(code)


def test_the_inside_is_dark_until_it_is_cut_open(bare):
    outside, through_the_hole = (colour_at(bare, (x, 0, 0)).mean() for x in (20, -20))
    assert through_the_hole < 0.85 * outside
    bare.press("C")
    # The inner ball is wound like the outer, so what a cut shows of both is their back.
    assert colour_at(bare, (0, 0, 0)).argmax() == 2
    outer, inner = ball(50), ball(40)
    triangles = np.vstack([outer.triangles, inner.triangles[:, ::-1] + len(outer.vertices)])
    show(bare, Surface(np.vstack([outer.vertices, inner.vertices]), triangles))
    assert [colour_at(bare, (x, 0, 0)).argmax() for x in (0, 45)] == [0, 2]
    assert colour_at(bare, (0, 0, 0)).mean() > 0.6 * outside


def test_relief_and_raking_light_show_a_cut_mark(bare):
    smooth = ball(50, detail=6)
    groove = 0.15 * np.exp(-((smooth.vertices[:, 1:2] / 0.8) ** 2))
    show(bare, Surface(smooth.vertices * (1 - groove / 50), smooth.triangles))

    def contrast():
        return np.ptp([colour_at(bare, (0, y, 0)).mean() for y in np.linspace(-1.5, 1.5, 9)])

    plain = contrast()
    bare.press("G")
    assert contrast() > 2 * plain
    bare.press("G", "I", "Shift+I")  # from the top, across the groove
    across = contrast()
    bare.press("Shift+I", "Shift+I")
    assert across > 1.3 * plain > 3 * contrast()


@pytest.mark.parametrize("detail", [5, 7])  # the second has a coarse copy
def test_a_point_cloud_is_drawn_and_picked(bare, detail):
    show(bare, Surface(ball(50, detail).vertices, np.empty((0, 3), int)))
    assert colour_at(bare, (10, 10, 0)).tolist() != bare.picture()[0, 0].tolist()
    bare.press("Space")
    bare.click(bare.view.camera.project(np.array([0, 30, 40])))
    assert bare.session.sheet.position("front") == pytest.approx([0, 30, 40], abs=1.5)


def test_the_table_is_hidden_until_asked_for_and_never_picked(bare):
    specimen, table = ball(50), ball(10)
    table = Surface(table.vertices + np.array([0, 0, 70]), table.triangles)
    scan = Scan("other", specimen, debris=table)
    put(bare, scan)
    assert colour_at(bare, (0, 0, 0)).argmax() == 0
    bare.press("B", "Space")
    assert colour_at(bare, (0, 0, 0)).argmax() == 2
    bare.click(bare.view.camera.project(np.zeros(3)))
    assert bare.session.sheet.position("front") == pytest.approx([0, 0, 50], abs=0.3)
