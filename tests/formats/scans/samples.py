"""One coloured ball, as other programs write it in each mesh format."""

import tempfile
from pathlib import Path

import numpy as np
import pyvista
import trimesh

BALL = trimesh.creation.icosphere(subdivisions=2, radius=50).apply_translation([5, -20, 100])
COLOURS = np.random.default_rng(0).integers(256, size=(len(BALL.vertices), 3), dtype=np.uint8)
BALL.visual.vertex_colors = COLOURS


def _by_vtk(ending, binary):
    mesh = pyvista.wrap(BALL)
    mesh.clear_data()
    mesh.point_data["RGB"] = COLOURS
    with tempfile.TemporaryDirectory() as folder:
        mesh.save(path := Path(folder, f"a{ending}"), binary=binary)
        return path.read_bytes()


TEXT_MESHES = {
    "text.ply": BALL.export(file_type="ply", encoding="ascii"),
    "text.stl": BALL.export(file_type="stl_ascii").encode(),
    "text.obj": BALL.export(file_type="obj").encode(),
    "text.off": BALL.export(file_type="off").encode(),
}
MESHES = TEXT_MESHES | {
    "binary.ply": BALL.export(file_type="ply"),
    "binary.stl": BALL.export(file_type="stl"),
    "binary.glb": BALL.export(file_type="glb"),
    "text.vtk": _by_vtk(".vtk", binary=False),
    "binary.vtk": _by_vtk(".vtk", binary=True),
    "old.vtk": b"# vtk DataFile Version 3.0\nball\nASCII\nDATASET POLYDATA\n"
    + b"POINTS %d float\n" % len(BALL.vertices)
    + b"".join(b"%f %f %f\n" % tuple(vertex) for vertex in BALL.vertices)
    + b"POLYGONS %d %d\n" % (len(BALL.faces), 4 * len(BALL.faces))
    + b"".join(b"3 %d %d %d\n" % tuple(face) for face in BALL.faces),
    "text.vtp": _by_vtk(".vtp", binary=False),
    "binary.vtp": _by_vtk(".vtp", binary=True),
}
