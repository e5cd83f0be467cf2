"""One observer's landmarks on one case, as the log has them.

The log is the autosave, the undo stack and the audit trail. Undoing appends the reverse of an
edit, so nothing is ever taken out of it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.study.database import Database
from facemark.study.edits import Action, Changes, Edit, Point, Setting

MAIN = ""  # the observer of a case's own sheet; blind observers have names


class Sheet:
    """Every method that changes it has reached the disk when it returns.

    Such a method returns its Edit, or None if there was nothing to change.
    """

    def __init__(
        self, database: Database, case_key: int, observer: str, author: Callable[[], str]
    ) -> None:
        self.observer = observer
        self.points: dict[str, Point] = {}
        self.settings: dict[str, float] = {}
        self.log: list[Edit] = []
        self.undoable: list[Edit] = []
        self.redoable: list[Edit] = []
        self._database, self._case_key, self._author = database, case_key, author
        for who, time, action, changes, detail, prediction in database.read(
            "SELECT author, time, action, changes, detail, prediction FROM edits"
            " WHERE case_key = ? AND observer = ? ORDER BY id",
            case_key,
            observer,
        ):
            with database.decoding():
                changed = Changes.from_text(changes)
                self._apply(Edit(who, time, Action(action), changed, detail, prediction))

    @property
    def prediction(self) -> int | None:
        """The id of the latest prediction that has not been undone."""
        return next((edit.prediction for edit in reversed(self.undoable) if edit.prediction), None)

    def is_settled(self, code: str) -> bool:
        return code in self.points and self.points[code].settled

    def is_reviewed(self, code: str) -> bool:
        """An imported point is safe from the model, but nobody here has looked at it."""
        return self.is_settled(code) and self.points[code].status is not Status.IMPORTED

    def position(self, code: str) -> np.ndarray | None:
        point = self.points.get(code)
        return np.array(point.position) if point and point.position else None

    def place(self, code: str, position: np.ndarray, *, nudged: bool = False) -> Edit | None:
        is_new = self.position(code) is None
        action = Action.NUDGE if nudged else Action.PLACE if is_new else Action.MOVE
        return self._set(action, {code: _by_person(Status.MANUAL, position)})

    def confirm(self, code: str) -> Edit | None:
        return self._set(Action.CONFIRM, self._accepted([code]))

    def confirm_all(self, codes: Iterable[str]) -> Edit | None:
        """Accept, as one bulk action, all that is not in doubt.

        That a model did not find a point is no proof that it is absent, so a person must look.
        """
        sure = (Status.PREDICTED, Status.IMPORTED)
        chosen = [
            code for code in codes if code in self.points and self.points[code].status in sure
        ]
        return self._set(Action.CONFIRM_ALL, self._accepted(chosen), "bulk action")

    def mark_missing(self, code: str) -> Edit | None:
        return self._set(Action.MARK_MISSING, {code: Point(Status.MISSING, settled=True)})

    def estimate(self, code: str, position: np.ndarray) -> Edit | None:
        return self._set(Action.MIRROR, {code: _by_person(Status.ESTIMATED, position)})

    def take_import(self, points: Mapping[str, Point]) -> Edit | None:
        """Take a file's points, except over those that were reviewed here."""
        unreviewed = (Status.PREDICTED, Status.DOUBTFUL)
        taken = {
            code: replace(point, settled=point.status not in unreviewed)
            for code, point in points.items()
            if not self.is_reviewed(code)
        }
        return self._set(Action.IMPORT, taken)

    def take_prediction(
        self, points: Mapping[str, Point], prediction: int, detail: str
    ) -> Edit | None:
        """Take a model's points, except over those that are settled."""
        free = {code: point for code, point in points.items() if not self.is_settled(code)}
        return self._set(Action.AUTO_PLACE, free, detail, prediction)

    def adjust(self, setting: Setting, value: float | None, detail: str) -> Edit | None:
        before = self.settings.get(setting)
        if value == before:
            return None
        action = Action.SCALE if setting is Setting.SCALE else Action.THRESHOLD
        return self._record(action, Changes(settings={setting: (before, value)}), detail)

    def undo(self) -> Edit | None:
        if not self.undoable:
            return None
        return self._record(
            Action.UNDO, self.undoable[-1].changes.reversed(), self.undoable[-1].title
        )

    def redo(self) -> Edit | None:
        if not self.redoable:
            return None
        return self._record(Action.REDO, self.redoable[-1].changes, self.redoable[-1].title)

    def _accepted(self, codes: Iterable[str]) -> dict[str, Point]:
        """Accepting never turns an estimate into an observation, nor hides who placed a point."""
        confirmable = (Status.PREDICTED, Status.DOUBTFUL, Status.IMPORTED)
        return {
            code: replace(
                point,
                status=Status.CONFIRMED if point.status in confirmable else point.status,
                settled=True,
            )
            for code in codes
            if (point := self.points.get(code))
        }

    def _set(
        self,
        action: Action,
        points: Mapping[str, Point],
        detail: str = "",
        prediction: int | None = None,
    ) -> Edit | None:
        pairs: dict[str, tuple[Point | None, Point | None]] = {
            code: (self.points.get(code), point)
            for code, point in points.items()
            if self.points.get(code) != point
        }
        return self._record(action, Changes(pairs), detail, prediction) if pairs else None

    def _record(
        self, action: Action, changes: Changes, detail: str, prediction: int | None = None
    ) -> Edit:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        edit = Edit(self.observer or self._author(), time, action, changes, detail, prediction)
        self._database.write(
            "INSERT INTO edits (case_key, observer, author, time, action, changes, detail,"
            " prediction) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._case_key, self.observer, edit.author, time),
            *(action, changes.to_text(), detail, prediction),
        )
        self._apply(edit)  # only now, so that a failed write changes nothing
        return edit

    def _apply(self, edit: Edit) -> None:
        self.log.append(edit)
        _update(self.points, edit.changes.points)
        _update(self.settings, edit.changes.settings)
        if edit.action is Action.UNDO:
            self.redoable.append(self.undoable.pop())
        elif edit.action is Action.REDO:
            self.undoable.append(self.redoable.pop())
        else:
            self.undoable.append(edit)
            self.redoable.clear()


def _by_person(status: Status, position: np.ndarray) -> Point:
    x, y, z = (float(value) for value in position)
    return Point(status, (x, y, z), settled=True)


def _update(state: dict, pairs: Mapping[str, tuple]) -> None:
    for key, (_, after) in pairs.items():
        if after is None:
            del state[key]
        else:
            state[key] = after
