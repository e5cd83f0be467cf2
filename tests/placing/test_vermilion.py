from dataclasses import replace

import numpy as np
import pytest

from facemark.anatomy.landmarks import Status
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Texture
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from recipes.face.heads import HeadModel
from recipes.face.shell import Shell

PALE, DARK = ((224, 172, 140), (190, 105, 100)), ((110, 72, 52), (105, 55, 55))
HALF_WIDTH = 128  # mm, of a picture of the face from the front


@pytest.fixture(scope="module")
def model():
    return load_model("face")


@pytest.fixture(scope="module")
def skin(shared_data):
    heads = HeadModel(shared_data)
    return Shell(heads).of(heads.neutral, eyes=0, mouth=-0.3, shoulders=False)


@pytest.fixture(scope="module")
def by_shape(skin, model):
    return place(Scan("head", skin), model).landmarks


def photographed(skin, paint):
    """`paint` gives the colours (H, W, 3) at heights y (H, W)."""
    y = np.tile(np.linspace(HALF_WIDTH, -HALF_WIDTH, 1024)[:, None], 256)
    uv = (skin.vertices[skin.triangles, :2] + HALF_WIDTH) / (2 * HALF_WIDTH)
    texture = Texture(paint(y).astype(np.uint8), np.arange(len(uv)), uv.astype(np.float32))
    return replace(skin, textures=(texture,))


def lips(top, bottom, colours=PALE):
    return lambda y: np.array(colours)[((bottom < y) & (y < top)).astype(int)]


@pytest.mark.parametrize(("colours", "scale"), [(PALE, 1), (DARK, 0.001)])
def test_the_lip_line_follows_the_colour(skin, model, by_shape, colours, scale):
    top, bottom = by_shape.observed(("ls", "li"))[:, 1] + (-2, 1.5)
    surface = photographed(skin, lips(top, bottom, colours))
    turned = replace(surface, vertices=scale * np.roll(surface.vertices, 1, 1))
    found = place(Scan("head", turned), model).landmarks
    heights = found.observed(("ls", "cph_L", "cph_R", "li"))[:, 2] / scale
    assert heights == pytest.approx([top, top, top, bottom], abs=0.5)


def test_vertex_colours_serve_too(skin, model, by_shape):
    top, bottom = by_shape.observed(("ls", "li"))[:, 1] + (-2.5, 0)
    colours = lips(top, bottom)(skin.vertices[:, 1]).astype(np.uint8)
    found = place(Scan("head", replace(skin, colours=colours)), model).landmarks
    assert found.observed(("ls",))[0, 1] == pytest.approx(top, abs=1)


def test_a_colour_far_from_the_shape_is_doubtful(skin, model, by_shape):
    top, bottom = by_shape.observed(("ls", "li"))[:, 1] + (4.2, 0)
    found = place(Scan("head", photographed(skin, lips(top, bottom))), model).landmarks
    statuses = dict(zip(found.codes, found.statuses, strict=True))
    assert (statuses["ls"], statuses["li"]) == (Status.DOUBTFUL, Status.PREDICTED)


@pytest.mark.parametrize(
    "paint",
    [
        lambda y: np.multiply.outer(0.6 + 0.4 * np.sign(np.sin(y)), PALE[0]),
        lambda y: np.random.default_rng(0).normal(PALE[0], 8, (*y.shape, 3)),
        lips(-27, -41, (PALE[0], (170, 150, 135))),
        lips(-27, -41, ((0, 255, 0), (0, 255, 120))),
        lips(-27, -41, ((255, 255, 0), (255, 120, 0))),
    ],
    ids=["shadows", "noise", "bloodless lips", "a map in green", "a map in yellow"],
)
def test_colour_that_shows_no_red_lip_changes_nothing(skin, model, by_shape, paint):
    found = place(Scan("head", photographed(skin, paint)), model).landmarks
    np.testing.assert_array_equal(found.positions, by_shape.positions)
