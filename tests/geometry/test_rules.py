from dataclasses import astuple

import numpy as np
import pytest

from facemark.anatomy.rule import Rule, Search
from facemark.anatomy.surface import Surface
from facemark.geometry.rules import apply_rule, apply_rules
from facemark.geometry.sampling import Cloud, Sampler, unit
from tests.shapes import ball

SPHERE = ball(1, 5)
EGG = Sampler(Surface(SPHERE.vertices * [40, 60, 45], SPHERE.triangles))
SURFACE = Cloud(EGG.sample(1).points + EGG.origin, EGG.sample(1).normals)
WIDEST = Rule("eu", Search.EXTREME, (1, 0, 0), reach_mm=30)
OFF = {"eu": np.array([37.0, 15, 10])}


def test_an_extreme_is_found_from_far_off():
    np.testing.assert_allclose(apply_rule(WIDEST, OFF, SURFACE).point, [40, 0, 0], atol=0.7)


def test_the_edge_of_a_hole_is_no_extreme():
    holed = SURFACE[np.linalg.norm(SURFACE.points - [40, 0, 0], axis=1) > 12]
    assert apply_rule(WIDEST, OFF, holed) is None


@pytest.mark.parametrize("g", [[0, -60, 0], [np.nan] * 3])
def test_the_farthest_point_needs_its_other_end(g):
    rule = Rule("op", Search.FARTHEST, (0, 1, 0), ("g",), reach_mm=30, midline=True)
    ruling = apply_rule(rule, {"g": np.array(g), "op": np.array([0.0, 56, 15])}, SURFACE)
    if np.isnan(g[0]):
        assert ruling is None
    else:
        np.testing.assert_allclose(ruling.point, [0, 60, 0], atol=1)


def test_halfway_lies_on_the_profile():
    rule = Rule("mid", Search.HALFWAY, (0, 0, 1), ("a", "b"))
    marks = {"a": np.array([0, -20, 42.4]), "b": np.array([0, 20, 42.4])}
    np.testing.assert_allclose(apply_rule(rule, marks, SURFACE).point, [0, 0, 45], atol=0.1)


def test_the_lowest_point_of_a_rim():
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 3000))
    ring = np.column_stack([np.cos(around), 0 * around, np.sin(around)])
    normals = np.cos(across)[:, None] * ring + np.sin(across)[:, None] * [0, 1, 0]
    rule = Rule("or", Search.LOWEST_ON_RIM, (0, -0.6, 0.8), reach_mm=9)
    found = apply_rule(
        rule, {"or": np.array([3.0, -1, -17])}, Cloud(20 * ring + 3 * normals, normals)
    )
    np.testing.assert_allclose(
        found.point, [0, 0, -20] + 3 * unit(np.array(rule.direction)), atol=0.8
    )


def test_an_extreme_keeps_to_its_own_bone():
    beside = Cloud(SURFACE.points / 4 + [53, 5, 5], SURFACE.normals)  # 3 mm away
    both = Cloud(*(np.vstack(pair) for pair in zip(*map(astuple, (SURFACE, beside)), strict=True)))
    np.testing.assert_allclose(apply_rule(WIDEST, OFF, both).point, [40, 0, 0], atol=0.7)


PAIR = [
    Rule("eu_L", Search.BREADTH, (1, 0, 0), ("eu_R",), reach_mm=35),
    Rule("eu_R", Search.BREADTH, (-1, 0, 0), ("eu_L",), reach_mm=35),
]
ENDS = {"eu_L": np.array([37.0, 15, 10]), "eu_R": np.array([-38.0, -15, 5])}


@pytest.mark.parametrize("shear", [0, 0.2, -0.3])
def test_a_breadth_is_square_to_the_midplane_on_a_skewed_vault(shear):
    skewed = Cloud(SURFACE.points @ [[1, shear, 0], [0, 1, 0], [0, 0, 1]], SURFACE.normals)
    ends = apply_rules(PAIR, ENDS, lambda centre, radius: skewed)
    breadth = 2 / np.hypot(1 / 40, shear / 60)  # the oblique chord is up to 5 mm longer
    np.testing.assert_allclose(ends["eu_L"].point - ends["eu_R"].point, [breadth, 0, 0], atol=0.3)


def test_a_breadth_needs_both_sides():
    holed = SURFACE[np.linalg.norm(SURFACE.points - [40, 0, 0], axis=1) > 12]
    assert apply_rules(PAIR, ENDS, lambda centre, radius: holed) == dict.fromkeys(ENDS)


def test_on_half_a_skull_the_one_end_is_that_sides_extreme():
    half = ENDS | {"eu_R": np.full(3, np.nan)}
    ends = apply_rules(PAIR, half, lambda centre, radius: SURFACE)
    assert list(ends) == ["eu_L"]
    np.testing.assert_allclose(ends["eu_L"].point, [40, 0, 0], atol=0.7)
