"""Surfaces that the refiner might take for bone, so that it learns to refuse them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyvista

from facemark.anatomy.surface import Surface
from facemark.geometry.sampling import Sampler
from facemark.placing.locating import locate
from facemark.placing.model import Model
from facemark.placing.sampled_scan import SampledScan
from facemark.training.view_pool import LabelledView
from recipes.face.heads import EYES, SKIN, HeadModel

HEADS, LUMPS = 40, 24
LUMP_RADII_MM = (20, 80)
LUMP_WAVES = 40
# A scalp or a ball is as smooth as the vault. Calling these absent there would lose them on bone.
VAULT = ("b", "l", "v", "op", "eu_L", "eu_R")


def lookalikes(data: Path, model: Model) -> list[LabelledView]:
    """Each in the pose that `model` gives it, with no landmark where the model would put one."""
    rng, views = np.random.default_rng(0), []
    presence = np.where(np.isin(model.protocol.codes, VAULT), np.nan, 0)
    for surface in (*_heads(data, rng), *_lumps(rng)):
        pyramid = SampledScan(Sampler(surface), model.shape.size_mm).pyramid
        if estimate := locate(pyramid, model):
            expected = estimate.fusion.positions
            views.append(LabelledView(estimate.view, expected * np.nan, expected, presence))
    return views


def _heads(data: Path, rng: np.random.Generator) -> Iterator[Surface]:
    """Skin, from a part of the face to the whole head."""
    heads = HeadModel(data)
    triangles = heads.triangles(*SKIN, *EYES)
    for _ in range(HEADS):
        vertices = heads.identity(rng) + heads.expression(rng)
        centre = vertices[rng.choice(heads.multi_pie[27:])]
        near = np.linalg.norm(vertices - centre, axis=1) < rng.uniform(60, 170)
        yield Surface(vertices, triangles).part(near[triangles].all(1))


def _lumps(rng: np.random.Generator) -> Iterator[Surface]:
    ball = pyvista.Icosphere(nsub=6)
    for _ in range(LUMPS):
        waves = rng.standard_normal((3, LUMP_WAVES)) * np.geomspace(1, 10, LUMP_WAVES)
        phases = rng.uniform(0, 2 * np.pi, LUMP_WAVES)
        heights = np.sin(ball.points @ waves + phases) @ np.geomspace(0.15, 0.015, LUMP_WAVES)
        radii = rng.uniform(*LUMP_RADII_MM) * np.exp(rng.uniform(0.3, 1) * heights)
        yield Surface(np.asarray(ball.points) * radii[:, None], ball.regular_faces)
