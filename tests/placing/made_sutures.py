"""A cap of bone that faces +z, with lines on it as a groove, a colour or a fall in density."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface, Texture
from facemark.anatomy.volume import Volume
from facemark.geometry.extraction import extract

RADIUS, HALF = 70.0, 32.0  # mm


def on_cap(xy):
    xy = np.asarray(xy, float)
    return np.concatenate([xy, np.sqrt(RADIUS**2 - (xy**2).sum(-1, keepdims=True)) - RADIUS], -1)


def line(start, end, swing=0.8):
    """Points (N, 2) of a zigzag that begins and ends on the straight line."""
    start, way = np.array(start, float), np.subtract(end, start)
    length = np.linalg.norm(way)
    along = np.arange(0, length, 0.05)[:, None]
    aside = swing * np.sin(1.3 * along + np.sin(0.5 * along))
    aside *= np.tanh(np.minimum(along, length - along) / 3)
    return start + (along * way + aside * way[::-1] * [-1, 1]) / length


def fork(at):
    """Three sutures as at lambda, the first toward +y."""
    return [line(at, np.add(at, way)) for way in ((0, 50), (45, -25), (-45, -25))]


def darkness(points, lines, width=0.4):
    """From 0 to 1 at points (..., D), for lines (N, D) that are `width` mm wide."""
    if not lines:
        return np.zeros(points.shape[:-1])
    gaps = KDTree(np.concatenate(lines)).query(points, distance_upper_bound=4 * width)[0]
    return np.exp(-0.5 * (gaps / width) ** 2)


def _grid(step):
    ticks = np.arange(-HALF, HALF + step / 2, step)
    return np.stack(np.meshgrid(ticks, ticks), -1)


def _grain(shape, blur=1.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), blur)
    return noise / noise.std()


def _mesh(points):
    count = len(points)
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    triangles = corners + np.array([[0, 1, count + 1], [0, count + 1, count]])
    return Surface(points.reshape(-1, 3), triangles.reshape(-1, 3))


def _greys(xy, lines):
    grey = 200 - 60 * darkness(xy, lines, 0.25) + 5 * _grain(xy.shape[:2])
    return np.repeat(grey[..., None], 3, -1).astype(np.uint8)


def grooved(lines):
    points = on_cap(xy := _grid(0.4))
    points[..., 2] += 0.015 * _grain(xy.shape[:2]) - 0.25 * darkness(xy, lines)
    return Scan("grooved", _mesh(points))


def coloured(lines):
    xy = _grid(0.4)
    return Scan("coloured", replace(_mesh(on_cap(xy)), colours=_greys(xy, lines).reshape(-1, 3)))


def textured(lines):
    """A coarse mesh under a fine image, with a second surface hidden behind it."""
    front = _mesh(on_cap(_grid(2.0)))
    count = len(front.triangles)
    uv = (front.vertices[front.triangles, :2] + HALF) / (2 * HALF)
    texture = Texture(_greys(_grid(0.125), lines)[::-1], np.arange(2 * count), np.r_[uv, 1 - uv])
    vertices = np.r_[front.vertices, front.vertices - [0, 0, 5]]
    triangles = np.r_[front.triangles, front.triangles + len(front.vertices)]
    return Scan("textured", Surface(vertices, triangles, textures=(texture,)))


def projected(surface, chosen, centre, lines):
    """A texture for the `chosen` (T,) triangles: lines about `centre` (2,), seen along y."""
    offsets = surface.vertices[surface.triangles[chosen]][..., ::2] - centre
    uv = ((offsets + HALF) / (2 * HALF)).clip(0.001, 0.999)
    return Texture(_greys(_grid(0.125), lines)[::-1], np.flatnonzero(chosen), uv)


def in_ct(lines, bone_hu=1400, slice_mm=0.8):
    """Dry bone 6 mm thick. The slices cut across it, along y."""
    step = 0.8
    y, z, x = np.meshgrid(
        np.arange(-HALF, HALF, slice_mm),
        np.arange(-24, 4, step),
        np.arange(-HALF, HALF, step),
        indexing="ij",
    )
    depths = RADIUS - np.sqrt(x**2 + y**2 + (z + RADIUS) ** 2)
    filled = (0.5 + (3 - np.abs(depths - 3)) / 1.6).clip(0, 1)
    filled *= 1 - 0.2 * darkness(np.stack([x[:, :1], y[:, :1]], -1), lines, 0.5)
    values = filled * (bone_hu + 1000) - 1000 + 25 * _grain(x.shape, 0.6)
    origins = np.column_stack([x[:, 0, 0], y[:, 0, 0], z[:, 0, 0]])
    volume = Volume(
        values.astype(np.int16), origins, np.array([0, 0, step]), np.array([step, 0, 0])
    )
    return extract("ct", volume)
