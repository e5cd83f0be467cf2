"""Howells worked his angles out from lengths. Ours come from points, and must agree with his."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import facemark
from facemark.anatomy.protocol import Kind, Measurement
from facemark.formats.protocols import EXTENDED_MARKS, EXTENDED_SKULL
from facemark.geometry import craniometry
from facemark.geometry.measurements import measure

[EXAMPLE] = facemark.read_landmarks(EXTENDED_MARKS)
OURS = {"NPH": "UFHT", "ZMB": "ZMB_ant"}


def angles_of(length):
    def opposite(far, first, second):
        c, a, b = length(far), length(first), length(second)
        return np.degrees(np.arccos(np.clip((a**2 + b**2 - c**2) / (2 * a * b), -1, 1)))

    def atop(chord, subtense, fraction=None):
        run = length(fraction) if fraction else length(chord) / 2
        return np.degrees(np.arctan2([run, length(chord) - run], length(subtense)).sum(0))

    return {
        "NAA": opposite("BPL", "BNL", "NPH"),
        "PRA": opposite("BNL", "BPL", "NPH"),
        "BAA": opposite("NPH", "BNL", "BPL"),
        "NBA": opposite("BBH", "BNL", "FRC"),
        "BBA": opposite("FRC", "BNL", "BBH"),
        "BRA": opposite("BNL", "BBH", "FRC"),
        "SSA": atop("ZMB", "SSS"),
        "NFA": atop("FMB", "NAS"),
        "DKA": 2 * np.degrees(np.arccos(length("DKS") / length("OBB"))),
        "NDA": atop("DKB", "NDS"),
        "SIA": atop("WNB", "SIS"),
        "FRA": atop("FRC", "FRS", "FRF"),
        "PAA": atop("PAC", "PAS", "PAF"),
        "OCA": atop("OCC", "OCS", "OCF"),
        "RFA": opposite("FRC", "NAR", "BRR"),
        "RPA": opposite("PAC", "BRR", "LAR"),
        "ROA": opposite("OCC", "LAR", "OSR"),
        "BSA": 360 - opposite("OSR", "FOL", "BAR") - opposite("PRR", "BPL", "BAR"),
        "SBA": opposite("NAR", "FRC", "BRR") + opposite("LAR", "PAC", "BRR"),
        "SLA": opposite("BRR", "PAC", "LAR") + opposite("OSR", "OCC", "LAR"),
        "TBA": atop("AUB", "BAR"),
    }


def test_those_are_the_formulas_of_howells_table(shared_data):
    with (shared_data / "tables" / "howells-crania.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if float(row["BAR"])]

    def column(code):
        return np.array([float(row[code]) for row in rows])

    for code, angles in angles_of(column).items():
        assert np.quantile(abs(angles - column(code)), 0.99) < 0.51, code  # he rounded
    ours = facemark.measure(EXAMPLE, EXTENDED_SKULL).readings
    assert {OURS.get(code, code) for code in list(rows[0])[4:]} - set(ours) == {"SOS"}


@pytest.mark.parametrize("rise_of_basion", [0, -12])  # lowered, the basal angle passes 180
def test_the_angles_follow_from_the_lengths(rise_of_basion):
    positions = EXAMPLE.positions.copy()
    positions[EXAMPLE.codes.index("ba"), 2] += rise_of_basion
    readings = facemark.measure(replace(EXAMPLE, positions=positions), EXTENDED_SKULL)
    expected = angles_of(lambda code: readings[OURS.get(code, code)].value)
    assert {code: readings[code].value for code in expected} == pytest.approx(expected, abs=0.6)
    assert (readings["BSA"].value > 180) == (rise_of_basion < 0)


@pytest.mark.parametrize("kind", craniometry.CONSTRUCTIONS)
def test_the_uncertainty_holds_nine_errors_in_ten(kind):
    codes = ("ec_L", "n", "b", "ms_R", "o")[: kind.point_count]
    measurement, points = Measurement("x", codes, kind), EXAMPLE.select(codes)
    [reading] = measure(replace(points, uncertainties_mm=np.full(len(codes), 2.5)), [measurement])
    noise = np.random.default_rng(0).normal(size=(4000, len(codes), 3))
    errors = abs(craniometry.construct(kind, points.positions + noise)[0] - reading.value)
    # Where two chords part, their shared end counts for less than is allowed for.
    most = 0.95 if kind is Kind.MEAN_DISTANCE else 0.92
    assert 0.88 < np.mean(errors < reading.uncertainty) < most
    assert reading.is_angle == kind.name.endswith("ANGLE")
