import re

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QListWidget

from facemark.anatomy.protocol import Landmark, Protocol, ReferencePlane
from tests.formats.scans.phantoms import (
    BONE_CENTRE,
    BONE_RADIUS,
    FLESH_CENTRE,
    FLESH_RADIUS,
    HALF_VOXEL,
    datasets,
    save,
    scan_of,
)
from tests.gui.user import LEFT, RIGHT, SHIFT, cells_of, position_in, rows_of, text_in

PROTOCOL = Protocol("phantom", (Landmark("front", tissue_depth_mm=3), Landmark("spare")))
FRONT = BONE_CENTRE - (0, BONE_RADIUS, 0)


@pytest.fixture
def ct(user, tmp_path):
    """A user with a tilted phantom open, in a folder named after its patient."""
    folder = tmp_path / "Doe Janet"
    save(datasets(scan_of(travel=(0, 0.2, 1))), folder / "1")
    save(datasets(scan_of(heights=np.arange(-30, 31, 5.0)), SeriesNumber=7), folder / "2")
    user.window.opening.open_scan(folder, setup=(PROTOCOL, "none"))
    user.settle()
    return user


def place_front(user):
    user.press("Space")
    user.click(user.view.camera.project(FRONT))
    user.press("P", "1")


def test_notes_are_shown_and_another_series_can_be_chosen(ct):
    assert "gantry tilt" in ct.messages
    with ct.answering(lambda dialog: dialog.findChild(QListWidget).setCurrentRow(1)):
        ct.push("Choose a series…")
    assert "series 7" in ct.messages
    ct.choose("reload")
    assert len(ct.session.shown.scan.volume.values) == 13
    assert len(ct.session.study.cases) == 1


def test_skin_is_drawn_but_never_picked_and_pegs_reach_it(ct):
    bone = ct.picture()
    ct.press("K")
    assert (ct.picture() != bone).any(axis=2).mean() > 0.3
    ct.press("T")
    assert "published means" in ct.messages
    place_front(ct)
    assert ct.session.position == pytest.approx(FRONT, abs=HALF_VOXEL)
    (peg,) = ct.view.layers.pegs
    assert peg.measured
    assert np.linalg.norm(peg.tip - FLESH_CENTRE) == pytest.approx(FLESH_RADIUS, abs=HALF_VOXEL)
    assert peg.depth_mm == pytest.approx(8.4, abs=1)


def test_slices_follow_the_point_and_move_it(ct):
    place_front(ct)
    axial, _, sagittal = ct.window.viewer.slice_views
    start, centre = ct.session.position, np.divide(axial.camera.size, 2)
    assert axial.camera.project(start) == pytest.approx(centre)
    picture = axial.grab().toImage()
    ratio = picture.devicePixelRatio()
    flesh, bone = (
        picture.pixelColor(*(ratio * axial.camera.project(start + shift)).astype(int)).red()
        for shift in np.array([(4, -4, 0), (4, 4, 0)])
    )
    assert bone > flesh + 50

    pixel = axial.camera.pixel
    ct.drag(centre.round(), centre.round() + np.array([10, 20]), on=axial)
    assert ct.session.position - start == pytest.approx(pixel * np.array([10, 20, 0]))
    start = ct.session.position
    ct.scroll((40, 40), 2, on=sagittal)
    ct.drag((40, 40), (60, 50), on=sagittal)
    assert np.array_equal(ct.session.position, start)
    ct.click(sagittal.camera.project(start), on=sagittal)
    assert ct.session.position - start == pytest.approx([2, 0, 0], abs=pixel)


def test_slices_frame_the_landmarked_part_of_a_scan_until_the_user_moves_them(user, tmp_path):
    codes = [f"p{number}" for number in range(24)]
    plane = ReferencePlane("Level", "p0", "p12", ("p6",))
    save(datasets(scan_of()), tmp_path / "body")
    protocol = Protocol("head", tuple(map(Landmark, codes)), plane=plane)
    user.window.opening.open_scan(tmp_path / "body", setup=(protocol, "none"))
    user.settle()
    slices, axial = user.window.viewer.slices, user.window.viewer.slice_views[0]
    assert slices.centre == pytest.approx(BONE_CENTRE, abs=1)

    def place_ring(centre):
        for code, angle in zip(codes, np.radians(range(0, 360, 15)), strict=True):
            user.session.sheet.place(
                code, centre + 3 * np.array([np.cos(angle), -np.sin(angle), 0])
            )
        user.session.announce()
        user.settle()

    place_ring(FRONT)
    assert slices.centre == pytest.approx(FRONT, abs=1)
    assert slices.height_mm < BONE_RADIUS
    user.scroll(np.divide(axial.camera.size, 2), 1, on=axial)
    chosen = slices.centre
    place_ring(BONE_CENTRE)
    assert slices.centre == pytest.approx(chosen)


def test_a_slice_is_enlarged_windowed_read_and_printed_and_no_point_moves(ct, tmp_path):
    place_front(ct)
    axial, coronal, _ = ct.window.viewer.slice_views
    edits, height = list(ct.session.sheet.log.edits), axial.height()
    ct.double_click((60, 50), on=axial)
    assert axial.height() > 2 * height and not coronal.isVisible()

    def grey(shift):
        picture, where = axial.grab().toImage(), axial.camera.project(FRONT + shift)
        return picture.pixelColor(*(picture.devicePixelRatio() * where).astype(int)).blue()

    flesh = np.array([4, -4, 0])
    ct.hover(axial.camera.project(FRONT + flesh), on=axial)
    value = float(ct.session.shown.scan.volume.sample(FRONT + flesh))
    assert float(axial.reading.removesuffix(" HU")) == pytest.approx(value, abs=2)
    ct.press("W", "W", "W")
    assert ct.window.docks.display.grey_window.currentText() == "Soft tissue"
    assert grey(flesh) == pytest.approx(255 * (0.5 + (value - 40) / 400), abs=3)
    ct.drag((100, 100), (100, 140), button=RIGHT, on=axial)
    assert grey(flesh) == pytest.approx(255 * (0.5 + (value - 120) / 400), abs=3)
    with ct.answering(str(tmp_path / "slice.png")):
        ct.press("Ctrl+Shift+S")
    assert Image.open(tmp_path / "slice.png").width >= 2000
    ct.double_click((60, 50), on=axial)
    assert coronal.isVisible() and ct.session.sheet.log.edits == edits


