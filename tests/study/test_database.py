import multiprocessing
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from facemark.errors import FacemarkError
from facemark.formats.scans.table import is_scan
from facemark.study.database import Database
from facemark.study.study import Study
from tests.disks import full_disk, read_only
from tests.study.studies import PROTOCOL, place_all, scribble


def test_a_hundred_kills_lose_no_finished_edit(study, case):
    case.sheet().place("n", np.zeros(3))
    study.close()
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    processes = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    processes.set_forkserver_preload(["tests.study.studies"])
    chance = random.Random(0)
    for _ in range(100):
        reports, finished = processes.Pipe(duplex=False)
        scribe = processes.Process(target=scribble, args=(study.path, finished))
        scribe.start()
        finished.close()
        last = reports.recv()
        time.sleep(chance.uniform(0, 0.004))
        scribe.kill()
        scribe.join()
        with reports, suppress(EOFError, OSError):
            while True:
                last = reports.recv()
        with closing(Study(study.path)) as reopened:
            sheet = reopened.cases[0].sheet()
            found = sheet.position("n")[0]
            assert found in (last, last + 1)  # it may die between finishing and reporting
            sheet.undo()
            assert sheet.position("n")[0] == found - 1
    with closing(sqlite3.connect(study.path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_refuses_the_edit_and_keeps_the_rest(study, case):
    sheet = case.sheet()
    with full_disk(study.path.stat().st_size), pytest.raises(FacemarkError, match="full"):
        for number in range(1000):
            sheet.place("n", np.array([number, 0, 0]))
    assert sheet.position("n")[0] == number - 1
    sheet.place("b", np.ones(3))
    study.close()
    with closing(Study(study.path)) as reopened:
        assert reopened.cases[0].sheet().log.edits == sheet.log.edits


def test_a_study_opens_only_once(study, case):
    with pytest.raises(FacemarkError, match=r"work\.facemark is open in another"):
        Study(study.path)
    assert case.sheet().place("n", np.ones(3))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "is not a Facemark study"),
        (lambda data: b"x,y,z\n" * 500, "is not a Facemark study"),
        (lambda data: data[:68] + b"else" + data[72:], "is not a Facemark study"),
        (lambda data: data[:60] + (3).to_bytes(4) + data[64:], "newer release"),
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data.replace(b'"origin"', b'"oXigin"'), "damaged"),
    ],
)
def test_a_foreign_file_is_refused_untouched(study, case, spoil, cause):
    place_all(case.sheet())
    study.close()
    study.path.write_bytes(data := spoil(study.path.read_bytes()))
    with pytest.raises(FacemarkError, match=rf"^work\.facemark .*{cause}"):
        Study(study.path).cases[0].sheet()
    assert study.path.read_bytes() == data


def test_the_log_cannot_be_rewritten(study, case):
    place_all(case.sheet())
    study.close()
    with closing(sqlite3.connect(study.path)) as file:
        for statement in ("DELETE FROM edits", "UPDATE edits SET author = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                file.execute(statement)


def test_a_path_reaches_sqlite_whole_and_never_as_a_host(tmp_path):
    path = tmp_path / "100% #1 Müller.facemark"
    share = Path(f"/{path}") if path.anchor == "/" else path  # begins as a Windows share does
    Study(share, create=True).close()
    assert list(tmp_path.iterdir()) == [path]


def test_the_lock_holds_when_the_folder_is_read_and_under_another_name(study, case, tmp_path):
    assert not is_scan(tmp_path)  # which opens and closes every file in it
    (link := tmp_path / "link.facemark").symlink_to(study.path)
    script = "import sys, facemark; facemark.open_study(sys.argv[1])"
    other = subprocess.run([sys.executable, "-c", script, link], capture_output=True, text=True)
    assert "is open in another Facemark window" in other.stderr
    place_all(case.sheet())
    with Study(link, read_only=True) as reader:
        assert reader.cases[0].points() == case.points()


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_a_read_only_study_can_be_read_and_copied(study, case, tmp_path_factory, locked):
    place_all(case.sheet())
    study.close()
    before, copy = study.path.read_bytes(), tmp_path_factory.mktemp("other") / "copy.facemark"
    with (
        read_only(study.path if locked == "file" else study.path.parent),
        Study(study.path) as seen,
    ):
        assert seen.read_only
        with pytest.raises(FacemarkError, match="read-only"):
            seen.cases[0].sheet().mark_missing("n")
        assert seen.cases[0].points() == case.points()
        seen.copy_to(copy)
    with Study(copy) as mine:
        assert mine.cases[0].sheet().undo()
    with Study(study.path) as looked_at:
        assert not looked_at.read_only
    assert study.path.read_bytes() == before


def deleted(path, old):
    path.unlink()


def moved(path, old):
    path.rename(path.with_name("moved.facemark"))


def replaced(path, old):
    shutil.copy(old, draft := path.with_name("draft"))
    draft.replace(path)


def overwritten(path, old):
    path.write_bytes(old.read_bytes())


def emptied(path, old):
    path.write_bytes(b"")


@pytest.mark.parametrize("edit_later", [True, False])
@pytest.mark.parametrize("mishap", [deleted, moved, replaced, overwritten, emptied])
def test_no_edit_is_lost_with_the_file(study, case, tmp_path, mishap, edit_later):
    path, told = study.path, []
    study.rescued.connect(told.append)
    study.copy_to(old := tmp_path / "yesterday")
    place_all(case.sheet())
    mishap(path, old)
    theirs = path.read_bytes() if path.exists() else None
    if edit_later:
        case.sheet().place("n", np.ones(3))
        assert told  # before the edit counts as saved
        with pytest.raises(FacemarkError, match="open in another"):
            Study(study.path)
    study.close()
    assert [str(study.path) in sentence for sentence in told] == [True]
    assert study.path.name == ("work.facemark" if theirs is None else "work (recovered).facemark")
    assert theirs is None or path.read_bytes() == theirs
    with Study(study.path) as kept:
        assert kept.cases[0].log.edits == case.log.edits


def test_a_file_replaced_in_the_middle_of_an_edit_loses_nothing(study, case, tmp_path, monkeypatch):
    study.copy_to(old := tmp_path / "yesterday")
    case.sheet().place("b", np.ones(3))
    write = Database._write_file
    with monkeypatch.context() as patch:
        patch.setattr(Database, "_write_file", lambda *a: (replaced(study.path, old), write(*a)))
        case.sheet().place("n", np.ones(3))
    with Study(study.path, read_only=True) as kept:
        assert list(kept.cases[0].points()) == ["n", "b"]


def test_an_identical_copy_in_its_place_is_no_mishap(study, case):
    case.sheet().place("n", np.ones(3))
    replaced(path := study.path, path)
    case.sheet().place("b", np.ones(3))
    with Study(path, read_only=True) as kept:
        assert (study.path, list(kept.cases[0].points())) == (path, ["n", "b"])


def test_the_work_outlives_its_disk(tmp_path):
    (disk := tmp_path / "stick").mkdir()
    with Study(disk / "far.facemark", create=True) as study:
        case = study.add(disk / "a.ply", (PROTOCOL, "toy"))
        shutil.rmtree(disk)
        place_all(case.sheet())
    assert not disk.exists()
    assert study.path.parent == Path(os.environ["FACEMARK_HOME"])
    with Study(study.path) as kept:
        assert kept.cases[0].reviewed_count() == 6
