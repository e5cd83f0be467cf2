"""The choices that callers make. No torch here: the window and `--help` read this."""

from enum import StrEnum

MOST_MINUTES = 7 * 24 * 60  # of training


class Method(StrEnum):
    FULL = "full"
    HEATMAP = "heatmap"  # Wang et al. alone, once the pose is found
    REGRESSOR = "regressor"  # Jiao et al. alone, likewise


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"
