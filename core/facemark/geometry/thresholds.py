"""Where bone and skin begin, in the grey values of one volume."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from facemark.anatomy.volume import AIR_HU
from facemark.anatomy.voxels import Voxels

BONE_HU = 300.0
SKIN_HU = -500.0
DENSE_HU = 800.0
_SAMPLES = 300_000
_BINS = 256


@dataclass(frozen=True)
class Thresholds:
    skin: float
    bone: float
    dense: float  # reached by compact bone, teeth and metal, but not by plastic or noise
    hounsfield: bool  # False where air and soft tissue are not at their Hounsfield values
    fleshed: bool  # False for dry bone


_TRUE_CT = Thresholds(SKIN_HU, BONE_HU, DENSE_HU, hounsfield=True, fleshed=True)


def find_thresholds(values: Voxels) -> Thresholds:
    """Fixed thresholds for a true CT; otherwise the same, rescaled to this scan's air and flesh."""
    stride = max(1, round((values.size / _SAMPLES) ** (1 / 3)))
    grid = values[:: min(stride, 1 + len(values) // 16), ::stride, ::stride].astype(float)
    sample = _without_padding(grid.ravel()).clip(max=np.quantile(grid, 0.9995))  # caps metal
    if sample.min() == sample.max():
        return _TRUE_CT
    split = _otsu(sample)
    darkest, bright = np.quantile(sample[sample <= split], 0.1), _peak(sample[sample > split])
    faintest = darkest + 0.3 * (bright - darkest)
    air, matter = _peak(sample[sample <= faintest]), sample[sample > faintest]
    flesh, middle = _flesh(matter, air), float(np.median(matter))

    if flesh is not None and air < -700 and abs(flesh - 20) < 130:
        return _TRUE_CT
    if (
        flesh is not None
        and _is_bulky(grid > faintest)
        and np.mean(matter > flesh + 0.35 * (flesh - air)) > 0.02
    ):
        skin, bone, dense = (
            flesh + (flesh - air) * hu / 1000 for hu in (SKIN_HU, BONE_HU, DENSE_HU)
        )
        return Thresholds(skin, bone, dense, hounsfield=False, fleshed=True)
    edge = (air + middle) / 2  # dry bone borders on air, so its surface lies at a lower value
    if abs(air - AIR_HU) > 120:
        return Thresholds(edge, edge, middle, hounsfield=False, fleshed=False)
    bone = min(edge, BONE_HU) if middle > BONE_HU else BONE_HU  # else it may be dried tissue
    return Thresholds(SKIN_HU, bone, DENSE_HU, hounsfield=True, fleshed=False)


def _flesh(matter: np.ndarray, air: float) -> float | None:
    """The darkest narrow peak that holds much of the matter, if there is one."""
    ordered = np.sort(matter)
    centres = ordered[:: 1 + len(ordered) // 200]
    width = 0.12 * (centres - air)
    below, low, high, above = (
        np.searchsorted(ordered, centres + side * width) for side in (-3, -1, 1, 3)
    )
    within = high - low
    peaks = centres[
        (within > 0.15 * len(ordered)) & (within > 2 * np.maximum(low - below, above - high))
    ]
    return float(np.median(peaks[peaks - air < 1.25 * (peaks[0] - air)])) if len(peaks) else None


def _is_bulky(matter: np.ndarray) -> bool:
    """A head is; a table or a dry skull is made of thin walls."""
    size = [max(3, side // 14) for side in matter.shape]
    return bool(ndimage.minimum_filter(matter, size).sum() > 0.3 * matter.sum())


def _without_padding(sample: np.ndarray) -> np.ndarray:
    """Scanners fill the corners, outside their round field, with a value far below air."""
    return sample[sample > 1.2 * AIR_HU] if np.mean(sample > 1.2 * AIR_HU) > 0.4 else sample


def _peak(sample: np.ndarray) -> float:
    """The commonest value."""
    counts, edges = np.histogram(sample, _BINS // 4)
    best = counts.argmax()
    return float(np.median(sample[(sample >= edges[best]) & (sample <= edges[best + 1])]))


def _otsu(sample: np.ndarray) -> float:
    """The value that best parts the sample in two."""
    counts, edges = np.histogram(sample, _BINS)
    weight = np.cumsum(counts)[:-1] / len(sample)
    moment = np.cumsum(counts * (edges[:-1] - edges[:-1] @ counts / len(sample)))[:-1]
    return float(edges[np.argmax(moment**2 / (weight * (1 - weight))) + 1])
