"""Breaking a skull as casework does. Regions and motions are in Frankfort millimetres."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Content
from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import unit


@dataclass(frozen=True)
class Break:
    holds: Callable  # whether each point (N, 3) is on the fragment
    motion: Similarity | None = None  # None for a fragment that is lost


def ball(centre, radius):
    return lambda points: ((points - centre) ** 2).sum(1) < radius**2


def cap(glabella, above=20, slope=0.0):
    height = glabella[2] + above
    return lambda points: points[:, 2] > height - slope * (points[:, 1] - glabella[1])


def shifted(*shift):
    return Similarity.of(shift=np.array(shift, float))


def turned(centre, degrees):
    rotation = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    return Similarity.of(rotation, shift=centre - rotation @ centre)


def joined(*surfaces):
    firsts = np.cumsum([0, *(len(each.vertices) for each in surfaces)])
    triangles = [each.triangles + first for each, first in zip(surfaces, firsts, strict=False)]
    return Surface(np.vstack([each.vertices for each in surfaces]), np.vstack(triangles))


def moved(surface, motion):
    return Surface(motion(surface.vertices), surface.triangles)


def broken_mesh(surface, upright, damage):
    """The break is left open, as a surface scanner leaves it."""
    on_it = damage.holds(upright(surface.vertices[surface.triangles].mean(1)))
    if damage.motion is None:
        return surface.part(~on_it)
    motion = upright.then(damage.motion).then(upright.inverse())
    return joined(surface.part(~on_it), moved(surface.part(on_it), motion))


def broken_volume(volume, upright, damage):
    """The break is closed, as in a CT. The slices must be evenly spaced."""
    values = volume.values.copy()
    soft = 0 if volume.content is Content.MASK else 30
    voxels = np.argwhere(values > soft)
    corner, *ends = upright(volume.to_patient(np.eye(4, 3, -1)))
    axes = np.array(ends) - corner
    voxels = voxels[damage.holds(voxels @ axes + corner)]
    fragment = np.full_like(values, values.min())
    fragment[tuple(voxels.T)], values[tuple(voxels.T)] = values[tuple(voxels.T)], soft
    if damage.motion is not None and len(voxels):

        def carried(indices, motion):
            return (motion(indices @ axes + corner) - corner) @ np.linalg.inv(axes)

        there = carried(voxels[::20], damage.motion)
        low = (there.min(0) - 3).astype(int).clip(0, values.shape)
        high = (there.max(0) + 4).astype(int).clip(0, values.shape)
        first, *steps = carried(low + np.eye(4, 3, -1), damage.motion.inverse())
        box = values[tuple(map(slice, low, high))]
        arrived = ndimage.affine_transform(
            fragment, (steps - first).T, first, box.shape, order=0, cval=values.min()
        )
        np.maximum(box, arrived, out=box)
    return replace(volume, values=values)


RIMS = "g ec_L ec_R mio_L mso_L al_L al_R ba o fml_R ms_L ms_R zy_L zy_R ft_L ra_R po_L".split()  # noqa: SIM905
JAW_RIMS = ["go_L", "go_R", "cdl_L", "cdl_R", "me"]


def random_breaks(marks, rng):
    """One break of each kind, for a skull whose landmarks are `marks`, by code."""

    def near(codes, scatter):
        placed = [code for code in codes if np.isfinite(marks[code]).all()]
        return marks[rng.choice(placed)] + rng.normal(0, scatter, 3)

    def shift(least, most, way=(1, 1, 1)):
        return unit(rng.normal(size=3) * way) * rng.uniform(least, most)

    def sawn():
        return cap(marks["g"], rng.uniform(10, 35), rng.uniform(0, 0.2))

    def fragment(codes, least, most):
        return Break(ball(near(codes, 5), rng.uniform(least, most)), shifted(*shift(3, 9)))

    def midface(points):
        return (points[:, 2] < marks["n"][2] - 8) & (points[:, 1] < -48) & (points[:, 2] > -45)

    breaks = {
        "cap slid": Break(sawn(), shifted(*shift(3, 10, (1, 1, 0))[:2], rng.uniform(0, 2))),
        "cap lifted": Break(sawn(), shifted(0, 0, rng.uniform(3, 6))),
        "cap turned": Break(sawn(), turned(marks["g"], np.add(shift(2, 6), [2, 0, 0]))),
        "cap lost": Break(sawn()),
        "vault hole": Break(ball(near(["eu_L", "eu_R", "op"], 6), rng.uniform(15, 40))),
        "vault fragment": fragment(["eu_L", "eu_R", "op", "g"], 25, 45),
        "cheek fragment": fragment(["zy_L", "zy_R", "ec_L", "ec_R", "zm_L", "zm_R"], 18, 32),
        "base fragment": fragment(["ms_L", "ms_R", "po_L", "po_R", "o"], 20, 35),
        "midface fragment": Break(midface, shifted(*shift(3, 9))),
        "rim lost": Break(ball(near(RIMS, 1.5), rng.uniform(6, 14))),
    }
    if np.isfinite(marks["me"]).all():
        breaks["jaw fragment"] = fragment(JAW_RIMS, 20, 30)
        breaks["jaw rim lost"] = Break(ball(near(JAW_RIMS, 1.5), rng.uniform(6, 14)))
    return breaks
