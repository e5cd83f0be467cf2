"""Facemark's mesh readers beside trimesh's and VTK's: `python -m tests.benchmarks.mesh_libraries`.

It shows why a format is read by our own code or by a library. It needs `fork`, to outlive crashes.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
import pyvista
import trimesh

from tests.formats.scans.samples import BALL, MESHES
from tests.formats.scans.test_fuzz import damage

VTK_READERS = {
    ".ply": ("vtkIOPLY", "vtkPLYReader"),
    ".stl": ("vtkIOGeometry", "vtkSTLReader"),
    ".obj": ("vtkIOGeometry", "vtkOBJReader"),
    ".vtk": ("vtkIOLegacy", "vtkPolyDataReader"),
}
NAMES = ["binary.ply", "text.ply", "binary.stl", "text.stl", "text.obj", "text.off", "binary.vtk"]
RESAVED = [
    lambda data: data.replace(b"\n", b"\r\n"),
    lambda data: data.replace(b"\n", b" \n\n  "),
    lambda data: data.replace(b" ", b"\t"),
    lambda data: b"\xef\xbb\xbf" + data,
    lambda data: re.sub(rb"(\d)\.(\d)", rb"\1,\2", data),
]


def by_facemark(path):
    mesh = import_module(f"facemark.formats.scans.meshes.{path.suffix[1:]}").read(path)
    return mesh.vertices, mesh.triangles, mesh.colours


def by_trimesh(path):
    mesh = trimesh.load_mesh(path, process=False)
    return mesh.vertices, mesh.faces, mesh.visual.vertex_colors if mesh.visual.kind else None


def by_vtk(path):
    module, name = VTK_READERS[path.suffix]
    reader = getattr(import_module(f"vtkmodules.{module}"), name)()
    reader.SetFileName(str(path))
    getattr(reader, "MergingOff", int)()
    reader.Update()
    mesh = pyvista.wrap(reader.GetOutput())
    return mesh.points, mesh.regular_faces, mesh.point_data.active_scalars


def outcome(read, path, data):
    """What reading gives in a process of its own."""
    path.write_bytes(data)
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.alarm(2)
        try:
            vertices, triangles, _ = read(path)
            area = trimesh.triangles.area(np.array(vertices)[triangles.astype(int)]).sum()
            os._exit(2 if not len(triangles) else int(abs(area / BALL.area - 1) > 1e-4))
        except BaseException:
            os._exit(2)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {0: "right", 1: "wrong", 2: "refused"}.get(status, "crashed or hung")


def large_file(name, folder):
    mesh, path = trimesh.creation.icosphere(7, 80.0), folder / f"large-{name}"
    if name.endswith(".vtk"):
        pyvista.wrap(mesh).save(path)
    elif name in ("text.ply", "text.stl"):
        options = {"encoding": "ascii"} if name == "text.ply" else {"file_type": "stl_ascii"}
        mesh.export(path, **options)
    else:
        mesh.export(path)
    return path


def import_seconds(module):
    code = f"import numpy, scipy.spatial, time; t = time.process_time(); import {module}; "
    return float(
        subprocess.check_output([sys.executable, "-c", code + "print(time.process_time() - t)"])
    )


def main(folder):
    for module in ("trimesh", "vtkmodules.vtkIOPLY"):
        print(f"import {module}: {import_seconds(module):.2f} s")
    for name in NAMES:
        path, whole, large = folder / name, MESHES[name], large_file(name, folder)
        readers = [by_facemark, by_trimesh] if path.suffix != ".vtk" else [by_facemark]
        for read in readers + [by_vtk] * (path.suffix in VTK_READERS):
            path.write_bytes(whole)
            has_colours = read(path)[2] is not None
            start = time.process_time()
            read(large)
            print(f"{name} {read.__name__}: {time.process_time() - start:.3f} s, {has_colours=}")
            files = {
                "resaved": [change(whole) for change in RESAVED if name.startswith("text")],
                "cut": [whole[: len(whole) * tenths // 10] for tenths in range(1, 10)],
                "damaged": [damage(whole, seed) for seed in range(20)],
            }
            for kind, contents in files.items():
                found = Counter(outcome(read, path, data) for data in contents)
                print(f"    {kind}: {dict(found)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
