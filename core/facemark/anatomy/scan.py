"""What one input file or DICOM folder holds."""

from dataclasses import dataclass

from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface


@dataclass(frozen=True, eq=False)
class Scan:
    """One specimen. Volumes are in patient LPS millimetres, meshes in the file's coordinates."""

    name: str
    surface: Surface  # what landmarks are placed on
    frame: Frame | None = None  # None where the file does not say
    unit: Unit | None = None
    debris: Surface | None = None  # a CT's table and specks of noise
    notes: tuple[str, ...] = ()  # sentences to show with any result
