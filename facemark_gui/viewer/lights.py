"""Three lamps that turn with the camera. Their number is fixed, as another needs a new shader."""

import numpy as np
from vtkmodules.vtkRenderingCore import vtkLight, vtkRenderer

# For each lamp: its bearing on screen, clockwise from the top, and its height above the screen,
# both in degrees; and its strength.
_STUDIO = ((-35, 48, 0.6), (110, 25, 0.2), (0, 90, 0.33))
_RAKING = ((0, 14, 0.9), (180, 25, 0.0), (0, 90, 0.2))


class Lights:
    def __init__(self, renderer: vtkRenderer) -> None:
        self._lamps = [vtkLight() for _ in _STUDIO]
        for lamp in self._lamps:
            lamp.SetLightTypeToCameraLight()
            renderer.AddLight(lamp)
        self.rake(None)

    def rake(self, bearing: float | None) -> None:
        """Light from low down at that bearing, or with None the usual light."""
        plan = _STUDIO if bearing is None else _RAKING
        for lamp, (offset, height, strength) in zip(self._lamps, plan, strict=True):
            around, up = np.radians([offset + (bearing or 0), height])
            lamp.SetPosition(np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up))
            lamp.SetIntensity(strength)
