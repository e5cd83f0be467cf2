"""What real heads and real scanners add to a clean head, and what they take from it.

Regions are chosen by `home` (V, 3): where each vertex lies on the mean head.
"""

import numpy as np
from numpy.random import Generator

from facemark.anatomy.surface import Surface
from facemark.geometry.sampling import unit
from recipes.face.meshes import as_trimesh, blurred
from recipes.skull.meshes import as_polydata, joined

_AZIMUTHS = (0, 35, 60, 75, 88, 115, 140, 180)  # degrees from straight ahead


def _ripples(points: np.ndarray, wavelength_mm: float, rng: Generator) -> np.ndarray:
    """A random field (N,) with a standard deviation of 1."""
    waves = rng.standard_normal((3, 32)) * 2 * np.pi / wavelength_mm / np.sqrt(3)
    return np.sin((points @ waves + rng.uniform(0, 7, 32)).astype(np.float32)).sum(1) / 4


def _around(home: np.ndarray, centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
    """1 inside an ellipsoid on the left and its mirror image, fading to 0 (V,) outside."""
    folded = np.column_stack([np.abs(home[:, 0]), home[:, 1:]])
    return np.exp(-((((folded - centre) / radii) ** 2).sum(1) ** 2))


def _sometimes(chance: float, most: float, rng: Generator) -> float:
    return rng.uniform(0, most) if rng.random() < chance else 0.0


def _scalp(home: np.ndarray, rng: Generator) -> np.ndarray:
    """1 (V,) under the hair and 0 on bare skin."""
    brow, temple, nape = rng.uniform(65, 110), rng.uniform(5, 50), rng.uniform(-60, -10)
    hairline = [brow, brow - 3, 62, temple, 52, 52, nape + 20, nape]
    if rng.random() < 0.35:  # long hair hides the ears
        hairline[4:] = [rng.uniform(-110, 0)] * 4
    azimuths = np.degrees(np.arctan2(np.abs(home[:, 0]), home[:, 2] - 20))
    above = home[:, 1] - np.interp(azimuths, _AZIMUTHS, hairline) + 4 * _ripples(home, 50, rng)
    return np.clip(above / rng.uniform(5, 30), 0, 1)


def swelling(home: np.ndarray, rng: Generator) -> np.ndarray:
    """Displacements (V, 3) that fill out the cheeks, the jowls and the neck of some heads."""
    cheeks = _around(home, (65, -35, 45), (42, 65, 55))
    throat = _around(home, (0, -105, 25), (95, 38, 85))
    fullness = np.minimum(rng.random() * cheeks + rng.random() * throat, 1)
    return _sometimes(0.3, 22, rng) * fullness[:, None] * unit((home - [0, 0, 10]) * [1, 0.3, 1])


def groomed(shell: Surface, home: np.ndarray, rng: Generator) -> Surface:
    """Blur the skin, most where scanners see worst, then add brows, beard, hair and noise."""
    scalp = _scalp(home, rng) * (rng.random() < 0.65)
    widths = (
        np.exp(rng.uniform(np.log(0.4), np.log(2.2)))
        + _sometimes(0.6, 2.5, rng) * _around(home, (31, 35, 92), (18, 10, 16))  # eyes
        + _sometimes(0.4, 2, rng) * _around(home, (0, -34, 108), (30, 5, 20))  # between the lips
        + _sometimes(0.6, 7, rng) * _around(home, (9, -2, 112), (5, 6, 7))  # nostrils
        + _sometimes(0.5, 5, rng) * _around(home, (84, 12, 0), (18, 38, 24))  # ears
        + 14 * scalp
    )
    surface = blurred(shell, np.where(home[:, 1] < -130, 0.1, widths))
    points = surface.vertices
    bristles = 1 + 0.35 * _ripples(points, 7, rng)
    growth = _sometimes(0.6, 1.8, rng) * _around(home, (32, rng.uniform(50, 60), 98), (25, 6, 30))
    if rng.random() < 0.2:
        chin = _around(home, (0, -80, 85), (rng.uniform(25, 90), 32, 55))
        growth += rng.uniform(0, 3) * (chin + _around(home, (0, -20, 112), (28, 5, 18)))
    heights = growth * bristles
    for wavelength, most in ((4, 0.15), (10, 0.25), (25, 0.5)):
        heights += _sometimes(0.7, most, rng) * _ripples(points, wavelength, rng)
    locks = 1 + 0.2 * _ripples(points, 90, rng) + 0.1 * rng.random() * _ripples(points, 18, rng)
    outward = unit(home - np.minimum(home, 30) * [0, 1, 0] - [0, 0, 15])
    hair = (rng.uniform(3, 25) * scalp * locks)[:, None] * outward
    normals = as_trimesh(surface).vertex_normals
    return Surface(points + heights[:, None] * normals + hair, surface.triangles)


def cropped(surface: Surface, home: np.ndarray, rng: Generator) -> Surface:
    """The whole head, its front or the face alone; maybe with holes, and with the nose cut off."""
    x, y, z = (home + _sometimes(0.6, 3, rng) * _ripples(home, 30, rng)[:, None]).T
    kept = np.ones(len(home), bool)
    extent = rng.choice(["whole", "front", "face"], p=[0.35, 0.35, 0.3])
    if extent == "whole" and home[:, 1].min() > -200:
        kept = y > rng.uniform(-220, -95)
    elif extent == "front":
        kept = (z > rng.uniform(-25, 30)) & (y > rng.uniform(-160, -85))
        kept &= y < rng.uniform(85, 160)
    elif extent == "face":
        kept = np.hypot(x / rng.uniform(62, 95), (y - 5) / rng.uniform(82, 115)) < 1
        kept &= z > rng.uniform(15, 60)
    if rng.random() < 0.3:
        for centre in rng.choice(home[kept], rng.integers(1, 7)):
            kept &= np.linalg.norm(home - centre, axis=1) > rng.uniform(2, 10)
    chosen = kept[surface.triangles].all(1)
    if extent != "whole" and rng.random() < 0.3:  # what faces away from the cameras is lost
        sideways, up, forward = as_trimesh(surface).face_normals.T
        chosen &= forward + 0.6 * np.abs(sideways) - 0.1 * up > rng.uniform(-0.1, 0.3)
    surface = surface.part(chosen)
    return _without_nose_tip(surface, rng) if rng.random() < 0.15 else surface


def _without_nose_tip(surface: Surface, rng: Generator) -> Surface:
    """A CT's field of view leaves the cut open, or flat."""
    points = surface.vertices
    forward = unit(np.array([0.1 * rng.standard_normal(), 0.15 * rng.standard_normal(), 1]))
    tip = (points[np.abs(points[:, 1]) < 30] @ forward).max()
    beyond = np.maximum(points @ forward - tip + rng.uniform(3, 30), 0)
    flat = Surface(points - beyond[:, None] * forward, surface.triangles)
    return flat.part((beyond[flat.triangles] == 0).any(1)) if rng.random() < 0.5 else flat


def with_tubing(surface: Surface, rng: Generator) -> Surface:
    """Sometimes, a tube or a cord that lies across the skin."""
    if rng.random() > 0.12:
        return surface
    normal, origin = rng.standard_normal(3), rng.choice(surface.vertices)
    path = as_polydata(surface).slice(normal, origin=origin)
    tube = path.strip().tube(radius=rng.uniform(1.5, 4), n_sides=8).triangulate()
    return joined([surface, Surface(np.asarray(tube.points), tube.regular_faces)])


def remeshed(surface: Surface, rng: Generator) -> Surface:
    """Other triangles: far fewer, or finer and grainy."""
    mesh, draw = as_polydata(surface), rng.random()
    if draw < 0.3:
        mesh = mesh.decimate(rng.uniform(0.5, 0.85))
    elif draw < 0.5:
        mesh = mesh.subdivide(1, "linear").smooth_taubin(n_iter=6)
        grain = rng.uniform(0, 0.12) * rng.standard_normal(mesh.points.shape)
        return Surface(np.asarray(mesh.points) + grain, mesh.regular_faces)
    return Surface(np.asarray(mesh.points), mesh.regular_faces)
