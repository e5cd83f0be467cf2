"""Writing a surface with its vertex colours, and 3D Slicer's mark of its frame."""

from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkIOGeometry import vtkSTLWriter
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOPLY import vtkPLYWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.meshes.polydata import complaints

_BINARY = 2
_LEGACY_VERSION = 42  # many programs read nothing later than 4.2


def write(surface: Surface, path: Path, ending: str, frame: Frame | None) -> None:
    mark = f"Facemark SPACE={frame}" if frame else "Facemark"
    if ending == ".obj":
        path.write_bytes(_as_obj(surface, mark).encode())
        return
    mesh = _as_polydata(surface)
    writer: Any
    if ending == ".ply":
        writer = vtkPLYWriter(array_name="RGB")
        writer.AddComment(mark)
    elif ending == ".stl":
        writer = vtkSTLWriter(header=mark, file_type=_BINARY)
    elif ending == ".vtk":
        writer = vtkPolyDataWriter(header=mark, file_type=_BINARY, file_version=_LEGACY_VERSION)
    else:
        writer = vtkXMLPolyDataWriter()
        if frame:
            space = vtkStringArray(name="SPACE")
            space.InsertNextValue(str(frame))
            mesh.GetFieldData().AddArray(space)
    path.touch()  # says why a folder cannot be written to, which VTK does not
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    with complaints() as heard:
        writer.Write()
    if heard.GetOutput() or writer.GetErrorCode():
        raise OSError(0, "the disk may be full")


def _as_obj(surface: Surface, mark: str) -> str:
    """By trimesh, as VTK's OBJ has no colours. The counts let a reader see a file cut short."""
    import trimesh

    vertices, triangles, colours = surface.vertices, surface.triangles, surface.colours
    mesh = trimesh.Trimesh(vertices, triangles, vertex_colors=colours, process=False)
    header = f"{mark}\n# Vertices: {len(vertices)}\n# Faces: {len(triangles)}"
    text = trimesh.exchange.obj.export_obj(mesh, include_normals=False, digits=9, header=header)
    return text.rstrip("f \n") + "\n"  # it ends a point cloud with an empty face


def _as_polydata(surface: Surface) -> vtkPolyData:
    mesh, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(surface.vertices))
    mesh.SetPoints(points)
    if len(surface.triangles):
        cells.SetData(3, numpy_to_vtk(surface.triangles.astype(np.int32).ravel(), deep=True))
        mesh.SetPolys(cells)
    else:
        cells.SetData(1, numpy_to_vtk(np.arange(len(surface.vertices), dtype=np.int32), deep=True))
        mesh.SetVerts(cells)
    if surface.colours is not None:
        colours = numpy_to_vtk(surface.colours)
        colours.SetName("RGB")
        mesh.GetPointData().SetScalars(colours)
    return mesh
