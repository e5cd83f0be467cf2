"""Which landmarks an export holds, where not every case has them all."""

from collections.abc import Collection, Sequence
from enum import Enum
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import write_landmarks

_MOST_NAMED = 5


class Gaps(Enum):
    LEAVE = "Leave them empty"
    DROP = "Keep only the landmarks that all these cases have"
    ESTIMATE = "Estimate them, and mark them as estimated"


def write_subset(
    sets: Sequence[LandmarkSet],
    gaps: Gaps,
    unwanted: Collection[str],
    models: Sequence[str],
    path: Path,
) -> list[str]:
    """Write the sets without the `unwanted` codes. Returns sentences on what was done.

    Estimates rest on all the landmarks, wanted or not. `models` are those of the cases.
    """
    notes = []
    if gaps is Gaps.ESTIMATE:
        from facemark.app import estimating  # slow to import

        sets = estimating.with_estimates(sets, estimating.installed(models))
    unwanted = set(unwanted)
    if gaps is Gaps.DROP:
        had = [each.assembled().observed_codes for each in sets]
        unwanted |= {code for each in sets for code in each.codes} - set.intersection(*had)
    sets = [each.select([code for code in each.codes if code not in unwanted]) for each in sets]
    if not any(each.codes for each in sets):
        raise FacemarkError("These cases have none of the chosen landmarks in common.")
    if gaps is Gaps.ESTIMATE:
        count = sum(each.statuses.count(Status.ESTIMATED) for each in sets)
        notes.append(f"{count:,} of its points are estimates.")
        notes += list(filter(None, map(estimating.still_missing, sets)))[:_MOST_NAMED]
    return notes + write_landmarks(sets, path, keep_estimates=gaps is Gaps.ESTIMATE)
