"""A case's surface with its landmarks and tissue pegs, for a sculpting program."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.app.pegs import find_pegs
from facemark.files import atomic_write
from facemark.formats.scans.table import write_surface
from facemark.geometry.joining import joined
from facemark.geometry.orientation import orientation
from facemark.study.case import Case
from facemark.study.log import MAIN

_BONE, _SURE, _UNSURE = (230, 220, 198), (47, 155, 255), (255, 138, 31)
_MEASURED_PEG, _MEAN_PEG = (60, 200, 130), (255, 255, 255)
_RADIUS = 1 / 200  # of the landmarks' extent: about 1.3 mm on a skull
_GLTF_AXES = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # left, up and forward, from LPS


def surface_writer(case: Case, scan: Scan, observer: str = MAIN) -> Callable[[Path], list[str]]:
    """Reads the study now, and leaves the slow writing to a function that any thread may call.

    That takes a `.glb`, or any mesh ending that Facemark writes, and gives notes for the user.
    """
    pose, scale = np.eye(4), case.mm_per_unit
    if motion := orientation(case.plane_landmarks(observer), case.protocol.plane):
        pose[:3] = _GLTF_AXES @ motion.matrix[:3]
    elif scan.frame:
        pose[:3, :3] = _GLTF_AXES * (LPS_RAS_FLIP if scan.frame is Frame.RAS else 1)
    pose[:3] *= scale / 1000 if scale else 1
    return partial(_write, scan, case.landmarks(observer), case.protocol, scale, pose)


def _write(
    scan: Scan,
    landmarks: LandmarkSet,
    protocol: Protocol,
    mm_per_unit: float | None,
    pose: np.ndarray,
    path: Path,
) -> list[str]:
    surface = scan.surface
    colours = _filled(_BONE, surface.vertices) if surface.colours is None else surface.colours
    objects = {"surface": Surface(surface.vertices, surface.triangles, colours)}
    objects |= dict(_markers(scan, landmarks, protocol, mm_per_unit))
    if path.suffix.lower() == ".glb":
        _write_glb(objects, pose, path)
    else:
        write_surface(joined(list(objects.values())), path, scan.frame)
    notes = ["The textures are left out."] if surface.textures else []
    return notes + ([] if mm_per_unit else ["The scan has no scale yet, so there are no pegs."])


def _markers(
    scan: Scan, landmarks: LandmarkSet, protocol: Protocol, mm_per_unit: float | None
) -> Iterator[tuple[str, Surface]]:
    from trimesh import creation  # slow to import

    placed = np.flatnonzero(np.isfinite(landmarks.positions).all(axis=1))
    extent = landmarks.positions[placed] if len(placed) > 20 else scan.surface.vertices
    radius = _RADIUS * float(np.linalg.norm(np.ptp(extent, axis=0)))
    ball = creation.icosphere(2, radius)
    for row in placed:
        code, status = landmarks.codes[row], landmarks.statuses[row]
        is_unsure = status in (Status.DOUBTFUL, Status.ESTIMATED)
        colours = _filled(_UNSURE if is_unsure else _SURE, ball.vertices)
        vertices = np.array(ball.vertices) + landmarks.positions[row]
        yield f"{code} ({status})", Surface(vertices, np.array(ball.faces), colours)
    has_sites = any(each.tissue_depth_mm for each in protocol.landmarks)
    for peg in (
        find_pegs(scan, landmarks, protocol, mm_per_unit) if mm_per_unit and has_sites else ()
    ):
        rod = creation.cylinder(radius, segment=[peg.foot, peg.tip], sections=16)
        colours = _filled(_MEASURED_PEG if peg.measured else _MEAN_PEG, rod.vertices)
        name = f"peg {peg.code} {peg.depth_mm:.1f} mm ({'measured' if peg.measured else 'mean'})"
        yield name, Surface(np.array(rod.vertices), np.array(rod.faces), colours)


def _write_glb(objects: dict[str, Surface], pose: np.ndarray, path: Path) -> None:
    """The vertices keep the scan's coordinates, under one node that stands them up in metres."""
    import trimesh

    scene = trimesh.Scene()
    scene.graph.update("specimen", matrix=pose)
    for name, each in objects.items():
        shape: trimesh.Trimesh | trimesh.PointCloud
        if len(each.triangles):
            shape = trimesh.Trimesh(
                each.vertices, each.triangles, vertex_colors=each.colours, process=False
            )
        else:
            shape = trimesh.PointCloud(each.vertices, each.colours)
        scene.add_geometry(shape, node_name=name, geom_name=name, parent_node_name="specimen")
    with atomic_write(path) as draft:
        draft.write_bytes(trimesh.exchange.gltf.export_glb(scene))


def _filled(colour: tuple[int, int, int], vertices: np.ndarray) -> np.ndarray:
    return np.full((len(vertices), 3), colour, np.uint8)
