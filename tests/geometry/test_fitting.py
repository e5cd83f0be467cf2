from dataclasses import replace

import numpy as np
import pytest
import pyvista

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.scans.table import read_scan
from facemark.geometry.fitting import fit_to_scan

BALL = pyvista.Icosphere(nsub=1)
VERTICES = (BALL.points * [70, 90, 65]).astype(float)
PROTOCOL = Protocol(
    "test",
    (Landmark("n", "nasion"), Landmark("po_L", "left porion"), *map(Landmark, ["po_R", "b", "o"])),
)


def scan_at(centre):
    return Scan("scan", Surface(VERTICES + centre, BALL.regular_faces), Frame.LPS, Unit.MM)


def points_on(scan, codes=PROTOCOL.codes, **fields):
    positions = scan.surface.vertices[scan.surface.triangles[::16]].mean(axis=1)[: len(codes)]
    statuses = (Status.IMPORTED,) * len(codes)
    return LandmarkSet("A", tuple(codes), positions, statuses, positions[:, 0] * np.nan, **fields)


@pytest.mark.parametrize("factors", [(1, 1, 1), (-1, -1, 1), (1e-3,) * 3, (-0.1, -0.1, 0.1)])
def test_frame_and_unit_come_from_the_surface_even_if_the_file_says_otherwise(factors):
    scan = scan_at([20, -30, 50])
    true = points_on(scan, frame=Frame.LPS, unit=Unit.MM)
    fit = fit_to_scan(replace(true, positions=true.positions * factors), scan)
    np.testing.assert_allclose(fit.landmarks.positions, true.positions)
    said = " ".join(fit.notes)
    assert ("RAS" in said, "Multiplied" in said) == (factors[0] < 0, factors[2] != 1)


def test_where_both_frames_fit_the_file_is_believed():
    scan = scan_at([0, 0, 0])
    true = points_on(scan, frame=Frame.LPS)
    for written in (true, true.in_frame(Frame.RAS)):
        np.testing.assert_allclose(fit_to_scan(written, scan).landmarks.positions, true.positions)


def test_points_of_another_scan_are_refused_although_a_dot_would_fit():
    touching_the_origin = scan_at(-VERTICES[0])
    with pytest.raises(FacemarkError, match="do not lie on scan"):
        fit_to_scan(points_on(scan_at([0, 0, 300])), touching_the_origin)


def test_points_are_matched_by_name_and_strays_are_listed():
    scan = scan_at([20, -30, 50])
    written = points_on(scan, ["Porion (left)", "NASION", "PO r", "inion", "b"])
    written.positions[4] = [20, -30, 50]
    fit = fit_to_scan(written, scan, PROTOCOL)
    np.testing.assert_array_equal(fit.landmarks.positions[:4], written.positions[[1, 0, 2, 4]])
    assert fit.landmarks.statuses[4] is Status.MISSING
    assert fit.off_surface == ("b",)
    assert fit.checked.statuses[2:] == ("imported", "doubtful", "missing")
    assert {"Not in the protocol, and left out: inion.", "Not in the file: o."} <= set(fit.notes)


def test_exchanged_sides_put_the_paired_points_in_doubt():
    scan = scan_at([0, 0, 0])
    towards = np.array([[-1, 0, 0], [1, 0, 0], [-0.4, -1, 0], [0, 0, 1]])  # left lies at +x
    positions = VERTICES[(towards @ VERTICES.T).argmax(axis=1)]
    points = replace(points_on(scan, ["po_L", "po_R", "or_L", "b"]), positions=positions)
    assert fit_to_scan(points, scan).checked.statuses == (*["doubtful"] * 3, "imported")


def test_a_known_distance_holds_after_a_change_of_unit():
    scan = replace(scan_at([20, -30, 50]), unit=None)
    true = points_on(scan)
    fit = fit_to_scan(replace(true, positions=true.positions / 10, scale=9.0), scan)
    assert fit.landmarks.mm_per_unit == pytest.approx(0.9)


def test_numbered_points_go_by_order_only_if_the_count_agrees():
    scan = scan_at([20, -30, 50])
    fit = fit_to_scan(points_on(scan, [f"F-{n}" for n in range(1, 6)]), scan, PROTOCOL)
    assert fit.landmarks.codes == PROTOCOL.codes
    assert "order" in fit.notes[0]
    with pytest.raises(FacemarkError, match="None of the 4 points"):
        fit_to_scan(points_on(scan, "1234"), scan, PROTOCOL)


def test_real_landmarks_fit_their_mouse_from_ras(shared_data):
    path = sorted((shared_data / "mice/test").glob("*.vtp"))[0]
    [true] = read_landmarks(path.with_suffix(".mrk.json"))
    fit = fit_to_scan(replace(true.in_frame(Frame.RAS), frame=None), read_scan(path))
    np.testing.assert_allclose(fit.landmarks.positions, true.positions)
