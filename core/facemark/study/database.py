"""The SQLite file under a study: its layout, its lock, and its faults in plain words."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from facemark.errors import FacemarkError
from facemark.files import atomic_write

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"FcMk")

_LAYOUT = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE protocols (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE cases (
    key INTEGER PRIMARY KEY, name TEXT NOT NULL, path TEXT NOT NULL, relative_path TEXT NOT NULL,
    protocol INTEGER NOT NULL REFERENCES protocols, model TEXT NOT NULL,
    facts TEXT NOT NULL, removed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE predictions (
    id INTEGER PRIMARY KEY, case_key INTEGER NOT NULL REFERENCES cases,
    json TEXT NOT NULL, heat BLOB NOT NULL
);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, case_key INTEGER NOT NULL REFERENCES cases, observer TEXT NOT NULL,
    author TEXT NOT NULL, time TEXT NOT NULL, action TEXT NOT NULL, changes TEXT NOT NULL,
    detail TEXT NOT NULL, prediction INTEGER REFERENCES predictions
);
CREATE INDEX edits_by_sheet ON edits (case_key, observer);
CREATE TRIGGER edits_never_change BEFORE UPDATE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER edits_never_go BEFORE DELETE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TABLE measurements (code TEXT PRIMARY KEY, json TEXT NOT NULL);
COMMIT;
"""

_UNSAVED = "so the last change was not made; all earlier ones are safe"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is open in another Facemark window; use that one, or close it first",
    sqlite3.SQLITE_FULL: f"is on a full disk, {_UNSAVED}",
    sqlite3.SQLITE_IOERR: f"is on a disk that is full or cannot be reached, {_UNSAVED}",
    sqlite3.SQLITE_READONLY: "is read-only; save a copy of the study to change it",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened in its folder",
    sqlite3.SQLITE_NOTADB: "is not a Facemark study",
    sqlite3.SQLITE_CORRUPT: "is damaged or cut short",
}


class Database:
    """Holds the file's lock until closed. The system frees the lock if the process dies."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        if not create and not path.is_file():
            raise FacemarkError(f"{path.name} does not exist.")
        self.read_only = path.exists() and not all(
            os.access(place, os.W_OK) for place in (path, path.parent)
        )
        # Path.as_uri would make a host of a Windows share's server, which SQLite refuses.
        address = f"file:{quote(bytes(path), safe='')}?mode={'ro' if self.read_only else 'rwc'}"
        with self._explained():
            self._connection = sqlite3.connect(address, uri=True, timeout=0.1)
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    def _prepare(self, create: bool) -> None:
        run = self._connection.executescript
        if create and not self.read("SELECT 1 FROM sqlite_master"):
            run(_LAYOUT)
        if self.read("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise FacemarkError(f"{self.path.name} is not a Facemark study.")
        if self.read("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise FacemarkError(f"{self.path.name} was written by a newer release of Facemark.")
        if not self.read_only:
            run("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            run("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")

    def read(self, query: str, *values: object) -> list[Sequence]:
        with self._explained():
            return self._connection.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> int:
        """Run one statement, which is on disk when this returns. Gives the new row's id."""
        with self._explained(), self._connection:
            return self._connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """SQLite does not notice a changed byte within a text, but decoding that text does."""
        try:
            yield
        except (LookupError, TypeError, ValueError) as error:
            raise FacemarkError(f"{self.path.name} {_CAUSES[sqlite3.SQLITE_CORRUPT]}.") from error

    def copy_to(self, path: Path) -> None:
        if path.exists() and path.samefile(self.path):
            raise FacemarkError(f"{path.name} is the open study itself; choose another name.")
        with (
            self._explained(path),
            atomic_write(path) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            self._connection.backup(copy)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            cause = _CAUSES.get(primary_code, f"cannot be used: {error}")
            raise FacemarkError(f"{(path or self.path).name} {cause}.") from error
