from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import FRANKFORT, Instrument, Kind, Measurement, user_measurement
from facemark.anatomy.space import Unit
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.measurements import measure, measure_all
from facemark.geometry.orientation import orientation, oriented, sides_swapped

SKULL = shipped_protocol("skull")
POINTS = {  # in the Frankfort frame
    **{"po_L": (60, 0, 0), "po_R": (-60, 0, 0), "or_L": (35, -75, 0), "or_R": (-35, -75, 0)},
    **{"g": (0, -90, 40), "op": (0, 90, 40), "b": (0, -10, 115), "n": (0, -90, 30)},
    **{"nas_L": (0, -90, -18), "nas_R": (0, -90, -22), "ms_L": (60, 0, -60)},
    # The orbit's long axis slopes 3 in 4; its rims lie 30 apart across that axis, 37.5 plumb.
    **{"d_L": (10, -80, 32), "ec_L": (42, -80, 8), "mso_L": (26, -80, 38.75)},
    "mio_L": (26, -80, 1.25),
}


def skull(**statuses):
    return LandmarkSet(
        "A",
        tuple(POINTS),
        np.array(list(POINTS.values()), float),
        tuple(statuses.get(code, Status.CONFIRMED) for code in POINTS),
        np.full(len(POINTS), np.nan),
        unit=Unit.MM,
    )


def readings(landmarks, extra=()):
    return {r.measurement.code: r for r in measure(landmarks, [*SKULL.measurements, *extra])}


def posed(landmarks, seed):
    chance = np.random.default_rng(seed)
    turned = Rotation.from_quat(chance.normal(size=4)).apply(landmarks.positions)
    return replace(landmarks, positions=turned + chance.normal(0, 1000, 3))


def test_the_skull_protocol_has_the_fordisc_measurements_and_the_depth_sites():
    cranial = "GOL XCB ZYB BBH BNL BPL MAB MAL AUB UFHT WFB UFBR ASB ZMB NLH NLB OBB OBH EKB DKB"
    jaw = "HMF TMF WRB XRH MLN MAN"
    expected = f"{cranial} FRC PAC OCC FOL FOB MDH MOW GNI GOG CDL {jaw}".split()
    assert [each.code for each in SKULL.measurements if each.code.isalpha()] == expected
    assert {code for each in SKULL.measurements for code in each.points} <= set(SKULL.codes)
    assert len({m.code.split("_")[0] for m in SKULL.landmarks if m.tissue_depth_mm}) == 25


@given(st.integers(0, 10**6), st.sampled_from(Unit))
def test_values_are_right_in_any_pose_and_unit(seed, unit):
    angle = user_measurement(Kind.ANGLE, ["op", "g", "n"])
    found = readings(posed(skull(), seed).in_unit(unit), [angle])
    expected = {"GOL": 180, "NLH": 50, "OBB": 40, "OBH": 30, "MDH_drop": 60, "op-g-n": 90}
    assert {code: found[code].value for code in expected} == pytest.approx(expected)


@pytest.mark.parametrize("status", [Status.MISSING, Status.ESTIMATED])
def test_nothing_is_measured_from_a_missing_or_estimated_point(status):
    found = readings(skull(nas_R=status, ec_L=status))
    assert {(found[code].text, found[code].status) for code in ("NLH", "OBH", "XCB")} == {
        ("", Status.MISSING)
    }


def test_readings_say_when_they_are_unreviewed_or_unusual():
    found = readings(skull(op=Status.DOUBTFUL))
    assert (found["GOL"].status, found["GOL"].unreviewed) == (Status.DOUBTFUL, True)
    assert [code for code, each in found.items() if each.unusual] == ["MDH_drop"]
    assert readings(replace(skull(), positions=skull().positions * 1.2))["GOL"].unusual


@given(st.integers(0, 10**6), st.sampled_from([Status.CONFIRMED, Status.MISSING]))
def test_the_frankfort_frame_undoes_any_pose(seed, left_orbitale):
    level = oriented(posed(skull(or_L=left_orbitale), seed), FRANKFORT)
    np.testing.assert_allclose(level.positions, skull().positions, atol=1e-8)
    assert ("or_R" in level.notes[0]) == (left_orbitale is Status.MISSING)


def test_there_is_no_frankfort_frame_without_a_porion():
    assert orientation(skull(po_R=Status.MISSING), FRANKFORT) is None


