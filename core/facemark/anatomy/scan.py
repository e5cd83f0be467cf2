"""What one input file or DICOM folder holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Layer, Surface
from facemark.anatomy.volume import Volume

SLICES_MISSING = "slices are missing here"


@dataclass(frozen=True, eq=False)
class Scan:
    """One specimen. Volumes are in patient LPS millimetres, meshes in the file's coordinates."""

    name: str
    surface: Surface  # what landmarks are placed on
    frame: Frame | None = None  # None where the file does not say
    unit: Unit | None = None
    debris: Surface | None = None  # a CT's table and specks of noise
    notes: tuple[str, ...] = ()  # sentences to show with any result
    volume: Volume | None = None  # the voxels behind the surface; None for a mesh or a mask
    layer: Layer | None = None  # which surface of the volume this is
    threshold: float | None = None  # the volume's value on the surface
    from_voxels: bool = False  # true of a mask too, so a flat face is where the scan ends
    sides_unknown: bool = False  # a volume without an orientation, which may be a mirror image
    voxel_size: tuple[float, ...] = ()  # in mm along columns, rows and slices; of a mask too
    # Of joined CT pieces, which have no `volume`: the voxels that hold within a ball, if any do.
    volume_within: Callable[[np.ndarray, float], Volume | None] | None = None

    def around(self, centre: np.ndarray, radius: float) -> "Scan":
        """For reading the voxels near a point (3,)."""
        within = self.volume_within
        return replace(self, volume=within(centre, radius)) if within else self

    def doubting_gaps(self, landmarks: LandmarkSet) -> LandmarkSet:
        """With the points doubtful that lie where slices are missing."""
        unseen = self.volume.at_missing_slices(landmarks.positions) if self.volume else ()
        codes = compress(landmarks.codes, unseen)
        return landmarks.doubting(dict.fromkeys(codes, SLICES_MISSING))

    def mirrored(self) -> "Scan":
        """The mirror image, with x turned to -x. Mirroring twice gives the scan back exactly."""
        return replace(
            self,
            surface=self.surface.mirrored(),
            debris=self.debris.mirrored() if self.debris else None,
            volume=self.volume.mirrored() if self.volume else None,
        )
