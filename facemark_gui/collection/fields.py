"""Filling in the cases' fields from a spreadsheet."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QApplication

from facemark.app.collection import replaced_count, take_fields
from facemark.formats.field_table import FieldTable, parse_fields, read_fields
from facemark.formats.headed_table import TABLE_ENDINGS
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.session import Session

TABLES = f"Tables ({' '.join(f'*{ending}' for ending in TABLE_ENDINGS)})"
_MOST_NAMED = 5


def paste_fields(session: Session, files: Files) -> None:
    _take(session, files, partial(parse_fields, QApplication.clipboard().text()))


def import_fields(session: Session, files: Files) -> None:
    if path := files.existing("Import details", TABLES):
        _take(session, files, partial(read_fields, path))


def _take(session: Session, files: Files, read: Callable[[Sequence[str]], FieldTable]) -> None:
    study = session.study
    assert study
    table = read([case.name for case in study.cases])
    if count := replaced_count(study, table.by_specimen):
        question = f"The table differs from what the cases have in {count} of its cells."
        if not ask.agree(files.parent, "Details", f"{question} Replace those?", "Replace"):
            return
    take_fields(study, table.by_specimen)
    names = dict.fromkeys(name for values in table.by_specimen.values() for name in values)
    text = f"Took {', '.join(names) or 'nothing'} for {len(table.by_specimen)} of the cases."
    if strangers := table.strangers:
        more = len(strangers[_MOST_NAMED:])
        text += f" No case has the ID {', '.join(strangers[:_MOST_NAMED])}"
        text += f", or {more} others." if more else "."
    session.tell(text, Tone.WARNING if strangers else Tone.NOTE)
