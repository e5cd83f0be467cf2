"""Loose pieces of the example skull, and things that only look like one."""

import numpy as np
import pytest

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import FRANKFORT
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan
from facemark.geometry.orientation import orientation
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from facemark_resources import EXAMPLE
from tests.shapes import ball, random_motion


@pytest.fixture(scope="module")
def model():
    return load_model("skull")


@pytest.fixture(scope="module")
def skull(model):
    """Its surface and its landmarks by code, in the Frankfort frame."""
    scan = read_scan(EXAMPLE)
    marks = place(scan, model).landmarks
    upright = orientation(marks, FRANKFORT)
    surface = Surface(upright(scan.surface.vertices), scan.surface.triangles)
    return surface, dict(zip(marks.codes, upright(marks.positions), strict=True))


def placed(surface, kept, model):
    """The kept vertices' part, placed in a random pose: its landmarks, and their positions."""
    motion, part = (
        random_motion(np.random.default_rng(0)),
        surface.part(kept[surface.triangles].all(1)),
    )
    scan = Scan("piece", Surface(motion(part.vertices), part.triangles))
    result = place(scan, model, unit=Unit.MM).landmarks
    return result, dict(zip(result.codes, motion.inverse()(result.positions), strict=True))


@pytest.mark.parametrize(
    ("middle", "radius", "codes"),
    [
        ("ss", 33, "a ss pr al_L al_R nas_L nas_R"),
        ("ac_L", 30, "al_L nas_L sC_L zo_L"),
        ("po_R", 42, "po_R ra_R ms_R"),
        ("o", 45, "ba o fml_L fml_R"),
        ("mio_R", 40, "d_R ec_R or_R mso_R"),  # hollow, so that it seems to be inside out
    ],
)
def test_a_small_piece_has_the_points_of_the_whole(skull, model, middle, radius, codes):
    surface, marks = skull
    kept = np.linalg.norm(surface.vertices - marks[middle], axis=1) < radius
    _, found = placed(surface, kept, model)
    assert np.mean([np.linalg.norm(found[code] - marks[code]) for code in codes.split()]) < 1.5
    for code, point in marks.items():
        assert np.linalg.norm(point - marks[middle]) < radius + 8 or np.isnan(found[code]).all()


def test_a_skullcap_is_placed_and_doubted(skull, model):
    surface, marks = skull
    _, y, z = surface.vertices.T
    saw = np.interp(y, [marks["g"][1], marks["op"][1]], [marks["g"][2] + 15, marks["op"][2] - 10])
    result, found = placed(surface, z > saw, model)
    assert Status.PREDICTED not in result.statuses
    for code in ("b", "l"):
        radius = result.uncertainties_mm[result.codes.index(code)]
        assert np.linalg.norm(found[code] - marks[code]) < radius


@pytest.mark.parametrize("radii", [(75, 75, 75), (70, 90, 65)])
def test_a_bowl_of_a_skullcaps_size_is_refused(model, radii):
    sphere = ball(detail=5)
    with pytest.raises(FacemarkError, match="is not what the skull model knows"):
        placed(Surface(sphere.vertices * radii, sphere.triangles), sphere.vertices[:, 2] > 0, model)
