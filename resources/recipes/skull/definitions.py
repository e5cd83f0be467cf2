"""Finishing the carried points by their definitions, on the skull's own surface.

Everything here is in millimetres along the LPS axes of the cranium's or the jaw's own frame.
"""

import numpy as np
from scipy.interpolate import make_interp_spline

from facemark.formats.protocols import shipped_protocol
from facemark.geometry.alignment import Similarity
from facemark.geometry.orientation import orientation_of
from facemark.geometry.rules import apply_rule
from facemark.geometry.sampling import unit
from recipes.skull.marks import Marks, named, stacked
from recipes.skull.search import BoneSearch

X, Y, Z = range(3)
LEFT, BACK, UP = np.eye(3)
SIDES = (("_L", LEFT), ("_R", -LEFT))
ORBIT_SLOPE = np.tan(np.radians(8))  # an orbit's long axis falls toward the side
RULES = {rule.code: rule for rule in shipped_protocol("skull").rules}


class Finishing:
    """The marks of one bone. A corrected mark stays, and those built on it follow."""

    def __init__(self, bone: BoneSearch, carried: Marks, normals: Marks, corrected: Marks) -> None:
        self.bone, self.normals, self._corrected = bone, normals, corrected
        self.marks = dict(carried)
        for code, point in carried.items():
            self[code] = point if code == "alv" else bone.onto(point, normals[code])

    def __getitem__(self, code: str) -> np.ndarray:
        return self.marks[code]

    def __setitem__(self, code: str, point: np.ndarray) -> None:
        self.marks[code] = self._corrected.get(code, point)

    def settle(self, code: str, point: np.ndarray) -> None:
        self[code] = self.bone.onto(point, self.normals[code])

    def in_section(
        self, code: str, axis: int, radius: float, way: np.ndarray, tether: float = np.inf
    ) -> None:
        """Move a mark to the extreme of the slice through it that is square to an axis."""
        start = self[code]
        self[code] = self.bone.extreme(
            start, radius, way, lambda points: np.abs(points[:, axis] - start[axis]) < 1, tether
        )

    def by_rule(self, *codes: str, upright: Similarity | None = None) -> None:
        """Apply the protocol's own rules, as placing does. Where one gives up, the mark stays."""
        upright = upright or Similarity.of()
        for rule in (RULES[code] for code in codes):
            marks = named(self.marks, upright(stacked(self.marks)))
            near = self.bone.around(self[rule.code], rule.reach_mm + 6, outer=True)
            if ruling := apply_rule(rule, marks, near.moved(upright)):
                self[rule.code] = upright.inverse()(ruling.point[None])[0]

    def deepest(self, code: str, start: str, end: str) -> None:
        outline = self.bone.profile(self[start], self[end], -BACK)[4:15]
        inward = unit(np.cross(LEFT, self[end] - self[start]))
        self[code] = _farthest(outline, inward * np.sign(inward[1]))

    def rim(self, name: str) -> np.ndarray:
        """A smooth curve (60, 3) through the marks along a rim."""
        points = [point for code, point in self.marks.items() if code.startswith(f"{name}.")]
        return make_interp_spline(np.linspace(0, 1, len(points)), points, 2)(np.linspace(0, 1, 60))

    def along_rim(self, code: str, name: str, way: np.ndarray) -> None:
        self[code] = _farthest(self.rim(name), way)

    def across_rim(self, code: str, name: str, axis: int, value: float) -> None:
        rim = self.rim(name)
        self[code] = rim[np.abs(rim[:, axis] - value).argmin()]