def test_a_click_that_still_waits_for_a_second_one_goes_before_the_next_key(ct):
    place_front(ct)
    axial = ct.window.viewer.slice_views[0]
    ct.wait_until(lambda: not axial.just_activated)
    QTest.mouseClick(ct.window.windowHandle(), LEFT, SHIFT, axial.mapTo(ct.window, QPoint(150, 70)))
    assert axial.held_click.is_waiting
    ct.press("N")
    assert ct.session.sheet.log.edits[-1].title == "move front"


def test_the_threshold_changes_the_surface_and_can_be_undone(ct):
    def radius():
        return np.linalg.norm(ct.session.shown.scan.surface.vertices - BONE_CENTRE, axis=1).mean()

    usual = radius()
    with ct.answering("9000"):
        ct.choose("threshold")
    assert "no voxel reaches" in ct.messages
    assert (radius(), ct.session.sheet.log.edits) == (usual, [])

    def slide(dialog):
        def orange():
            image = next(iter(dialog.previews)).pixmap().toImage()
            row = [image.pixelColor(x, image.height() // 2) for x in range(image.width())]
            return sum(colour.red() > colour.blue() for colour in row)

        before = orange()
        dialog.slider.setSliderPosition(0)
        assert dialog.field.value() < -900 and orange() > before > 0
        dialog.field.setValue(800)

    with ct.answering(slide):
        ct.choose("threshold")
    ct.choose("reload")
    assert radius() < usual - 0.5
    assert "threshold was set to 800" in " ".join(ct.session.landmarks().notes)
    ct.press("Ctrl+Z")
    assert radius() == usual


def test_no_patient_detail_leaves(ct, tmp_path):
    place_front(ct)
    ct.export(tmp_path / "out.csv")
    with ct.answering(None, str(tmp_path / "out.pdf")):
        ct.press("Ctrl+P")
    texts = [
        text_in(tmp_path / "out.pdf"),
        (tmp_path / "out.csv").read_text(),
        str(ct.session.sheet.log.edits),
    ]
    assert "place front" in " ".join(texts)
    assert not any(word in " ".join(texts) for word in ("Janet", tmp_path.name))
    stored = ct.session.study.path.read_bytes()
    assert b"Doe^" not in stored
    assert b"1.2.826" not in stored  # the root of the series' UID


def test_a_double_click_is_one_action_and_a_point_off_the_bone_says_so(ct, tmp_path):
    ct.press("Space")
    ct.double_click(ct.view.camera.project(FRONT))
    assert list(ct.session.sheet.points) == ["front"]  # and not the next landmark too
    ct.press("P")
    axial, aim = ct.window.viewer.slice_views[0], ct.session.position - (0, 3, 0)
    screen = axial.camera.project(aim).round()
    ct.click(screen, on=axial)
    assert len(ct.session.sheet.log.edits) == 2
    ct.click(screen, on=axial)  # however slow the second click, the pixel is the same place
    assert ct.session.position == pytest.approx(aim, abs=axial.camera.pixel)

    assert cells_of(ct.window.tabs.landmarks.list)[0][2] == "off the surface"
    with ct.answering(None, str(tmp_path / "out.pdf")):
        ct.press("Ctrl+P")
    gap = re.search(r"front: ([\d.]+) mm off the surface", text_in(tmp_path / "out.pdf"))
    assert float(gap[1]) == pytest.approx(3, abs=0.6)
    while ct.session.off_surface():
        ct.press("Ctrl+Z")
    assert cells_of(ct.window.tabs.landmarks.list)[0][2] == "manual"


def test_a_bare_volume_gets_its_voxel_size_and_can_be_mirrored(user, tmp_path):
    mask = np.zeros((30, 30, 40), np.uint8)
    mask[5:25, 5:25, 10:30] = 1
    header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 40 30 30\nencoding: raw\n\n"
    (tmp_path / "bare.nrrd").write_bytes(header + mask.tobytes())
    sided = Protocol("sided", (Landmark("a_L"), Landmark("a_R")))
    with user.answering("0,5"):
        user.window.opening.open_scan(tmp_path / "bare.nrrd", setup=(sided, ""))
    vertices = user.session.shown.scan.surface.vertices
    assert np.ptp(vertices, axis=0) == pytest.approx(10, abs=0.5)
    assert "left and right may be exchanged" in user.messages
    user.session.move("a_L", corner := vertices[vertices.sum(axis=1).argmax()])

    user.push("Mirror the scan")
    assert user.session.shown.scan.surface.vertices[:, 0].max() < 0
    assert user.session.sheet.position("a_R") == pytest.approx(corner * (-1, 1, 1))
    assert not user.session.off_surface()
    user.export(tmp_path / "own.csv")
    row = rows_of(tmp_path / "own.csv")["a_R"]
    assert (row["frame"], position_in(row)) == ("", pytest.approx(corner))
    user.press("Ctrl+Z")
    assert np.array_equal(user.session.shown.scan.surface.vertices, vertices)
