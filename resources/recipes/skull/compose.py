"""Whole skulls made of one real cranium, another skull's lower face, and a third one's jaw."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import fit_similarity
from facemark.geometry.neighbours import farthest_points
from recipes.skull.bone import Bone
from recipes.skull.marks import MISSING, Marks, frankfort, named, on_jaw, stacked
from recipes.skull.meshes import joined
from recipes.skull.template import Template
from recipes.skull.warp import Warp, opened

Motion = Callable[[np.ndarray], np.ndarray]
HINGE_CODES = ("cs_L", "cs_R", "cdl_L", "cdl_R")


@dataclass(frozen=True, eq=False)
class SkullPart:
    surface: Surface
    labels: Marks  # only those of this piece
    carried: Marks  # every mark of the template, on bone or not
    samples: np.ndarray  # (N, 3) some of the template's cranial samples, fitted

    def moved(self, motion: Motion) -> "SkullPart":
        return SkullPart(
            Surface(motion(self.surface.vertices), self.surface.triangles),
            named(self.labels, motion(stacked(self.labels))),
            named(self.carried, motion(stacked(self.carried))),
            motion(self.samples),
        )


@dataclass(frozen=True, eq=False)
class PartedSkull:
    cranium: SkullPart
    jaw: SkullPart
    neck: SkullPart
    bone: Bone


def take_apart(template: Template, bone: Bone, warp: Warp, labels: Marks) -> PartedSkull:
    """Give each triangle to the nearest part of the fitted template, or else to the neck."""
    cloud, is_jaw = template.samples
    anchors = cloud.points[~is_jaw][:4000]
    carried, samples = warp.carry(template.marks), warp(anchors, np.zeros(len(anchors), bool))
    frame = frankfort(carried)
    _, y, z = frame(bone.mesh.vertices).T

    def distances_from(part: Surface, of_jaw: bool) -> np.ndarray:
        low = part.vertices[part.vertices[:, 2] < 15][::2]
        tree, distances = KDTree(warp(low, np.full(len(low), of_jaw))), np.zeros(len(z))
        distances[z < 8] = tree.query(bone.mesh.vertices[z < 8], distance_upper_bound=8)[0]
        return distances

    from_cranium = distances_from(template.cranium, False)
    in_jaw = distances_from(template.jaw, True) < from_cranium
    in_neck = ~in_jaw & (from_cranium > 3.5) & (z < frame(carried["ba"][None])[0, 2]) & (y > -30)

    def piece(chosen: np.ndarray, codes: list[str]) -> SkullPart:
        surface = bone.mesh.part(chosen[bone.mesh.triangles[:, 0]])
        return SkullPart(surface, {code: labels[code] for code in codes}, carried, samples)

    return PartedSkull(
        piece(~in_jaw & ~in_neck, [code for code in labels if not on_jaw(code)]),
        piece(in_jaw, [code for code in labels if on_jaw(code)]),
        piece(in_neck, []),
        bone,
    )


def compose(
    template: Template,
    host: PartedSkull,
    face: SkullPart,
    jaw: SkullPart | None,
    opening_degrees: float,
    neck: SkullPart | None,
) -> tuple[Surface, Marks]:
    """Complete `host` below the end of its scan. All of the host's own bone keeps its shape."""
    scanned = host.bone.clearance(host.cranium.samples) > 0
    matched = face.samples[scanned], host.cranium.samples[scanned]
    low = host.bone.clearance(fit_similarity(*matched)(face.surface.vertices)) < 15
    face = replace(face, surface=face.surface.part(low[face.surface.triangles[:, 0]]))
    face = face.moved(_bending(*matched))
    own = host.cranium.surface
    surfaces = [
        own.part((host.bone.clearance(own.vertices) > 0)[own.triangles].any(1)),
        face.surface.part(
            (host.bone.clearance(face.surface.vertices) < 0.3)[face.surface.triangles].any(1)
        ),
    ]
    labels = dict(host.cranium.labels)
    for code, point in face.labels.items():
        if np.isnan(labels[code]).any() and host.bone.clearance(point[None])[0] < 5:
            labels[code] = point
    if jaw is not None:
        jaw = seated(template, jaw, face.carried, opening_degrees)
        surfaces.append(jaw.surface)
        labels |= jaw.labels
    if neck is not None:
        joint = [code for code in neck.carried if code.startswith(("ba", "foramen", "ms"))]
        fit = fit_similarity(*(np.array([p.carried[c] for c in joint]) for p in (neck, face)))
        surfaces.append(neck.moved(fit).surface)
    codes = [code for code in template.marks if "." not in code]
    return joined(surfaces), {code: labels.get(code, MISSING) for code in codes}


def _bending(source: np.ndarray, target: np.ndarray) -> Motion:
    """Match points (N, 3) closely, and fade to a similarity away from them."""
    fit = fit_similarity(source, target)
    rows = farthest_points(source, 500)
    rest = RBFInterpolator(source[rows], (target - fit(source))[rows], kernel="linear")
    return lambda points: fit(points) + rest(points)


def seated(template: Template, jaw: SkullPart, face: Marks, opening_degrees: float) -> SkullPart:
    """Put the condyles in their sockets and the teeth in the template's bite, then open."""
    arch = ("pr", "sC_L", "sC_R", "ecm_L", "ecm_R")
    bite = fit_similarity(*(np.array([m[c] for c in arch]) for m in (template.marks, face)))
    lower = ("id", "iC_L", "iC_R", "iM2_L", "iM2_R")
    source = np.array([jaw.carried[code] for code in HINGE_CODES + lower])
    target = np.r_[
        [face[c] for c in HINGE_CODES], bite(np.array([template.marks[c] for c in lower]))
    ]
    fit, frame = fit_similarity(source, target), frankfort(face)
    # The jaw keeps its own profile. Only its breadth is made to suit the sockets.
    source, target = frame(fit(source)), frame(target)
    widen = np.array([np.ptp(target[:4, 0]) / np.ptp(source[:4, 0]), 1, 1])
    hinge = target[:4].mean(0)

    def seat(points: np.ndarray) -> np.ndarray:
        points = (frame(fit(points)) - source[:4].mean(0)) * widen + hinge
        return frame.inverse()(opened(points, np.ones(len(points), bool), opening_degrees, hinge))

    return jaw.moved(seat)
