"""From a volume to the scan of its bone or skin."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Layer, Surface
from facemark.anatomy.volume import Content, Volume
from facemark.errors import FacemarkError
from facemark.geometry.contour import contour, contour_mask
from facemark.geometry.debris import bone_debris, mask_debris, skin_debris
from facemark.geometry.thresholds import find_thresholds
from facemark.progress import Progress, silent, stage

THICK_SLICE_MM = 2.0
SOLID_MM = 60.0


def extract(
    name: str,
    volume: Volume,
    layer: Layer = Layer.BONE,
    threshold: float | None = None,
    progress: Progress = silent,
) -> Scan:
    """The specimen `name` as one surface of `volume`; a mask has only the one."""
    notes = (*volume.notes, *_slice_notes(volume))
    if volume.content is Content.MASK:
        surface = contour_mask(volume, stage(progress, 0, 0.7))
        if not len(surface.triangles):
            raise FacemarkError(f"{name} is an empty mask.")
        surface, debris = _split(surface, mask_debris(surface, volume))
        return _scan(name, volume, surface, debris, notes)
    if volume.content is Content.MRI and layer == Layer.BONE:
        raise FacemarkError(f"{name} is an MRI, which does not show bone.")

    thresholds = find_thresholds(volume.values)
    if threshold is None:
        threshold = thresholds.bone if layer == Layer.BONE else thresholds.skin
        if not thresholds.hounsfield:
            if layer == Layer.BONE and _has_solid_block(volume, threshold):
                raise FacemarkError(
                    f"{name} looks like an MRI, as no bone stands out; "
                    "if it is a CT, give a threshold."
                )
            notes += (
                "The grey values are not Hounsfield units; "
                f"the {layer} threshold of {threshold:.4g} was estimated from them.",
            )
    elif not math.isfinite(threshold):
        raise FacemarkError(f"{name} cannot be read at a threshold of {threshold}.")
    surface = contour(volume, threshold, stage(progress, 0, 0.6))
    if not len(surface.triangles):
        raise FacemarkError(f"{name} shows no {layer}: no voxel reaches {threshold:.4g}.")

    progress(0.6, "Setting the table aside")
    if layer == Layer.BONE:
        surface, debris = _split(surface, bone_debris(surface, volume, thresholds))
    else:
        is_debris, is_hollow = skin_debris(surface, volume, thresholds)
        surface, debris = _split(surface.part(~is_hollow), is_debris[~is_hollow])
    scan = _scan(name, volume, surface, debris, notes)
    return replace(scan, volume=volume, layer=Layer(layer), threshold=threshold)


def _scan(
    name: str, volume: Volume, surface: Surface, debris: Surface | None, notes: tuple[str, ...]
) -> Scan:
    frame = Frame.LPS if volume.oriented else None
    return Scan(
        *(name, surface, frame, Unit.MM, debris, notes),
        from_voxels=True,
        sides_unknown=not frame,
        voxel_size=tuple(volume.spacing[::-1].tolist()),
    )


def _has_solid_block(volume: Volume, threshold: float) -> bool:
    """Whether some cube is filled that is thicker than any bone of the head."""
    strides = (SOLID_MM / 10 / volume.spacing).round().astype(int).clip(min=1)
    filled = volume.values[tuple(slice(None, None, stride) for stride in strides)] >= threshold
    size = np.ceil(SOLID_MM / (strides * volume.spacing)).astype(int)
    return bool(ndimage.uniform_filter(filled, size, np.float32, "constant").max() > 0.9)


def _split(surface: Surface, is_debris: np.ndarray) -> tuple[Surface, Surface | None]:
    if is_debris.all() or not is_debris.any():
        return surface, None
    return surface.part(~is_debris), surface.part(is_debris)


def _slice_notes(volume: Volume) -> list[str]:
    """What about the slices limits the surface, or was corrected."""
    notes = []
    across = volume.origins[-1] - volume.origins[0]
    tilt = np.degrees(np.arccos(min(1, across @ volume.normal / np.linalg.norm(across))))
    if tilt > 0.5:
        notes.append(f"A gantry tilt of {tilt:.1f} degrees was corrected.")
    if (coarsest := volume.spacing.max()) > THICK_SLICE_MM:
        notes.append(
            f"The slices are thick ({coarsest:.1f} mm apart), "
            f"so the surface may be off by {coarsest / 2:.1f} mm."
        )
    if volume.has_gap:
        notes.append(
            f"Slices are missing or unevenly spaced: the widest gap is {volume.gaps.max():.1f} "
            "mm, and the surface across it is interpolated."
        )
    return notes
