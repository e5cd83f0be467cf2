"""Keeping a model loaded, and placing its landmarks on a scan that belongs to no study."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.formats.scans.table import with_layer
from facemark.placing.options import Device, Method

if TYPE_CHECKING:
    from facemark.placing.model import Model


@lru_cache(maxsize=2)
def kept_model(path: Path, device: Device, checksum: str) -> "Model":
    """Ready to place. The checksum only makes a replaced file load afresh."""
    from facemark.placing.model_file import load_model
    from facemark.placing.pipeline import prepare_model

    prepare_model(model := load_model(path, device))
    return model


def in_layer(scan: Scan, layer: Layer) -> Scan:
    return scan if scan.volume is None or scan.layer is layer else with_layer(scan, layer)


def place_on(scan: Scan, model: "Model", method: Method, unit: Unit | None) -> LandmarkSet:
    """On a CT the model gets the layer that it knows, whichever was read."""
    from facemark.placing.pipeline import place

    scan = in_layer(scan, model.protocol.layer)
    placement = place(scan, model, method, unit)
    return replace(
        placement.landmarks,
        model=f"{model.card.name} {model.checksum[:12]} {method}",
        notes=tuple(dict.fromkeys((*scan.notes, *placement.notes))),
    )
