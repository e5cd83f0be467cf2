"""A small picture of where a landmark lies on the example skull."""

from functools import cache

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Landmark
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import EXTENDED_MARKS, EXTENDED_SKULL, shipped_protocol
from facemark.formats.scans.table import read_scan
from facemark.geometry.sampling import unit
from facemark_gui.mesh import Mesh
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.greys import image_of
from facemark_gui.viewer.sight import Sight
from facemark_resources import EXAMPLE

_PIXELS = 200
_BONE, _SHADOW, _DOT = np.array([246, 236, 214]), np.array([50, 42, 34]), "#e5252a"
# The familiar views, in LPS: front, the two three-quarters, the sides, back, top and base.
_EYES = unit(
    np.array(
        [
            *((0, -1, 0), (1, -1, 0), (-1, -1, 0), (1, 0, 0), (-1, 0, 0)),
            *((0, 1, 0), (0, 0.01, 1), (0, 0.3, -1)),
        ]
    )
)


@cache
def has_example(landmark: Landmark) -> bool:
    """A lab's own landmark may have the code of another."""
    known = {(each.code, each.name) for each in shipped_protocol(EXTENDED_SKULL).landmarks}
    return (landmark.code, landmark.name) in known


@cache
def example_picture(code: str) -> QImage:
    """For a thread. The background is clear."""
    from facemark.geometry.depth_image import depth_image, shaded  # the window starts without

    mesh, landmarks = _example()
    (point,) = landmarks.observed((code,))
    best = Sight(mesh, Camera()).outlook(point).direction
    cameras = [
        Camera(size=(_PIXELS, _PIXELS)).looking_from(
            eye, np.array((0, 0, 1) if abs(eye[2]) < 0.9 else (0, -1, 0))
        )
        for eye in _EYES[np.argsort(-_EYES @ best)]
    ]
    seeing = (each for each in cameras[:3] if Sight(mesh, each).sees(point[None])[0])
    camera = next(seeing, cameras[0]).fitted(mesh.outline, margin=1.08)
    vertices = mesh.surface.vertices
    seen = np.column_stack([camera.project(vertices), vertices @ camera.eye / camera.pixel])
    light = shaded(depth_image(seen, mesh.surface.triangles, _PIXELS))[..., None]
    colours = _SHADOW + np.nan_to_num(light) * (_BONE - _SHADOW)
    image = image_of(np.dstack([colours.clip(0, 255), 255 * np.isfinite(light)]).astype(np.uint8))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("white"), 2.5))
        painter.setBrush(QColor(_DOT))
        painter.drawEllipse(QPointF(*camera.project(point)), 8, 8)
    return image


@cache
def _example() -> tuple[Mesh, LandmarkSet]:
    return Mesh.of(read_scan(EXAMPLE).surface), read_landmarks(EXTENDED_MARKS)[0]
