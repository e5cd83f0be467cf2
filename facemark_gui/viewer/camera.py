"""A parallel projection between the scan and the widget.

Screen positions are Qt's logical pixels from the top left, so picking does not depend on the
display's scaling. There is no perspective, so a scale bar holds at every depth.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.geometry.sampling import unit

_RADIANS_A_PIXEL = 0.007


@dataclass(frozen=True, eq=False)
class Camera:
    focus: np.ndarray = field(default_factory=lambda: np.zeros(3))  # shown at the centre
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))  # rows: right, up, to the eye
    pixel: float = 1.0  # in the scan's unit
    size: tuple[int, int] = (1, 1)  # width and height

    @property
    def eye(self) -> np.ndarray:
        return self.axes[2]

    def project(self, points: np.ndarray) -> np.ndarray:
        """Screen positions (..., 2) of points (..., 3)."""
        seen = (points - self.focus) @ self.axes[:2].T / self.pixel
        return np.divide(self.size, 2) + seen * (1, -1)

    def unproject(self, screen: np.ndarray, through: np.ndarray | None = None) -> np.ndarray:
        """Points (..., 3) under screen positions, as deep as `through` or else the focus."""
        seen = (screen - np.divide(self.size, 2)) * (1, -1) * self.pixel
        depth = 0 if through is None else (through - self.focus) @ self.eye
        return self.focus + seen @ self.axes[:2] + depth * self.eye

    def looking_from(self, eye: np.ndarray, up: np.ndarray) -> Self:
        right = unit(np.cross(up, eye))
        return replace(self, axes=np.array([right, np.cross(eye, right), eye]))

    def fitted(self, points: np.ndarray, margin: float = 1.22) -> Self:
        """Centred on points (N, 3), and just far enough to show them all."""
        seen = points @ self.axes.T
        low, high = seen.min(axis=0), seen.max(axis=0)
        pixel = margin * float(((high - low)[:2] / self.size).max())
        return replace(self, focus=(low + high) / 2 @ self.axes, pixel=pixel or self.pixel)

    def turned(self, shift: np.ndarray) -> Self:
        """As if the specimen were rolled under a cursor that moves by `shift`."""
        turn = Rotation.from_rotvec(-_RADIANS_A_PIXEL * (shift[::-1] @ self.axes[:2]))
        return replace(self, axes=self.axes @ turn.as_matrix().T)

    def panned(self, shift: np.ndarray) -> Self:
        return replace(self, focus=self.unproject(np.divide(self.size, 2) - shift))

    def zoomed(self, factor: float, at: np.ndarray) -> Self:
        """What is under the screen position `at` stays there."""
        anchor = self.unproject(at)
        focus = anchor + (self.focus - anchor) / factor
        return replace(self, focus=focus, pixel=self.pixel / factor)

    def towards(self, other: "Camera", share: float) -> Self:
        turn = Rotation.from_matrix(other.axes.T @ self.axes) ** share
        return replace(
            self,
            focus=self.focus + share * (other.focus - self.focus),
            axes=self.axes @ turn.as_matrix().T,
            pixel=self.pixel * (other.pixel / self.pixel) ** share,
        )
