"""Where bone and skin begin, in the grey values of one volume."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.volume import AIR_HU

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


def find_thresholds(values: np.ndarray) -> Thresholds:
    """Fixed thresholds for a true CT; otherwise the same, rescaled to this scan's air and flesh."""
    stride = max(1, round((values.size / _SAMPLES) ** (1 / 3)))
    sample = values[:: min(stride, 1 + len(values) // 16), ::stride, ::stride].astype(float).ravel()
    sample = _without_padding(sample).clip(max=np.quantile(sample, 0.9995))
    if sample.min() == sample.max():
        return Thresholds(SKIN_HU, BONE_HU, DENSE_HU, hounsfield=True, fleshed=True)
    split = _otsu(sample)
    darker = sample[sample <= split]
    air = float(np.quantile(darker, 0.1))
    matter = sample[sample > air + 0.3 * (_peak(sample[sample > split]) - air)]
    air = _peak(sample[sample < matter.min()])
    commonest = _peak(matter)
    contrast = commonest - air
    narrow = np.mean(abs(matter - commonest) < 0.15 * contrast) > 0.3
    air_is_true = abs(air - AIR_HU) < 120

    if narrow and air < -700 and abs(commonest - 20) < 130:
        return Thresholds(SKIN_HU, BONE_HU, DENSE_HU, hounsfield=True, fleshed=True)
    if narrow and np.mean(matter > commonest + 0.35 * contrast) > 0.01:
        skin, bone, dense = (
            commonest + contrast * hu / 1000 for hu in (SKIN_HU, BONE_HU, DENSE_HU)
        )
        return Thresholds(skin, bone, dense, hounsfield=False, fleshed=True)
    edge = (air + float(np.median(matter))) / 2
    if air_is_true:
        return Thresholds(SKIN_HU, min(edge, BONE_HU), DENSE_HU, hounsfield=True, fleshed=False)
    return Thresholds(edge, edge, commonest, hounsfield=False, fleshed=False)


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
    return float(edges[1 + np.argmax(moment**2 / (weight * (1 - weight)))])
