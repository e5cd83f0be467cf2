import json
import multiprocessing
import random
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from facemark.anatomy.protocol import Kind, Landmark, Protocol, user_measurement
from facemark.errors import FacemarkError
from facemark.study.case import ScanFacts
from facemark.study.exports import readings
from facemark.study.study import Study
from tests.disks import full_disk, make_read_only
from tests.study.studies import PROTOCOL, place_all, predict, scribble


def test_a_hundred_kills_lose_no_finished_edit(study, case):
    case.sheet().place("n", np.zeros(3))
    study.close()
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    processes = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    processes.set_forkserver_preload(["facemark.study.study"])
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
        assert reopened.cases[0].sheet().log == sheet.log


def test_a_study_opens_only_once(study, case):
    with pytest.raises(FacemarkError, match=r"work\.facemark is open in another"):
        Study(study.path)
    assert case.sheet().place("n", np.ones(3))


def test_a_read_only_study_can_be_read_and_copied(study, case, tmp_path, monkeypatch):
    place_all(case.sheet())
    study.close()
    before = study.path.read_bytes()
    make_read_only(study.path, monkeypatch)
    with closing(Study(study.path)) as locked:
        with pytest.raises(FacemarkError, match="read-only"):
            locked.cases[0].sheet().mark_missing("n")
        assert locked.cases[0].sheet().points == case.sheet().points
        locked.copy_to(tmp_path / "copy.facemark")
    assert study.path.read_bytes() == before
    with closing(Study(tmp_path / "copy.facemark")) as copy:
        assert copy.cases[0].sheet().undo()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "is not a Facemark study"),
        (lambda data: b"x,y,z\n" * 500, "is not a Facemark study"),
        (lambda data: data[:68] + b"else" + data[72:], "is not a Facemark study"),
        (lambda data: data[:60] + (2).to_bytes(4) + data[64:], "newer release"),
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data.replace(b'"settled"', b'"sXttled"'), "damaged"),
    ],
)
def test_a_foreign_file_is_refused_untouched(study, case, spoil, cause):
    place_all(case.sheet())
    study.close()
    study.path.write_bytes(data := spoil(study.path.read_bytes()))
    with pytest.raises(FacemarkError, match=rf"^work\.facemark .*{cause}"):
        Study(study.path).cases[0].sheet()
    assert study.path.read_bytes() == data


def test_the_first_format_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.facemark")) as file:
        file.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with closing(Study(tmp_path / "old.facemark")) as study:
        (case,) = study.cases
        assert case.landmarks().statuses[:3] == ("manual", "doubtful", "missing")
        assert (case.name, case.mm_per_unit, case.blind_observers) == ("A 1", 2.5, ["second"])
        assert case.heat("b")[1].tolist() == [0, 1, 0, 0, 0, 0]
        assert case.sheet().redo().detail == "confirm b"
        assert [each.code for each in study.measurements_of(case)] == ["FRC", "po_L-po_R"]


