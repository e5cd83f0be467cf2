"""Where an instrument touched the bone, for a measurement that landmarks alone do not give."""

from dataclasses import dataclass

from facemark.anatomy.space import Position


@dataclass(frozen=True)
class Contacts:
    """Both fields are in the coordinates that the landmarks had when the instrument was set.

    `resting_on` ties the contacts to the landmarks, so they need no change when the whole set is
    turned or scaled, and are known to be stale when one of those landmarks moves.
    """

    touched: tuple[Position, ...]  # the ends of a length, or an angle's arm, vertex and arm
    resting_on: tuple[Position, ...]  # the measurement's own points, in their order
