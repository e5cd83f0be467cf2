"""What the report of one case holds, as plain data. Unlike its setting, it is quick to import."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.surface import Surface
from facemark.geometry.measurements import Reading

if TYPE_CHECKING:
    from facemark.analysis.profile.findings import CranialProfile


@dataclass(frozen=True, eq=False)
class CaseReport:
    """All text is printed as given, so none may hold a path or a patient's details."""

    case_id: str
    landmarks: LandmarkSet
    protocol: Protocol
    # By the parts' numbers, in the landmarks' coordinates.
    surfaces: Mapping[int, Surface] = field(default_factory=dict)
    readings: Sequence[Reading] = ()
    examiner: str = ""
    laboratory: str = ""
    agency_number: str = ""
    notes: str = ""  # the examiner's
    profile: "CranialProfile | str | None" = None  # or a sentence on why there is none
    origins: Sequence[tuple[int, str]] = ()  # how many points were made and reviewed in each way
    in_bulk: Sequence[str] = ()  # the points that were confirmed together, and not one by one
    off_surface: Mapping[str, str] = field(default_factory=dict)  # by code, a few words
    plane_points: LandmarkSet | None = None  # where `landmarks` may lack them
    marks: Sequence[tuple[str, str, str]] = ()  # the title, the value and the user's words
    mark_lines: Mapping[str, np.ndarray] = field(default_factory=dict)  # (N, 3) by title
    mark_parts: Mapping[str, Collection[int]] = field(default_factory=dict)  # likewise
    pictures: Sequence[tuple[bytes, str]] = ()  # a PNG, and its caption
    method: Sequence[tuple[str, str]] = ()  # all that it takes to repeat the work
    history: Sequence[tuple[str, str, str]] = ()  # ISO 8601 time in UTC, author, and the change
    model_card: str = ""  # plain text, with the model's data, terms and limits
