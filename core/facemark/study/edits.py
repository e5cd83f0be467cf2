"""The entries of a study's log: what changed, from what, to what, by whom and when."""

from enum import StrEnum
from typing import Any, TypeVar

from msgspec import Struct, structs

from facemark.anatomy.assembly import Join, Seat
from facemark.anatomy.contacts import Contacts
from facemark.anatomy.protocol import Measurement
from facemark.anatomy.space import Unit
from facemark.geometry.cropping import Crop
from facemark.geometry.splitting import ChosenPiece
from facemark.study.annotations import Curve, Mark, Point

K = TypeVar("K")
V = TypeVar("V")
Table = dict[K, tuple[V | None, V | None]]  # before and after, where None stands for "not set"
_FORMAT_1_VOXEL = (1.0, 1.0, 1.0)  # what its scans were read with, if they stated no size


class Operation(StrEnum):
    AUTO_PLACE = "auto-place"
    PLACE = "place"
    MOVE = "move"
    NUDGE = "nudge"
    CONFIRM = "confirm"
    CONFIRM_ALL = "confirm all"
    MARK_MISSING = "mark missing"
    MIRROR = "mirror"
    IMPORT = "import"
    CARRY = "carry"
    DRAW = "draw"
    CHANGE = "change"
    ERASE = "erase"
    SCALE = "set scale"
    THRESHOLD = "set threshold"
    VOXEL_SIZE = "set voxel size"
    CONVERT = "convert to millimetres"
    MIRROR_SCAN = "mirror the scan"
    HIDE = "hide a region of the scan"
    UNHIDE = "show the whole scan again"
    KEEP_PICTURE = "keep a picture"
    DROP_PICTURE = "drop a picture"
    ADD_PART = "add a part"
    MOVE_PART = "move a part"
    SPLIT = "split"
    REMOVE_PART = "remove"
    ASSEMBLE = "assemble"
    SEAT_PART = "seat"
    OPEN_JAW = "open the jaw"
    SET_FIELDS = "set"
    USE = "use"
    RENAME = "change the ID"
    REMOVE_CASE = "remove a case"
    RESTORE_CASE = "bring back a case"
    ADD_MEASUREMENT = "add the measurement"
    REMOVE_MEASUREMENT = "remove the measurement"
    UNDO = "undo"
    REDO = "redo"


class Seating(Struct, frozen=True, omit_defaults=True):
    """What a part's `transform` is worth."""

    seat: Seat  # with its jaw closed; without a transform while the part is loose
    # Millimetres to a unit of its file and of the first part's at the time, negative if mirrored.
    scales: tuple[float, float]
    by_hand: bool = False
    opening: float = 0.0  # of a jaw, in degrees
    joins: tuple[Join, ...] = ()  # between the numbers of parts
    unit: Unit | None = None  # in which the assembly knew a scan that states none


class PartState(Struct, frozen=True, omit_defaults=True):
    """How one part's scan is read, and where it lies in its case."""

    scan: int  # a row of the study's scans
    scale: float | None = None  # millimetres to a unit of the scan, where a person has set that
    threshold: float | None = None
    voxel_size: tuple[float, float, float] | None = None  # in mm, where the file states none
    mirrored: bool = False  # the file holds a mirror image, which x -> -x puts right
    transform: tuple[float, ...] | None = None  # the 3 x 4 of a rigid motion in mm, row by row
    prediction: int | None = None  # a row of the study's predictions
    crops: tuple[Crop, ...] = ()  # what a person has hidden, in the coordinates of the file
    pieces: tuple[ChosenPiece, ...] = ()  # likewise; the first is of the scan, the next of that
    seating: Seating | None = None

    @property
    def bone(self) -> tuple:
        """Differs once the same coordinates in its file stand for other bone, or another side."""
        return self.pieces, self.mirrored, self.voxel_size or _FORMAT_1_VOXEL


class Changes(Struct, frozen=True, omit_defaults=True):
    """One table for each of `State`."""

    points: Table[str, Point] = {}
    curves: Table[str, Curve] = {}
    marks: Table[str, Mark] = {}
    contacts: Table[str, Contacts] = {}
    pictures: Table[int, str] = {}
    parts: Table[int, PartState] = {}
    fields: Table[str, str] = {}
    setups: Table[int, int] = {}
    names: Table[int, str] = {}
    removed: Table[int, bool] = {}
    measurements: Table[str, Measurement] = {}

    def reversed(self) -> "Changes":
        tables = structs.astuple(self)
        return Changes(*({key: pair[::-1] for key, pair in each.items()} for each in tables))


class State(Struct, omit_defaults=True):
    """What a log has come to. A blind observer's log has only annotations."""

    points: dict[str, Point] = {}  # by code
    curves: dict[str, Curve] = {}  # by code
    marks: dict[str, Mark] = {}  # by title
    contacts: dict[str, Contacts] = {}  # by the measurement's code
    pictures: dict[int, str] = {}  # captions, by the row of the study's pictures
    parts: dict[int, PartState] = {}  # numbered from 0
    fields: dict[str, str] = {}
    # By the case's key. In the study's own log, key 0 is for the scans that are added next.
    setups: dict[int, int] = {}  # a row of the study's setups
    names: dict[int, str] = {}
    # Only in the study's own log.
    removed: dict[int, bool] = {}
    measurements: dict[str, Measurement] = {}  # by code

    def changes_to(self, **wanted: dict[Any, Any]) -> Changes:
        """For each table the values wanted, where None takes an entry away."""
        tables = {}
        for table, values in wanted.items():
            now = getattr(self, table)
            tables[table] = {k: (now.get(k), v) for k, v in values.items() if now.get(k) != v}
        return Changes(**tables)

    def apply(self, changes: Changes) -> None:
        for values, pairs in zip(structs.astuple(self), structs.astuple(changes), strict=True):
            for key, (_, after) in pairs.items():
                if after is None:
                    del values[key]
                else:
                    values[key] = after


class Edit(Struct, frozen=True):
    number: int  # grows through the whole study
    author: str
    time: str  # ISO 8601, UTC
    action: Operation
    changes: Changes
    detail: str = ""  # never a file's name or path, nor a field's value
    target: int | None = None  # the number of the edit that an undo or a redo concerns

    @property
    def title(self) -> str:
        """A few words for a menu or a list, such as "move po_L"."""
        codes = self.subjects
        if not codes:
            return f"{self.action} {self.detail}".strip()
        subject = codes[0] if len(codes) == 1 else f"({len(codes)} landmarks)"
        return f"{self.action} {subject}"

    @property
    def subjects(self) -> list[str]:
        """The landmarks that it is about, without those that merely followed."""
        codes = list(self.changes.points)
        if self.action in (Operation.PLACE, Operation.MOVE, Operation.NUDGE):
            return codes[:1]
        if self.action in (Operation.DRAW, Operation.ERASE):  # its detail names the curve
            return []
        of_the_whole = (
            Operation.UNDO,
            Operation.REDO,
            Operation.MIRROR_SCAN,
            Operation.VOXEL_SIZE,
            Operation.CONVERT,
            Operation.SPLIT,
            Operation.REMOVE_PART,
        )
        return [] if self.action in of_the_whole else codes
