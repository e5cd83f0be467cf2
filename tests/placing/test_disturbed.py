"""The shipped skull model on the example skull, broken as casework brings it."""

from dataclasses import replace

import numpy as np
import pytest
import pyvista

import facemark
from facemark.anatomy.landmarks import Status
from facemark.anatomy.surface import Surface
from facemark.geometry.calipers import take_contacts
from facemark.geometry.orientation import orientation
from facemark.geometry.pieces import Pieces
from tests.disturbances import Break, ball, broken_mesh, cap, joined, moved, shifted


class Skull:
    def __init__(self):
        self.model, self.scan = facemark.load_model("skull"), facemark.read_scan(facemark.EXAMPLE)
        self.landmarks = facemark.place(self.scan, self.model)
        self.readings = facemark.measure(self.landmarks).readings
        self.upright = orientation(self.landmarks, self.model.protocol.plane)

    def __getitem__(self, code):
        return self.upright(self.landmarks.observed((code,)))[0]

    def place(self, surface):
        return facemark.place(replace(self.scan, surface=surface), self.model)

    def broken(self, holds, motion=None):
        return self.place(broken_mesh(self.scan.surface, self.upright, Break(holds, motion)))

    def check(self, landmarks, still_predicted=""):
        readings = facemark.measure(landmarks).readings
        sure = {code: each for code, each in readings.items() if each.status is Status.PREDICTED}
        assert set(still_predicted.split()) <= set(sure)
        for code, reading in sure.items():
            assert reading.value == pytest.approx(self.readings[code].value, abs=2), code


@pytest.fixture(scope="module")
def skull():
    return Skull()


def test_on_the_intact_skull_only_suture_points_are_doubtful(skull):
    assert set(skull.landmarks.reasons) <= {each.code for each in skull.model.protocol.sutures}
    assert skull.landmarks.notes == ()


def test_the_mandibulometer_keeps_off_a_tympanic_plate_that_touches_the_condyle(skull):
    """Against the mandible alone, which on the example is a closed surface of its own."""
    protocol, rng, surface = skull.model.protocol, np.random.default_rng(0), skull.scan.surface
    mesh = pyvista.PolyData.from_regular_faces(surface.vertices, surface.triangles)
    mandible = mesh.connectivity("closest", closest_point=skull.landmarks.observed(("me",))[0])
    alone = Surface(np.asarray(mandible.points), mandible.regular_faces)

    def angle(bone, spread):
        noise = spread * rng.standard_normal(skull.landmarks.positions.shape)
        points = replace(skull.landmarks, positions=skull.landmarks.positions + noise)
        points = replace(points, contacts=take_contacts(protocol, points, bone))
        return facemark.measure(points)["MAN"].value

    assert len(alone.triangles) < len(surface.triangles) / 2
    assert [angle(surface, 0.3) for _ in range(6)] == pytest.approx([angle(alone, 0)] * 6, abs=0.5)


@pytest.mark.parametrize("shift", [(0, 5, 0), (0, 0, 3)])
def test_a_sawn_cap(skull, shift):
    landmarks = skull.broken(cap(skull["g"], 20, 0.1), shifted(*shift))
    assert all("saw cut" in landmarks.reasons[code] for code in ("op", "b", "v", "eu_R"))
    skull.check(landmarks, "ZYB AUB NLB GOG")


def test_a_displaced_cheekbone(skull):
    landmarks = skull.broken(ball(skull["zy_L"] - (8, 15, 0), 26), shifted(4, 0, -3))
    assert "fragment" in landmarks.reasons["zy_L"]
    skull.check(landmarks, "MDH_R GOG")


def test_a_hole_that_took_euryon_a_broken_rim_and_lost_teeth(skull):
    def lost(points):
        teeth = ball(skull["pr"] - (0, -2, 8), 10)(points) & (points[:, 2] < skull["pr"][2] - 1)
        return ball(skull["eu_L"], 28)(points) | ball(skull["mio_R"], 8)(points) | teeth

    landmarks = skull.broken(lost)
    statuses = dict(zip(landmarks.codes, landmarks.statuses, strict=True))
    assert Status.PREDICTED not in [statuses[code] for code in ("eu_L", "mio_R")]
    assert statuses["eu_L"] is Status.MISSING or statuses["eu_R"] is not Status.PREDICTED
    assert "no tooth" in landmarks.reasons["pr"]
    skull.check(landmarks, "GOL ZYB AUB")


def test_a_jaw_beside_the_cranium_is_placed_where_it_lies(skull):
    surface, pieces = skull.scan.surface, Pieces.of(skull.scan.surface)
    on_jaw = pieces.of_triangle == pieces.areas.argmin()
    away = shifted(-128, 50, 90)  # its left condyle comes within millimetres of the vault
    landmarks = skull.place(joined(surface.part(~on_jaw), moved(surface.part(on_jaw), away)))
    of_jaw = np.array([each.bone == "mandible" for each in skull.model.protocol.landmarks])
    expected = skull.landmarks.positions + np.outer(of_jaw, away.shift)
    errors = np.linalg.norm(landmarks.positions - expected, axis=1)
    assert np.median(errors[~of_jaw]) < 0.5
    assert np.nanmedian(errors[of_jaw]) < 1.5
    assert landmarks.reasons["me"] == "the mandible lies loose"
    skull.check(landmarks, "GOL XCB ZYB")


def test_a_second_skull_is_reported(skull):
    surface = skull.scan.surface
    landmarks = skull.place(joined(surface, moved(surface, shifted(170, 0, 0))))
    assert "two or more specimens" in landmarks.notes[0]
    assert Status.PREDICTED not in landmarks.statuses