def test_a_mirror_image_is_noticed():
    assert not sides_swapped(posed(skull(), 1), FRANKFORT)
    assert sides_swapped(
        posed(replace(skull(), positions=skull().positions * [-1, 1, 1]), 1), FRANKFORT
    )


def test_lengths_in_a_guessed_unit_are_doubtful_until_a_scale_is_stated():
    angle = user_measurement(Kind.ANGLE, ["op", "g", "n"])
    guessed = replace(skull().in_unit(Unit.CM), unit_guessed=True)
    found = readings(guessed, [angle])
    assert (found["GOL"].status, found["op-g-n"].status) == (Status.DOUBTFUL, Status.CONFIRMED)
    assert "unit" in found["GOL"].reason
    scaled = readings(replace(guessed, scale=11))["GOL"]
    assert (scaled.value, scaled.status, scaled.reason) == (
        pytest.approx(198),
        Status.CONFIRMED,
        "",
    )


def test_a_doubtful_reading_gives_its_points_reasons():
    doubtful = skull(n=Status.DOUBTFUL, b=Status.DOUBTFUL)
    found = readings(replace(doubtful, reasons={"n": "cut", "b": "cut", "g": "since confirmed"}))
    assert (found["FRC"].reason, found["GOL"].reason) == ("n, b: cut", "")


def test_uncertainties_hold_nine_errors_in_ten():
    rng, angle = np.random.default_rng(0), user_measurement(Kind.ANGLE, ["op", "g", "b"])
    exact = replace(skull(), uncertainties_mm=np.full(len(POINTS), 1.0))
    stated = readings(exact, [angle])
    kinds = [stated[code] for code in ("GOL", "NLH", "OBH", "MDH_drop", "op-g-b")]
    errors = []
    for noise in rng.normal(0, 1 / 2.5, (400, len(POINTS), 3)):  # 1 mm holds nine in ten of these
        noisy = replace(exact, positions=exact.positions + noise)
        again = measure(noisy, [each.measurement for each in kinds])
        errors.append([a.value - b.value for a, b in zip(again, kinds, strict=True)])
    found = np.quantile(np.abs(errors), 0.9, axis=0)
    assert found == pytest.approx([each.uncertainty for each in kinds], rel=0.12)


def test_points_that_people_placed_have_the_observers_uncertainty():
    found = readings(skull(), [user_measurement(Kind.DISTANCE, ["g", "n"])])
    assert found["GOL"].uncertainty == pytest.approx(1.645 * 0.82)
    assert np.isnan(found["g-n"].uncertainty)


@given(st.integers(0, 10**6), st.sampled_from([1, -1]))
def test_contacts_follow_the_set_and_go_stale_when_one_point_moves(seed, handedness):
    points = ("g", "n", "po_L", "b")
    breadth = Measurement("W", points, instrument=Instrument.RAMUS_BREADTH)
    contacts = Contacts(((0, 0, 0), (0, 30, 0)), tuple(POINTS[code] for code in points))
    taken = replace(skull(), positions=handedness * skull().positions, contacts={"W": contacts})
    moved = posed(taken, seed).in_unit(Unit.M)
    assert measure(moved, [breadth])[0].value == pytest.approx(30)
    assert measure(replace(moved, scale=2000), [breadth])[0].value == pytest.approx(60)
    taken.positions[taken.codes.index("b"), 2] += 1
    assert "moved" in measure(taken, [breadth])[0].reason


def test_a_collection_measures_as_its_specimens_do_alone():
    protocol, random = shipped_protocol("skull"), np.random.default_rng(0)
    specimens = []
    for number in range(12):
        codes = (
            tuple(random.permutation(protocol.codes)[5:].tolist())
            if number % 4 == 0
            else protocol.codes
        )
        statuses = tuple(
            list(Status)[each] for each in random.integers(len(Status), size=len(codes))
        )
        positions, radii = random.normal(0, 50, (len(codes), 3)), random.random(len(codes))
        landmarks = LandmarkSet("a", codes, positions, statuses, radii, unit_guessed=number == 5)
        specimens.append((landmarks, protocol.measurements, 1 + number / 10))

    def told(readings):
        return [
            (r.text, r.status, r.reason, f"{r.uncertainty:.6f}", r.lines.round(6).tolist())
            for r in readings
        ]

    together = measure_all(specimens)
    assert list(map(told, together)) == [told(measure(*each)) for each in specimens]
    assert sum(bool(each.text) for readings in together for each in readings) > 100
