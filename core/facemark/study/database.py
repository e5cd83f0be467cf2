"""A study's file: its lock, its safe keeping, and its faults in plain words.

The whole study is read into memory, and each change is made both there and in the file. So the
work outlives a file that a sync client replaces or somebody deletes. Every change also gives the
study a new random revision, and goes into the file only if that still has the last one.
"""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from facemark.errors import FacemarkError
from facemark.files import atomic_write, copy_file, make_folder, remove_file, user_folder
from facemark.study import format_1
from facemark.study.layout import APPLICATION_ID, FORMAT_VERSION, empty_study

Statement = tuple[str, Sequence[object]]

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
_WAIT_SECONDS = 2.0  # for a command that is reading the file, or a window that is writing it
_SAFE_WRITING = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"


class Database:
    """Unless read-only, it holds a lock until closed. The system frees that if the process dies.

    `rescued` is told in a sentence when the work has had to be saved to a new file.
    """

    def __init__(
        self, path: Path, rescued: Callable[[str], object], *, create: bool, read_only: bool
    ) -> None:
        self.path, self.read_only, self._rescued = path, read_only, rescued
        self._lock: FileLock | None = None
        self._statements: list[Statement] | None = None  # of the open transaction
        self._memory = sqlite3.connect(":memory:")
        if not create and not path.is_file():
            raise FacemarkError(f"{path.name} does not exist.")
        try:
            with _explained(path):
                self._open(create)
        except BaseException:
            self._let_go()
            raise

    def read(self, query: str, *values: object) -> list[Sequence]:
        with _explained(self.path):
            return self._memory.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> int:
        """Gives the new row's id. Outside a transaction it is on disk when this returns."""
        with self.transaction():
            assert self._statements is not None
            self._statements.append((statement, values))
            return self._memory.execute(statement, values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All the block's writes are on disk at its end, or none is made."""
        if self._statements is not None:
            yield
            return
        if self.read_only:
            raise FacemarkError(f"{self.path.name} {_CAUSES[sqlite3.SQLITE_READONLY]}.")
        self.safeguard()
        revision, self._statements = self._revision, []
        try:
            with _explained(self.path), self._memory:
                yield
                self.write("UPDATE revision SET token = ?", uuid.uuid4().hex)
                self._write_file(revision, self._statements)
        finally:
            self._statements = None
        with suppress(FacemarkError):  # the change is made, and the next one tries again
            self.safeguard()

    def safeguard(self) -> None:
        """If the file no longer holds this study as it now is, save the study anew."""
        if self.read_only or _revision_in(self.path) == self._revision:
            return
        old, is_gone = self.path, not os.path.lexists(self.path)
        for place in chain([old] * is_gone, map(self._spare_name, self._refuges())):
            with suppress(FacemarkError, OSError):
                self._settle_at(place)
                what = "moved or deleted" if is_gone else "replaced or changed by another program"
                self._rescued(
                    f"{old.name} was {what} while it was open. No edit is lost: all your work "
                    f"is now in {place}, and goes on there."
                )
                return
        raise FacemarkError(
            f"{old.name} is no longer where it was, and no other place could be written to. "
            "Save a copy of the study before you close it."
        )

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """SQLite does not notice a changed byte within a text, but decoding that text does."""
        try:
            yield
        except (LookupError, TypeError, ValueError) as error:
            raise FacemarkError(f"{self.path.name} {_CAUSES[sqlite3.SQLITE_CORRUPT]}.") from error

    def copy_to(self, path: Path) -> None:
        if path.resolve() == self.path.resolve():
            raise FacemarkError(f"{path.name} is the open study itself; choose another name.")
        self._save_as(path)

    def close(self) -> None:
        try:
            if self._lock:
                self.safeguard()
        finally:
            self._let_go()

    def _open(self, create: bool) -> None:
        if not self.read_only:
            try:
                self._lock = _lock_of(self.path)
            except OSError:  # the folder takes no new file, and so no journal either
                self.read_only = True
        if create and not self.read_only and not (self.path.exists() and self.path.stat().st_size):
            self._memory = empty_study()
            self._save_as(self.path)
            return
        with closing(_connect(self.path)) as file:
            file.execute("BEGIN")
            (kind,), (version,) = (
                file.execute(f"PRAGMA {name}").fetchone()
                for name in ("application_id", "user_version")
            )
            if kind != APPLICATION_ID:
                raise FacemarkError(f"{self.path.name} is not a Facemark study.")
            if version > FORMAT_VERSION:
                raise FacemarkError(f"{self.path.name} was written by a newer release of Facemark.")
            file.backup(self._memory)
            file.rollback()
            self.read_only = self.read_only or not _takes_a_write(file)
        if version < FORMAT_VERSION:
            self._migrate()
        self._memory.execute("PRAGMA secure_delete = ON")
        if self.read_only:
            self._unlock()

    def _migrate(self) -> None:
        """A study that cannot be written stays as it is, and is migrated in memory alone."""
        with closing(self._memory) as old, self.decoding():
            self._memory = format_1.migrated(old, self.path)
        if not self.read_only:
            try:
                copy_file(self.path, self._spare_name(self.path.parent, "format 1"))
                self._save_as(self.path)
            except FacemarkError:
                self.read_only = True

    @property
    def _revision(self) -> str:
        return self.read("SELECT token FROM revision")[0][0]

    def _write_file(self, revision: str, statements: Sequence[Statement]) -> None:
        """A file that has just been replaced is left alone, for `safeguard` to find."""
        with closing(_connect(self.path)) as file, file:
            file.executescript(f"{_SAFE_WRITING}; BEGIN IMMEDIATE")
            if file.execute("SELECT token FROM revision").fetchall() == [(revision,)]:
                for statement, values in statements:
                    file.execute(statement, values)

    def _save_as(self, path: Path) -> None:
        path = path.resolve()  # a link stays a link
        with _explained(path), atomic_write(path) as draft:
            with closing(sqlite3.connect(draft)) as copy:
                self._memory.backup(copy)
            with suppress(OSError):  # colleagues who could open the old file can open the new
                shutil.copymode(path, draft)

    def _settle_at(self, place: Path) -> None:
        self._unlock()
        self._lock = _lock_of(place)
        self._save_as(place)
        self.path = place

    def _refuges(self) -> Iterator[Path]:
        yield self.path.parent
        with suppress(FacemarkError):
            make_folder(user_folder())
            yield user_folder()

    def _spare_name(self, folder: Path, remark: str = "recovered") -> Path:
        remarks = (f"{remark} {number}" if number > 1 else remark for number in count(1))
        names = (folder / f"{self.path.stem} ({each}){self.path.suffix}" for each in remarks)
        return next(name for name in names if not os.path.lexists(name))

    def _unlock(self) -> None:
        if lock := self._lock:
            self._lock = None
            with suppress(FacemarkError):  # Windows does not remove an open file
                remove_file(Path(lock.lock_file))
            lock.release()

    def _let_go(self) -> None:
        self._unlock()
        self._memory.close()


def _lock_of(path: Path) -> FileLock:
    """In a file of its own, since SQLite's lock falls when anything closes the study's file."""
    real = path.resolve()
    if not real.parent.is_dir():
        raise FileNotFoundError(real.parent)
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0, thread_local=False, mode=0o666)
    try:
        lock.acquire()
    except Timeout:
        raise FacemarkError(f"{path.name} {_CAUSES[sqlite3.SQLITE_BUSY]}.") from None
    return lock


def _connect(path: Path) -> sqlite3.Connection:
    # Path.as_uri would make a host of a Windows share's server, which SQLite refuses.
    address = f"file:{quote(bytes(path), safe='')}?mode=rw"
    return sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)


def _takes_a_write(file: sqlite3.Connection) -> bool:
    """Permissions do not tell on a share or a locked disk, so this writes and takes it back."""
    try:
        file.executescript(f"BEGIN IMMEDIATE; PRAGMA application_id = {APPLICATION_ID}")
    except sqlite3.OperationalError as error:
        if _code(error) == sqlite3.SQLITE_BUSY:
            raise
        return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)  # room may yet be made
    finally:
        file.rollback()
    return True


def _revision_in(path: Path) -> str | None:
    with _explained(path):
        try:
            with closing(_connect(path)) as file:
                return next(
                    (token for (token,) in file.execute("SELECT token FROM revision")), None
                )
        except sqlite3.DatabaseError as error:
            if _code(error) == sqlite3.SQLITE_BUSY:
                raise
            return None


def _code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        cause = _CAUSES.get(_code(error), f"cannot be used: {error}")
        raise FacemarkError(f"{path.name} {cause}.") from error