def within(stored, loaded):
    """Whether all that was stored is in what was loaded, which may have gained fields."""
    if isinstance(stored, dict):
        return all(within(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(within, stored, loaded))
    return stored == loaded


def test_a_study_of_the_first_release_opens_whole(tmp_path):
    """That release wrote the file, with every kind of edit in it. Never change it."""
    path = Path(shutil.copy(Path(__file__).with_name("format_1.facemark"), tmp_path))
    with closing(sqlite3.connect(path)) as file:
        stored = {
            name: [json.loads(text) for (text,) in file.execute(f"{query} ORDER BY rowid")]
            for name, query in {
                "protocols": "SELECT json FROM protocols",
                "facts": "SELECT facts FROM cases",
                "predictions": "SELECT json FROM predictions",
                "measurements": "SELECT json FROM measurements",
                "edits": "SELECT changes FROM edits",
            }.items()
        }
    with closing(Study(path)) as study:
        skull, face = study.cases
        removed = study.add(tmp_path / "back.ply", PROTOCOL, "", ScanFacts("12" * 32))
        log = [*skull.sheet().log, *skull.sheet("second").log, *removed.sheet().log]
        loaded = {
            "protocols": [msgspec.to_builtins(case.protocol) for case in study.cases],
            "facts": [vars(case.facts) for case in study.cases],
            "predictions": [skull.prediction.to_json()],
            "measurements": [asdict(each) for each in study.measurements],
            "edits": [asdict(edit.changes) for edit in log],
        }
        for protocol in stored["protocols"]:
            protocol["format_version"] = 2
        assert within(stored, loaded)
        assert len({edit.action for edit in log}) == 13
        assert (skull.name, skull.source.threshold, removed.scale) == ("Łódź 27/1", 250, 10)
        assert (face.model, face.path.name) == ("face", "face.obj")
        assert {code: point.status for code, point in skull.points().items()} == {
            **dict.fromkeys(["g", "op", "po_L"], "confirmed"),
            **{"n": "manual", "po_R": "estimated", "b": "missing", "l": "imported"},
        }
        assert {r.measurement.code: r.value for r in readings(study, skull)}["GOL"] == 180
        assert skull.heat("op")[1].tolist() == [0, 1, 0, 0, 0, 0]
        assert skull.sheet().redo().detail == "place ba"


def test_the_log_cannot_be_rewritten(study, case):
    place_all(case.sheet())
    study.close()
    with closing(sqlite3.connect(study.path)) as file:
        for statement in ("DELETE FROM edits", "UPDATE edits SET author = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                file.execute(statement)


def test_ids_are_neutral_distinct_and_leave_no_trace(study, case, tmp_path):
    other = study.add(tmp_path / "Janet Doe.ply", PROTOCOL, "toy")
    assert [case.name, other.name] == ["case-001", "case-002"]
    for name in ("CASE-001", "  "):
        with pytest.raises(FacemarkError, match="ID"):
            study.rename(other, name)
    study.rename(case, "Mr Private'); DROP TABLE cases;--")
    study.rename(case, "A")
    study.close()
    assert b"Private" not in study.path.read_bytes()


def test_a_scan_is_known_again_by_its_content(study, tmp_path):
    first = study.add(tmp_path / "a.ply", PROTOCOL, "toy", ScanFacts("1"))
    place_all(first.sheet())
    assert study.add(tmp_path / "moved.ply", PROTOCOL, "toy", ScanFacts("1")) is first
    assert study.add(tmp_path / "a.ply", PROTOCOL, "toy", ScanFacts("2")) is not first
    study.remove(first)
    back = study.add(tmp_path / "a.ply", PROTOCOL, "toy", ScanFacts("1"))
    assert (back.name, back.sheet().points) == (first.name, first.sheet().points)


def test_another_protocol_never_reinterprets_points(study, case):
    face = Protocol("face", (Landmark("n"),))
    assert study.use_model(case, replace(PROTOCOL, measurements=()), "better") is case
    predict(case)
    other = study.use_model(case, face, "face")
    assert (other.path, other.sheet().points, len(study.cases)) == (case.path, {}, 2)
    study.add_measurement(user_measurement(Kind.DISTANCE, ["po_L", "po_R"]))
    assert (len(study.measurements_of(case)), study.measurements_of(other)) == (1, [])


def test_a_study_travels_with_its_scans(tmp_path):
    (here := tmp_path / "here #1 %20").mkdir()
    (here / "a.ply").touch()
    with closing(Study(here / "s.facemark", create=True)) as study:
        study.add(here / "a.ply", PROTOCOL, "toy")
    shutil.move(here, tmp_path / "there")
    with closing(Study(tmp_path / "there" / "s.facemark")) as study:
        assert study.cases[0].path == tmp_path / "there" / "a.ply"


def test_a_path_reaches_sqlite_whole_and_never_as_a_host(tmp_path):
    path = tmp_path / "100% #1 Müller.facemark"
    share = Path(f"/{path}") if path.anchor == "/" else path  # begins as a Windows share does
    Study(share, create=True).close()
    assert list(tmp_path.iterdir()) == [path]
