"""Daylight, relief and the decimated stand-in."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facemark.anatomy.surface import Surface
from facemark.geometry.decimation import compacted, decimated
from facemark.geometry.rays import RayCaster
from facemark.geometry.shading import daylight, relief, spread_directions, vertex_normals
from tests.shapes import ball


def vault(scale=1.0, flipped=False, detail=4):
    """A closed wall 6 mm thick, whose outer table has the first half of the vertices."""
    outer, inner = ball(70 * scale, detail), ball(64 * scale, detail)
    triangles = np.vstack([outer.triangles, inner.triangles[:, ::-1] + len(outer.vertices)])
    vertices = np.vstack([outer.vertices, inner.vertices]) + 1000 * scale
    return Surface(vertices, triangles[:, ::-1] if flipped else triangles)


@pytest.mark.parametrize(("scale", "flipped"), [(1, False), (0.001, True)])
def test_the_inner_table_is_dark_and_the_outer_lit_in_any_unit_and_winding(scale, flipped):
    surface = vault(scale, flipped)
    normals = vertex_normals(surface)
    outer, inner = np.split(daylight(surface, normals, np.full(3, 1000 * scale), 240 * scale), 2)
    assert outer.min() > 0.9
    assert inner.max() < 0.3
    outer, inner = np.split(relief(surface, normals) * scale, 2)
    assert (outer, inner) == (pytest.approx(1 / 70, rel=0.1), pytest.approx(-1 / 64, rel=0.1))


def test_the_floor_of_a_bowl_gets_half_the_daylight():
    whole = ball(50, detail=5)
    bowl = whole.part(whole.vertices[whole.triangles[:, 0], 2] < 0)
    shell = np.vstack([bowl.triangles[:, ::-1], bowl.triangles + len(bowl.vertices)])
    surface = Surface(np.vstack([bowl.vertices, 1.2 * bowl.vertices]), shell)
    light = daylight(surface, vertex_normals(surface), np.zeros(3), 180)
    assert light[: len(bowl.vertices)][bowl.vertices[:, 2] < -30].mean() == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize("scale", [1, 0.001])
def test_a_decimated_vault_has_no_hole_and_no_shard(scale, monkeypatch):
    monkeypatch.setattr("facemark.geometry.decimation._BLOCK", 10_000)
    surface = vault(scale, detail=5)
    coarse = decimated(surface, 2000)
    assert len(coarse.triangles) == pytest.approx(2000, rel=0.05)
    edges = np.sort(coarse.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    assert set(np.unique(edges, axis=0, return_counts=True)[1]) == {2}
    rays = RayCaster.of(coarse).distances(np.full(3, 1000 * scale), spread_directions(500))
    assert rays / scale == pytest.approx(64, abs=0.7)


@settings(max_examples=20, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 30)] * 3), min_size=1))
def test_compacted_triangles_are_the_same_triangles(triangles):
    rows, local = compacted(np.array(triangles), 31)
    assert np.array_equal(rows[local], triangles)
    assert len(set(rows)) == len(rows)
