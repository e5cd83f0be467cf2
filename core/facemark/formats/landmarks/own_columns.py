"""The columns that only Facemark's own tables have, as the fields of a `LandmarkSet`."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import compress
from typing import Any, TypeVar

import msgspec

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import CurvePoints, Form
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.formats.landmarks.points import BLANKS, MalformedError, number, quoted
from facemark.formats.spreadsheet import NOTE_SEPARATOR

OWN_ROLES = {"scale", "guessed", "model", "notes", "reason", "contacts"}
OWN_ROLES |= {"curve", "form", "start", "end", "part", "fit", "join"}
_NO = {"no", "false", "0", *BLANKS}
Word = TypeVar("Word", bound=StrEnum)


class OwnColumns:
    """One specimen's cells, by their role. Its rows start in `line`."""

    def __init__(
        self, cells: Mapping[str, Sequence[str]], codes: tuple[str, ...], line: int
    ) -> None:
        self._cells, self._codes, self._where = cells, codes, f"the specimen from line {line}"

    def size(self) -> dict[str, Any]:
        stated = (cell for cell in self._stated("scale") if cell.lower() not in BLANKS)
        scales = {number(cell, self._where) for cell in stated}
        if len(scales) > 1 or min(scales, default=1) <= 0:
            raise MalformedError(f"{self._where} does not have one mm_per_unit, above zero")
        is_guessed = any(cell.lower() not in _NO for cell in self._stated("guessed"))
        return {"scale": min(scales, default=None), "unit_guessed": is_guessed}

    def remarks(self) -> dict[str, Any]:
        """Of a table with a row for each landmark."""
        notes = NOTE_SEPARATOR.join(self._stated("notes")).split(NOTE_SEPARATOR)
        return {
            "model": next(iter(self._stated("model")), ""),
            "notes": tuple(filter(None, notes)),
            "reasons": self._by_code("reason"),
            "contacts": self._contacts(),
            "parts": (parts := self._parts()),
            "fits": self._fits(parts) if parts else {},
            "curves": self._curves(),
        }

    def _contacts(self) -> dict[str, Contacts]:
        """Other tables may have a column of that name, and what rests on these is only missing."""
        try:
            cell = next(iter(self._stated("contacts")), "{}")
            return msgspec.json.decode(cell, type=dict[str, Contacts])
        except ValueError:
            return {}

    def _parts(self) -> dict[str, int]:
        """The table counts them from 1."""
        numbers = {code: number(cell, self._where) for code, cell in self._by_code("part").items()}
        return {code: int(each) - 1 for code, each in numbers.items() if each > 1}

    def _fits(self, parts: dict[str, int]) -> dict[int, PartFit]:
        radii, fits = self._by_code("join"), {}
        for code, status in self._words("fit", PartStatus).items():
            radius = number(radii.get(code, ""), self._where)
            fits[parts.get(code, 0)] = PartFit(status, radius if radius >= 0 else None)
        return fits

    def _curves(self) -> dict[str, CurvePoints]:
        along: dict[str, list[str]] = {}
        for code, curve in self._by_code("curve").items():
            along.setdefault(curve, []).append(code)
        if not along:
            return {}
        forms, starts, ends = self._words("form", Form), *map(self._by_code, ("start", "end"))
        return {
            name: CurvePoints(
                (first, *rest),
                forms.get(first, Form.OPEN),
                starts.get(first, ""),
                ends.get(first, ""),
            )
            for name, (first, *rest) in along.items()
        }

    def _words(self, role: str, choices: type[Word]) -> dict[str, Word]:
        cells = self._by_code(role)
        if unknown := set(cells.values()) - set(choices):
            raise MalformedError(f"{quoted(min(unknown))} is not one of {', '.join(choices)}")
        return {code: choices(cell) for code, cell in cells.items()}

    def _stated(self, role: str) -> list[str]:
        """The different things that a column says. R writes NA where it read an empty cell."""
        return [cell for cell in dict.fromkeys(self._cells.get(role, ())) if cell not in ("", "NA")]

    def _by_code(self, role: str) -> dict[str, str]:
        cells = self._cells.get(role, ())
        filled = compress(zip(self._codes, cells, strict=False), cells)
        return {code: cell for code, cell in filled if cell != "NA"}
