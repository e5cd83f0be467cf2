"""Anatomical landmarks on head CT, skull meshes and face scans. See docs/api.md.

The names below load on first use, since every command and the window import this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "EXAMPLE",
    "FacemarkError",
    "LandmarkSet",
    "Measurements",
    "Scan",
    "Status",
    "load_model",
    "measure",
    "place",
    "read_landmarks",
    "read_scan",
    "write_landmarks",
    "write_measurements",
]

if TYPE_CHECKING:
    from facemark.api import (
        EXAMPLE,
        FacemarkError,
        LandmarkSet,
        Measurements,
        Scan,
        Status,
        load_model,
        measure,
        place,
        read_landmarks,
        read_scan,
        write_landmarks,
        write_measurements,
    )
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'facemark' has no attribute {name!r}")
        return getattr(import_module("facemark.api"), name)

    def __dir__() -> list[str]:
        return __all__
