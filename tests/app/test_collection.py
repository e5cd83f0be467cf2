import csv

import numpy as np
import pytest

from facemark.anatomy.space import Unit
from facemark.app import collection
from facemark.app.observers import compare, write_comparison
from facemark.app.shape_surfaces import CaseScan, overlay
from facemark.formats.scans.table import write_surface
from tests.shapes import ball
from tests.study.studies import POSITIONS, PROTOCOL, place_all, predict

FIELDS = [{"age": "9", "site": "North trench"}, {"age": "40,5", "Sex": "f"}, {"age": "adult"}, {}]


@pytest.fixture
def cases(study, tmp_path):
    """Each is a tenth larger than the one before."""
    for row, fields in enumerate(FIELDS):
        case = study.add(tmp_path / f"{row}.ply", (PROTOCOL, "toy"))
        predict(case, POSITIONS * (1 + row / 10), unit=Unit.MM)
        case.set_fields(fields)
    return study.cases


def numbers(rows):
    return [int(row.case.name[-1]) for row in rows]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("", [1, 2, 3, 4]),
        ("TRENCH", [1]),
        ("sex = F", [2]),
        ("age>10", [2]),
        ("age!=adult frc>=130", [2, 4]),
        ('site="north trench"', [1]),
        ("age=", [4]),
        ("nothing<3", []),
    ],
)
def test_the_filter(query, wanted, study, cases):
    assert numbers(collection.filtered(collection.current_rows(study), query)) == wanted


def test_sorting_goes_by_numbers_and_rows_follow_edits(study, cases):
    rows = collection.current_rows(study)
    assert numbers(collection.ordered(rows, "age", descending=True)) == [3, 2, 1, 4]
    assert numbers(collection.ordered(rows, "FRC", descending=False)) == [1, 2, 3, 4]
    cases[0].sheet().place("b", np.array([0, 0, 900.0]))
    again = collection.current_rows(study, rows)
    assert numbers(collection.ordered(again, "FRC", descending=False)) == [2, 3, 4, 1]
    assert again[1:] == rows[1:]


def test_an_overlay_is_in_millimetres_whatever_each_scans_unit(study, tmp_path):
    scans = []
    for radius, size, unit in ((50, 1, Unit.MM), (5.3, 0.106, Unit.CM)):
        write_surface(ball(radius, detail=4), tmp_path / f"{unit}.ply")
        case = study.add(tmp_path / f"{unit}.ply", (PROTOCOL, "toy"))
        predict(case, (POSITIONS - POSITIONS.mean(0)) * size, unit=unit)
        scans.append(CaseScan.of(case))
    assert overlay(*scans, same_size=False).gaps == pytest.approx(3, abs=0.1)
    assert overlay(*scans[::-1], same_size=True).gaps == pytest.approx(0, abs=0.1)


def test_an_observer_who_always_measures_more_lowers_the_icc(study, cases, tmp_path):
    for case in cases:
        case.sheet().confirm_all()
        place_all(case.sheet("Ben"), 1.1 * case.landmarks().positions)
    write_comparison(compare(study, "Ben"), tmp_path / "out.csv")
    chord, point, *_ = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert float(chord["relative_tem_percent"]) == pytest.approx(6.77, abs=0.01)
    assert 0.6 < float(chord["icc"]) < 0.8
    assert point["icc"] == ""