def finish_cranium(skull: Finishing, /) -> None:
    bone = skull.bone
    skull.in_section("g", X, 9, -BACK, tether=60)
    skull.in_section("rhi", X, 10, -BACK - 0.6 * UP, tether=40)
    skull["a"] = bone.extreme(skull["a"], 5, -BACK - 0.2 * UP, tether_mm=15)
    skull.deepest("ss", "a", "pr")
    for side, outward in SIDES:
        skull[f"ms{side}"] = bone.extreme(skull[f"ms{side}"], 6, -UP, tether_mm=30)
        skull.in_section(f"po{side}", Y, 6, 0.5 * outward - UP, tether=20)
        skull.along_rim(f"ft{side}", f"temporal_line{side}", -outward)
        skull.along_rim(f"fml{side}", f"foramen{side}", outward)
        skull.along_rim(f"al{side}", f"aperture{side}", outward)
        skull.along_rim(f"nas{side}", f"aperture{side}", -UP)
        beside = skull[f"al{side}"] + 5 * outward
        skull.settle(f"ac{side}", np.array([beside[0], skull[f"ac{side}"][1], beside[2]]))
        _finish_orbit(skull, side)
    skull.by_rule("mn", "mp", "or_L", "or_R")
    upright = orientation_of(skull["po_L"], skull["po_R"], skull["or_L"])
    skull.by_rule("op", "v", "eu_L", "eu_R", "zy_L", "zy_R", upright=upright)


def _finish_orbit(skull: Finishing, side: str) -> None:
    inner, outer = skull[f"d{side}"][0], skull[f"ec{side}"][0]
    skull.along_rim(f"or{side}", f"lower_orbit{side}", -UP)
    skull.across_rim(f"mso{side}", f"upper_orbit{side}", X, (inner + outer) / 2)
    skull.across_rim(f"mio{side}", f"lower_orbit{side}", X, (inner + outer) / 2)
    centre = (skull[f"mso{side}"][2] + skull[f"mio{side}"][2]) / 2
    height = centre - ORBIT_SLOPE * abs(outer - inner) / 2
    skull.across_rim(f"ec{side}", f"outer_orbit{side}", Z, height)


def finish_jaw(jaw: Finishing, /) -> None:
    jaw.in_section("pg", X, 8, -BACK - 0.1 * UP, tether=60)
    jaw.in_section("me", X, 10, -UP)
    jaw.by_rule("gn")
    jaw.deepest("sm", "id", "pg")
    for side, outward in SIDES:
        _finish_side_of_jaw(jaw, side, outward)


def _finish_side_of_jaw(jaw: Finishing, side: str, outward: np.ndarray) -> None:
    bone, carried, top = jaw.bone, jaw[f"go{side}"], jaw[f"cs{side}"]
    borders = (np.array([jaw[f"mmb{side}"], top]) - carried) * [0, 1, 1]
    corner = -unit(unit(borders).sum(0)) + 0.4 * outward
    jaw[f"go{side}"] = angle = bone.extreme(
        carried, 14, corner, lambda points: np.abs(points[:, 0] - carried[0]) < 6
    )
    jaw.settle(f"mr{side}", jaw[f"mr{side}"] + (angle - carried) * [0, 0, 0.5])

    along, middle = unit(angle - jaw["pg"]), (angle + jaw["pg"]) / 2
    jaw[f"mmb{side}"] = bone.extreme(
        jaw[f"mmb{side}"], 12, 0.3 * outward - UP, lambda p: np.abs((p - middle) @ along) < 1
    )
    # The bounds keep both searches off the temporal bone.
    jaw[f"cdl{side}"] = bone.extreme(
        jaw[f"cdl{side}"], 5, outward - 0.2 * UP, lambda p: p[:, 2] < top[2] - 3, tether_mm=20
    )
    jaw[f"cs{side}"] = bone.extreme(top, 4, UP, lambda p: p[:, 2] < top[2] + 1.5, tether_mm=10)


def _farthest(curve: np.ndarray, way: np.ndarray) -> np.ndarray:
    """The middle of the stretch of a curve (N, 3) that lies farthest along a direction."""
    scores = curve @ way
    weights = np.exp((scores - scores.max()) / 0.2)
    return curve[round(weights @ np.arange(len(curve)) / weights.sum())]
