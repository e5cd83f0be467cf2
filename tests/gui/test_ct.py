import numpy as np
import pytest
from PySide6.QtWidgets import QListWidget

from facemark.anatomy.protocol import Landmark, Protocol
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
from tests.gui.user import text_in

PROTOCOL = Protocol("phantom", (Landmark("front", tissue_depth_mm=3), Landmark("spare")))
FRONT = BONE_CENTRE - (0, BONE_RADIUS, 0)


@pytest.fixture
def ct(user, tmp_path):
    """A user with a tilted phantom open, in a folder named after its patient."""
    folder = tmp_path / "Doe Janet"
    save(datasets(scan_of(travel=(0, 0.2, 1))), folder / "1")
    save(datasets(scan_of(heights=np.arange(-30, 31, 5.0)), SeriesNumber=7), folder / "2")
    user.window.opening.open_scan(folder, model=(PROTOCOL, "none"))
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
    axial, _, sagittal = ct.window.viewer.slices.views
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


def test_the_threshold_changes_the_surface_and_can_be_undone(ct):
    def radius():
        return np.linalg.norm(ct.session.shown.scan.surface.vertices - BONE_CENTRE, axis=1).mean()

    usual = radius()
    with ct.answering("9000"):
        ct.choose("threshold")
    assert "no voxel reaches" in ct.messages
    assert (radius(), ct.session.sheet.log) == (usual, [])
    with ct.answering("800"):
        ct.choose("threshold")
    ct.choose("reload")
    assert radius() < usual - 0.5
    assert "threshold was set to 800" in " ".join(ct.session.landmarks().notes)
    ct.press("Ctrl+Z")
    assert radius() == usual


def test_no_patient_detail_leaves(ct, tmp_path):
    place_front(ct)
    ct.export(tmp_path / "out.csv")
    with ct.answering(str(tmp_path / "out.pdf")):
        ct.press("Ctrl+P")
    texts = [
        text_in(tmp_path / "out.pdf"),
        (tmp_path / "out.csv").read_text(),
        str(ct.session.sheet.log),
    ]
    assert "place front" in " ".join(texts)
    assert not any(word in " ".join(texts) for word in ("Janet", tmp_path.name))
    stored = ct.session.study.path.read_bytes()
    assert b"Doe^" not in stored
    assert b"1.2.826" not in stored  # the root of the series' UID
