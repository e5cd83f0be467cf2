import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Unit
from facemark.app.exports import Coordinates, exported, readings
from facemark.app.observers import compare, write_comparison
from facemark.errors import FacemarkError
from facemark.geometry.mirror_estimate import mirrored
from facemark.study.source import ScanFacts
from tests.shapes import random_motion
from tests.study.studies import CODES, POSITIONS, PROTOCOL, place_all, predict

FRC = np.hypot(80, 90)


def test_a_scaled_scan_exports_in_each_frame(study, case):
    posed = random_motion(np.random.default_rng(0))(POSITIONS) / 7
    place_all(case.sheet(), posed)
    with pytest.raises(FacemarkError, match="no unit"):
        readings(case)
    case.first_part.learn(ScanFacts("1", unit=Unit.CM))
    case.first_part.set_scale(7)
    own, in_mm, frankfort = (exported(case, each) for each in Coordinates)
    assert (own.unit, in_mm.unit, frankfort.unit) == (None, Unit.MM, Unit.MM)
    assert np.array_equal(own.positions, posed)
    assert in_mm.positions == pytest.approx(7 * posed)
    assert frankfort.positions == pytest.approx(POSITIONS, abs=1e-9)
    assert readings(case)[0].value == pytest.approx(FRC)


def test_technical_error_over_two_cases(study, tmp_path):
    along = (POSITIONS[1] - POSITIONS[0]) / FRC
    for number, error in enumerate((3, -4)):
        case = study.add(tmp_path / f"{number}.ply", (PROTOCOL, "toy"), ScanFacts(unit=Unit.MM))
        predict(case)
        case.sheet().confirm("n")
        case.sheet().confirm("b")
        place_all(case.sheet("second"))
        case.sheet("second").place("b", POSITIONS[1] + error * along)
    rows = {row.code: row for row in compare(study, "second")}
    assert list(rows) == ["FRC", "n", "b"]  # nobody reviewed the others
    assert rows["FRC"].differences == pytest.approx({"case-001": 3, "case-002": -4})
    assert [row.tem for row in rows.values()] == pytest.approx([2.5, 0, 2.5])
    assert rows["FRC"].relative_tem == pytest.approx(250 / (FRC - 0.25))
    write_comparison(list(rows.values()), tmp_path / "tem.csv")
    first = next(csv.DictReader((tmp_path / "tem.csv").read_text().splitlines()))
    assert (first["tem"], first["case-002"]) == ("2.5", "-4")
    assert exported(case, Coordinates.SCAN, "second").specimen == "case-002 by second"


@given(st.integers(0, 10**6), st.sampled_from(CODES[2:]))
def test_mirroring_restores_a_symmetric_skull(seed, code):
    posed = random_motion(np.random.default_rng(seed))(POSITIONS)
    whole = LandmarkSet("a", CODES, posed, (Status.MANUAL,) * 6, np.zeros(6))
    lacking = whole.select([each for each in CODES if each != code])
    assert mirrored(lacking, code) == pytest.approx(posed[CODES.index(code)])


def test_mirroring_needs_a_partner_and_a_plane():
    whole = LandmarkSet("a", CODES, POSITIONS, (Status.MANUAL,) * 6, np.zeros(6))
    with pytest.raises(FacemarkError, match="no placed partner"):
        mirrored(replace(whole, statuses=(Status.ESTIMATED,) * 6), "or_R")
    with pytest.raises(FacemarkError, match="midplane"):
        mirrored(whole.select(["n", "b", "or_L"]), "or_R")
