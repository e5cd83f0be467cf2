"""Finding surface landmarks that do not lie on their surface."""

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.geometry.rays import RayCaster

# Of the specimen's diagonal: 1 mm on a skull, which is as well as observers agree on a point.
_TOLERANCE = 1 / 300
_MOST_TOLERANCE_MM = 1.0  # shoulders make a scan larger, but not its skull


class SurfaceGauge:
    """Remembers its answers, since a review moves one point at a time."""

    def __init__(self, rays: RayCaster) -> None:
        self._rays, self._gaps = rays, dict[bytes, float]()

    def off_surface(self, landmarks: LandmarkSet, protocol: Protocol) -> dict[str, str]:
        """By code, words such as "12.3 mm off the surface". An estimate stands for absent bone."""
        codes = tuple(landmark.code for landmark in protocol.landmarks if landmark.on_surface)
        points = zip(codes, landmarks.observed(codes), strict=True)
        placed = {code: point.tobytes() for code, point in points if np.isfinite(point[0])}
        if new := [point for point in placed.values() if point not in self._gaps]:
            gaps = self._rays.gaps(np.frombuffer(b"".join(new)).reshape(-1, 3))
            self._gaps.update(zip(new, gaps.tolist(), strict=True))
        scale, most = landmarks.mm_per_unit, _TOLERANCE * self._rays.diagonal
        most = min(most, _MOST_TOLERANCE_MM / scale) if scale else most
        return {
            code: f"{gap * scale:.1f} mm off the surface" if scale else "off the surface"
            for code, point in placed.items()
            if (gap := self._gaps[point]) > most
        }
