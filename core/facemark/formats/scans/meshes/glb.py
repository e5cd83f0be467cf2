"""Binary glTF, as phone scanners write it. Its meshes become one, placed as in its scene."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from facemark.anatomy.surface import Texture
from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.raw import RawMesh, as_colours
from facemark.formats.scans.meshes.textures import as_pixels

_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_mesh_quantization"}
_UNPAINTED = 200


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    if not data.startswith(b"glTF"):
        raise UnreadableError("is not a GLB file")
    if len(data) < max(20, int.from_bytes(data[8:12], "little")):
        raise UnreadableError(CUT_SHORT)
    try:
        _check_claims(json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")]), len(data))
        return _merge(trimesh.load_scene(io.BytesIO(data), file_type="glb", process=False))
    except (UnreadableError, MemoryError):
        raise
    except Exception as error:  # trimesh lets through whatever a damaged file causes
        raise UnreadableError("is damaged or holds no surface") from error


def _check_claims(header: dict[str, Any], size: int) -> None:
    if _COMPRESSIONS & set(header.get("extensionsRequired", [])):
        raise UnreadableError("is compressed; export it without mesh compression")
    claimed = sum(accessor["count"] for accessor in header["accessors"])
    check_mesh(max(accessor["count"] for accessor in header["accessors"]), 0)
    if claimed > size:
        raise UnreadableError(CUT_SHORT)


def _merge(scene: trimesh.Scene) -> RawMesh:
    nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
    placed: list[tuple[np.ndarray, Any]] = [(pose, scene.geometry[name]) for pose, name in nodes]
    meshes = [(pose, part) for pose, part in placed if isinstance(part, trimesh.Trimesh)]
    check_mesh(
        sum(len(part.vertices) for _, part in placed), sum(len(part.faces) for _, part in meshes)
    )
    if not meshes:
        clouds = [trimesh.transform_points(part.vertices, pose) for pose, part in placed]
        return RawMesh(np.concatenate(clouds))
    vertices, triangles, colours, textures = [], [], [], []
    images: dict[int, np.ndarray] = {}
    vertex_count = triangle_count = 0
    for pose, mesh in meshes:
        faces = np.array(mesh.faces)[:, :: -1 if np.linalg.det(pose) < 0 else 1]
        vertices.append(trimesh.transform_points(mesh.vertices, pose))
        triangles.append(faces + vertex_count)
        colours.append(_colours(mesh.visual))
        image = getattr(getattr(mesh.visual, "material", None), "baseColorTexture", None)
        if image is not None and (uv := getattr(mesh.visual, "uv", None)) is not None:
            if id(image) not in images:
                images[id(image)] = as_pixels(image)
            rows = triangle_count + np.arange(len(faces))
            textures.append(Texture(images[id(image)], rows, np.array(uv, np.float32)[faces]))
        vertex_count += len(mesh.vertices)
        triangle_count += len(faces)
    painted = [
        np.full((len(points), 3), _UNPAINTED, np.uint8) if paint is None else paint
        for points, paint in zip(vertices, colours, strict=True)
    ]
    return RawMesh(
        np.concatenate(vertices),
        np.concatenate(triangles),
        np.concatenate(painted) if any(paint is not None for paint in colours) else None,
        tuple(textures),
    )


def _colours(visual: Any) -> np.ndarray | None:
    beside_material = getattr(visual, "vertex_attributes", {}).get("color")
    values = visual.vertex_colors if visual.kind == "vertex" else beside_material
    return None if values is None else as_colours(np.array(values)[:, :3])
