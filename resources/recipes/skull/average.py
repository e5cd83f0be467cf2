"""Compute the example skull: the mean of the registered training skulls.

Each mask is sampled through its warp and the samples are averaged, as for a brain atlas. The
surface at one half then takes the mean of the warps. Only the template has clean teeth, so it
alone gives them.
"""

import csv
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import KDTree

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.formats.scans.table import write_surface
from facemark.formats.scans.volumes import read_volume
from facemark.geometry.alignment import Similarity
from facemark.geometry.contour import contour
from facemark_resources import EXAMPLE
from recipes.skull.bone import Bone
from recipes.skull.cases import SkullKind, SourceSkull, Use, list_cases, recipe_arguments
from recipes.skull.meshes import as_polydata, joined, largest_piece
from recipes.skull.registration import Registration
from recipes.skull.template import Template, load_template
from recipes.skull.warp import Warp

CRANIUM_TRIANGLES, JAW_TRIANGLES = 83_000, 15_000
STEP_MM, WARP_STEP_MM, REACH_MM = 1.0, 4.0, 5.0

Members = list[tuple[SourceSkull, Warp]]


def load_members(template: Template, data: Path, work: Path) -> Members:
    """The training masks, but for those with a hole cut in the vault."""
    with (data / "crania/index.csv").open(encoding="utf-8") as file:
        holed = [r["file"] for r in csv.DictReader(file) if r["artificial_vault_hole"] == "yes"]
    registration = Registration(template)
    return [
        (case, registration.load(case, work))
        for case in list_cases(data)
        if case.use is Use.TRAIN and case.kind in (SkullKind.CRANIUM, SkullKind.MANDIBLE)
        if f"train/{case.name}.nrrd" not in holed
    ]


def mean_part(template: Template, members: Members, is_jaw: bool) -> Surface:
    """The mean cranium or jaw, still in the template's shape."""
    own, other = (template.jaw, template.cranium)[:: 1 if is_jaw else -1]
    corner, extent = own.vertices.min(0) - REACH_MM, np.ptp(own.vertices, axis=0) + 2 * REACH_MM
    shape = tuple((extent / STEP_MM).astype(int))
    points = corner + STEP_MM * np.indices(shape, np.float32).reshape(3, -1).T
    outside = _signed_distance(own, points)
    near = np.isfinite(outside)
    points, outside = points[near], outside[near]
    into_teeth = template.into_teeth(points, lower=is_jaw)

    # The warps are smooth, so they are evaluated on a coarse grid only.
    nodes = corner + WARP_STEP_MM * np.indices(tuple((extent / WARP_STEP_MM).astype(int) + 2)).T
    among_nodes = (points - corner).T / WARP_STEP_MM
    total, weight = np.clip(0.5 - outside / 2, 0, 1), np.ones(len(points))
    for case, warp in members:
        if case.kind is SkullKind.MANDIBLE and not is_jaw:
            continue
        moved = warp(nodes.reshape(-1, 3), np.full(nodes[..., 0].size, is_jaw))
        fields = moved.reshape(nodes.shape).T
        there = np.stack([map_coordinates(field, among_nodes, order=1) for field in fields], 1)
        volume = read_volume(case.paths[0])
        above_cut = (there - volume.origins[0]) @ volume.normal
        short_of_teeth = -into_teeth - (7 if case.kind is SkullKind.MANDIBLE else 0)
        share = np.clip(np.minimum(above_cut, short_of_teeth) / 6, 0, 1) ** 2
        total += share * volume.sample(there, outside=0).clip(0, 1)
        weight += share

    # The masks also hold the other part, and the top of the neck.
    belongs = np.clip((_signed_distance(other, points) - outside) / 2 + 0.5, 0, 1)
    belongs = np.where(outside < 0, 1, belongs) * np.clip((REACH_MM - outside) / 4, 0, 1)
    values = np.zeros(shape, np.float32)
    values.ravel()[near] = belongs * total / weight
    x, y, z = STEP_MM * np.eye(3)
    volume = Volume(gaussian_filter(values, 0.65), corner + np.arange(shape[0])[:, None] * x, y, z)
    return _tidied(contour(volume, 0.45), JAW_TRIANGLES if is_jaw else CRANIUM_TRIANGLES)


def _signed_distance(surface: Surface, points: np.ndarray) -> np.ndarray:
    """Negative inside the bone, and infinite far from it."""
    cloud = Bone.of(surface).cloud
    tree = KDTree(cloud.points)
    gaps = tree.query(points, distance_upper_bound=REACH_MM + 2, eps=0.2)[0]
    near = np.isfinite(gaps)
    nearest = cloud[tree.query(points[near], 6, eps=0.2)[1]]  # one alone misleads in a crease
    heights = np.vecdot(points[near, None] - nearest.points, nearest.normals).mean(1)
    gaps[near] = np.where(gaps[near] < 1, heights, np.sign(heights) * gaps[near])
    return gaps


def _tidied(surface: Surface, triangles: int) -> Surface:
    mesh = as_polydata(largest_piece(surface)).smooth_taubin(pass_band=0.05)
    mesh = mesh.decimate(1 - triangles / mesh.n_cells, volume_preservation=True)
    return Surface(np.array(mesh.points), np.array(mesh.regular_faces))


def mean_warp(members: Members) -> Warp:
    warps = [warp for case, warp in members if case.kind is SkullKind.CRANIUM]
    pose = Similarity.of(scale=float(np.mean([warp.pose.scale for warp in warps])))
    return Warp(0.0, warps[0].bumps, np.mean([warp.weights for warp in warps], axis=0), pose)


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    members = load_members(template, arguments.data, arguments.work)
    warp = mean_warp(members)
    parts = [warp.bend(mean_part(template, members, is_jaw), is_jaw) for is_jaw in (False, True)]
    skull = joined(parts)
    write_surface(Surface(skull.vertices.astype(np.float32), skull.triangles), EXAMPLE, Frame.LPS)


if __name__ == "__main__":
    main()
