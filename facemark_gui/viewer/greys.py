"""A CT's values as shades of grey: its range, the usual windows, and a slice as an image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PySide6.QtGui import QImage

from facemark.anatomy.volume import Content, Volume
from facemark_gui.viewer.camera import Camera

_MOST_SAMPLES = 150_000  # of one slice, which take about 30 ms
_WIDEST = 3000.0  # of the automatic window, so that metal does not darken the bone


@dataclass(frozen=True)
class GreyWindow:
    width: float
    level: float

    def greys(self, values: np.ndarray) -> np.ndarray:
        return (255 * ((values - self.level) / self.width + 0.5).clip(0, 1)).astype(np.uint8)


AUTOMATIC = "Automatic"
PRESETS = {  # in Hounsfield units
    "Bone": GreyWindow(2000, 500),
    "Teeth": GreyWindow(4000, 1500),
    "Soft tissue": GreyWindow(400, 40),
}


@dataclass(frozen=True)
class GreyScale:
    automatic: GreyWindow
    is_hounsfield: bool

    @classmethod
    def of(cls, volume: Volume) -> Self:
        from facemark.geometry.thresholds import find_thresholds  # the window starts without

        is_hounsfield = volume.content is Content.CT and find_thresholds(volume.values).hounsfield
        return cls(automatic_window(volume), is_hounsfield)

    @property
    def windows(self) -> dict[str, GreyWindow]:
        return {AUTOMATIC: self.automatic} | (PRESETS if self.is_hounsfield else {})


def some_values(volume: Volume) -> np.ndarray:
    """An even sample of the voxels."""
    stride = max(1, round((volume.values.size / _MOST_SAMPLES) ** (1 / 3)))
    return volume.values[:: min(stride, 1 + len(volume.values) // 50), ::stride, ::stride].ravel()


def automatic_window(volume: Volume) -> GreyWindow:
    low, high = np.percentile(some_values(volume), (5, 99.9)).tolist()
    width = min(high - low, _WIDEST) if high < 10 * _WIDEST else high - low
    return GreyWindow(width or 1, high - width / 2)


def slice_values(volume: Volume, camera: Camera) -> np.ndarray:
    """(H, W) across the camera's view, through its focus, at two samples a voxel at most."""
    size = np.array(camera.size)
    finest = volume.spacing.min() / 2 / camera.pixel
    counts = np.ceil(size / max(np.sqrt(size.prod() / _MOST_SAMPLES), finest, 1)).astype(int)
    centres = [(np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True)]
    return volume.sample(camera.unproject(np.stack(np.meshgrid(*centres), axis=-1)))


def image_of(pixels: np.ndarray) -> QImage:
    """From (H, W) greys, or (H, W, 3 or 4) colours, as bytes."""
    kinds, pixels = QImage.Format, np.ascontiguousarray(pixels)
    depth = pixels[0, 0].size
    kind = {1: kinds.Format_Grayscale8, 3: kinds.Format_RGB888, 4: kinds.Format_RGBA8888}[depth]
    height, width = pixels.shape[:2]
    return QImage(pixels.data, width, height, width * depth, kind).copy()
