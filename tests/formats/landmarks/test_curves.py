import json
from dataclasses import replace

import numpy as np
import pytest

from facemark.anatomy.curves import CurveDefinition, Form
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import partner
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.space import Frame, Unit
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import possible_outputs, read_landmarks, write_landmarks
from facemark.formats.protocols import read_protocol, write_protocol

CURVES = (
    CurveDefinition("profile", 3, start="n", end="b"),
    CurveDefinition("vault", 3, Form.PATCH),
    CurveDefinition("orbit_L", 3, Form.CLOSED, start="n"),
    CurveDefinition("free", 3),
    CurveDefinition("ring", 3, Form.CLOSED),
)
PROTOCOL = Protocol("own", (Landmark("n"), Landmark("b")), curves=CURVES)


def specimen(name="A"):
    codes = PROTOCOL.point_codes
    positions = np.random.default_rng(0).normal(size=(len(codes), 3)).round(3)
    positions[3] = np.nan
    statuses = tuple(Status.MISSING if row == 3 else Status.MANUAL for row in range(len(codes)))
    radii, curves = np.full(len(codes), np.nan), PROTOCOL.curve_points
    return LandmarkSet(name, codes, positions, statuses, radii, Frame.LPS, Unit.MM, curves=curves)


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".mrk.json", ".tps", ".nts", ".wide.csv"])
def test_curves_and_patches_come_back_whole(tmp_path, ending):
    write_landmarks([specimen()], tmp_path / f"out{ending}")
    [again] = read_landmarks(tmp_path / f"out{ending}")
    assert (again.codes, again.curves) == (PROTOCOL.point_codes, PROTOCOL.curve_points)
    np.testing.assert_allclose(again.positions, specimen().positions)
    assert set(tmp_path.iterdir()) <= set(possible_outputs(["A"], tmp_path / f"out{ending}"))


def test_tps_has_curve_sections_and_geomorphs_tables(tmp_path):
    write_landmarks([specimen(), specimen("B")], tmp_path / "out.tps")
    lines = (tmp_path / "out.tps").read_text().splitlines()
    assert [lines[row] for row in (0, 3, 4)] == ["LM3=2", "CURVES=5", "POINTS=3"]
    anchored, round_an_anchor = ["1,3,4", "3,4,5", "4,5,2"], ["1,9,10", "9,10,11", "10,11,1"]
    assert (tmp_path / "out.tps.sliders.csv").read_text().split() == [
        *("before,slide,after", *anchored, *round_an_anchor),
        *("12,13,14", "17,15,16", "15,16,17", "16,17,15"),
    ]
    assert (tmp_path / "out.tps.surfaces.csv").read_text().split() == ["slide", "6", "7", "8"]
    write_landmarks([specimen().without_curves()], tmp_path / "out.tps")
    assert [each.name for each in tmp_path.iterdir()] == ["out.tps"]  # no table of the old points


def test_other_programs_curves_are_curves(tmp_path):
    (tmp_path / "a.tps").write_text("LM3=1\n0 0 0\nCURVES=1\nPOINTS=2\n1 0 0\n2 0 0\nSCALE=2\n")
    [tps] = read_landmarks(tmp_path / "a.tps")
    assert tps.observed(tps.curves["curve 1"].codes)[:, 0].tolist() == [2, 4]

    controls = [{"label": f"CC-{n}", "position": [n, n * n, 0]} for n in (1, 2, 3)]
    rim = {"type": "ClosedCurve", "name": "rim", "controlPoints": controls}
    (tmp_path / "b.mrk.json").write_text(json.dumps({"markups": [rim]}))
    [alone] = read_landmarks(tmp_path / "b.mrk.json")
    assert (alone.specimen, alone.curves["rim"].form) == ("b", Form.CLOSED)
    write_landmarks([alone], tmp_path / "c.mrk.json")
    [markup] = json.loads((tmp_path / "c.mrk.json").read_text())["markups"]
    assert (markup["type"], markup["name"]) == ("ClosedCurve", "rim")


def test_a_protocol_holds_curves_while_it_has_their_anchors(tmp_path):
    write_protocol(PROTOCOL, tmp_path / "own.protocol.json")
    assert read_protocol(tmp_path / "own.protocol.json") == PROTOCOL
    assert partner(CURVES[2].points.codes[0]) == "orbit.1_R"
    assert PROTOCOL.with_landmarks(PROTOCOL.landmarks[:1]).curves == CURVES[1:]
    for wrong in ({"count": 2}, {"count": 10**9}, {"end": "l"}, {"code": "n"}, {"form": "patch"}):
        with pytest.raises(FacemarkError):
            replace(PROTOCOL, curves=(replace(CURVES[0], **wrong),)).check()
