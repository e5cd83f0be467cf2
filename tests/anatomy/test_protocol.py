import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import FRANKFORT, Kind, ReferencePlane, decode_protocol
from facemark.anatomy.rule import Search
from facemark.errors import FacemarkError
from facemark.formats.protocols import read_protocol, shipped_protocol, write_protocol
from facemark.geometry.orientation import orientation
from facemark.placing.library import describe_model


def format_1(codes, **fields):
    landmarks = [{"code": code, "on_surface": True, "tissue_depth_mm": None} for code in codes]
    return {"format_version": 1, "name": "lab", "layer": "bone", "landmarks": landmarks, **fields}


def test_format_1_keeps_its_measurements_rules_and_frankfort_plane():
    stored = format_1(
        ["g", "op", "n"],
        measurements=[{"code": "A", "points": ["g", "op", "n"], "kind": "angle", "sd_mm": 2}],
        rules=[{"code": "op", "search": "farthest", "direction": [0, 1, 0], "points": ["g"]}],
    )
    protocol = decode_protocol(json.dumps(stored))
    assert protocol == decode_protocol(stored) == decode_protocol(msgspec.json.encode(protocol))
    assert (protocol.format_version, protocol.plane) == (2, FRANKFORT)
    assert (protocol.measurements[0].kind, protocol.measurements[0].sd_mm) == (Kind.ANGLE, 2)
    assert (protocol.rules[0].search, protocol.rules[0].points) == (Search.FARTHEST, ("g",))


@pytest.mark.parametrize(
    ("codes", "span"),
    [
        (["n", "ec_L", "ec_R"], ("ec_L", "ec_R")),
        (["ex_R", "ex_L"], ("ex_L", "ex_R")),
        (map(str, range(1, 69)), ("37", "46")),
        (map(str, range(1, 52)), None),  # numbers are eye corners only in the 68-point protocol
    ],
)
def test_format_1_keeps_the_span_that_its_codes_implied(codes, span):
    assert decode_protocol(format_1(codes)).span == span


@pytest.mark.parametrize("name", ["skull", "face", "face68"])
def test_a_shipped_protocol_survives_a_file(name, tmp_path):
    write_protocol(shipped_protocol(name), tmp_path / "p.protocol.json")
    assert read_protocol(tmp_path / "p.protocol.json") == shipped_protocol(name)


@pytest.mark.parametrize(
    "damage",
    [{"name": 3}, {"landmarks": [{"code": "n", "name": 1}]}, {"plane": {}}, {"span": ["n"]}],
)
def test_a_malformed_file_is_refused(damage, tmp_path):
    (path := tmp_path / "p.protocol.json").write_text(json.dumps(format_1(["n"]) | damage))
    with pytest.raises(FacemarkError, match="damaged"):
        read_protocol(path)


def test_a_later_format_is_refused_whatever_it_holds():
    with pytest.raises(FacemarkError, match="newer"):
        decode_protocol({"format_version": 3, "name": "lab", "landmarks": {}})


def test_the_plane_needs_its_points_on_the_specimen_and_not_in_the_protocol():
    skull = shipped_protocol("skull")
    plane = ReferencePlane("Camper", "t_L", "t_R", ("absent", "sn"))
    protocol = replace(skull.with_landmarks(skull.landmarks[:3]), plane=plane)
    protocol.check()
    positions = np.array([[0, 60.0, 0], [0, -60, 0], [90, 0, 0]])
    stored = LandmarkSet("A", ("t_L", "t_R", "sn"), positions, (Status.MANUAL,) * 3, np.zeros(3))
    level = orientation(stored, protocol.plane)(positions)
    np.testing.assert_allclose(level, [[60, 0, 0], [-60, 0, 0], [0, -90, 0]], atol=1e-9)


@pytest.mark.parametrize("name", ["skull", "face", "face68"])
def test_a_shipped_model_holds_the_shipped_protocol(name):
    assert describe_model(name).protocol == shipped_protocol(name)
