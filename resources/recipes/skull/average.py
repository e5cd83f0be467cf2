"""Compute the example skull: the mean of the registered training skulls.

Each mask is sampled through its warp and the samples are averaged, as for a brain atlas. The
surface at one half then takes the mean of the warps. Only the template has clean teeth, so it
alone gives them.
"""

import csv
from pathlib import Path

import numpy as np
import pyvista
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import KDTree

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.formats.scans.table import write_surface
from facemark.formats.scans.volumes import read_volume
from facemark.geometry.alignment import Similarity
from facemark.geometry.contour import contour
from recipes.skull.bone import Bone, cached
from recipes.skull.cases import Case, Kind, Use, list_cases
from recipes.skull.label import load_warp, recipe_arguments
from recipes.skull.marks import HERE
from recipes.skull.meshes import as_polydata, joined
from recipes.skull.registration import Registration
from recipes.skull.template import Template, load_template
from recipes.skull.warp import Warp

EXAMPLE = HERE.parents[1] / "facemark_resources" / "example" / "skull.ply"
TRIANGLES = 98_000
STEP_MM, WARP_STEP_MM, REACH_MM = 0.8, 3.0, 5.0

Members = list[tuple[Case, Warp]]


def mean_warp(members: Members) -> Warp:
    warps = [warp for case, warp in members if case.kind is Kind.CRANIUM]
    pose = Similarity.of(scale=float(np.mean([warp.pose.scale for warp in warps])))
    return Warp(0.0, warps[0].bumps, np.mean([warp.weights for warp in warps], axis=0), pose)


def load_members(data: Path, work: Path, registration: Registration) -> Members:
    """The training masks, but for those with a hole cut in the vault."""
    with (data / "crania/index.csv").open(encoding="utf-8") as file:
        holed = [r["file"] for r in csv.DictReader(file) if r["artificial_vault_hole"] == "yes"]
    return [
        (case, load_warp(case, registration, work))
        for case in list_cases(data)
        if case.use is Use.TRAIN and case.kind in (Kind.CRANIUM, Kind.MANDIBLE)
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

    nodes = np.indices(tuple((extent / WARP_STEP_MM).astype(int) + 2))
    node_points, among_nodes = corner + WARP_STEP_MM * nodes.T, (points - corner).T / WARP_STEP_MM
    total, weight = np.clip(0.5 - outside / 2, 0, 1), np.ones(len(points))
    for case, warp in members:
        if case.kind is Kind.MANDIBLE and not is_jaw:
            continue
        moved = warp(node_points.reshape(-1, 3), np.full(nodes[0].size, is_jaw))
        fields = moved.reshape(node_points.shape).T
        there = np.stack([map_coordinates(field, among_nodes, order=1) for field in fields], 1)
        volume = read_volume(case.paths[0])
        above_cut = (there - volume.origins[0]) @ volume.normal
        short_of_teeth = -into_teeth - (7 if case.kind is Kind.MANDIBLE else 0)
        share = np.clip(np.minimum(above_cut, short_of_teeth) / 6, 0, 1) ** 2
        total += share * volume.sample(there, outside=0).clip(0, 1)
        weight += share

    # The masks also hold the other part, and the top of the neck.
    belongs = np.clip((_signed_distance(other, points) - outside) / 2 + 0.5, 0, 1)
    belongs = np.where(outside < 0, 1, belongs) * np.clip((REACH_MM - outside) / 4, 0, 1)
    values = np.zeros(shape, np.float32)
    values.ravel()[near] = belongs * total / weight
    x, y, z = STEP_MM * np.eye(3)
    volume = Volume(gaussian_filter(values, 0.6), corner + np.arange(shape[0])[:, None] * x, y, z)
    return _from_polydata(as_polydata(contour(volume, 0.45)).extract_largest())


def _signed_distance(surface: Surface, points: np.ndarray) -> np.ndarray:
    """Negative inside the bone, and infinite far from it."""
    cloud = Bone.of(surface).cloud
    gaps, rows = KDTree(cloud.points).query(points, distance_upper_bound=REACH_MM + 2)
    near = np.isfinite(gaps)
    nearest = cloud[rows[near]]
    heights = np.vecdot(points[near] - nearest.points, nearest.normals)
    gaps[near] = np.where(gaps[near] < 1, heights, np.sign(heights) * gaps[near])
    return gaps


def _from_polydata(mesh: pyvista.PolyData) -> Surface:
    return Surface(np.array(mesh.points), np.array(mesh.regular_faces))


def load_mean_parts(template: Template, members: Members, work: Path) -> list[Surface]:
    """The mean cranium and the mean jaw, in the template's shape."""
    return cached(work / "mean", lambda: [mean_part(template, members, j) for j in (False, True)])


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    members = load_members(arguments.data, arguments.work, Registration(template))
    warp = mean_warp(members)
    cranium, jaw = load_mean_parts(template, members, arguments.work)
    mesh = as_polydata(joined([warp.bend(cranium, False), warp.bend(jaw, True)])).smooth_taubin(
        pass_band=0.05
    )
    mesh = mesh.decimate(1 - TRIANGLES / mesh.n_cells, volume_preservation=True)
    write_surface(_from_polydata(mesh), EXAMPLE, Frame.LPS)


if __name__ == "__main__":
    main()
