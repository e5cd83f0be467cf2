"""Lost bone, drawn as a veil. Nothing is picked or measured on it."""

from collections.abc import Callable

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.surface import Surface
from facemark.geometry.shading import is_inside_out
from facemark.progress import Progress
from facemark_gui.mesh import Mesh
from facemark_gui.viewer.body import Body, Look

COLOUR, KEY = "#4fc3f7", "Mirrored from the other side"
_OPACITY = 0.6


def ghost_body(
    mesh: Mesh, landmarks: LandmarkSet, remark: Callable[[str], object], _: Progress
) -> Body | None:
    """For a thread."""
    from facemark.geometry.ghost import mirrored_ghost  # the window starts without SciPy

    ghost = mirrored_ghost(mesh.surface, landmarks)
    if not len(ghost.vertices):
        remark("Neither side lacks any bone that the other has.")
        return None
    if is_inside_out(mesh.surface, mesh.normals):  # a veil is seen only from its front
        ghost = Surface(ghost.vertices, ghost.triangles[:, ::-1])
    return Body(Mesh.of(ghost), Look(COLOUR, _OPACITY))
