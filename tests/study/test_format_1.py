"""The first release wrote format_1.facemark, with every kind of edit in it. Never change it."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest

from facemark.app.exports import readings
from facemark.study.source import ChangedScanError, ScanFacts, checksum
from facemark.study.study import Study
from tests.disks import read_only
from tests.study.studies import PROTOCOL


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copy(Path(__file__).with_name("format_1.facemark"), tmp_path))


@pytest.fixture
def small(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "old.facemark")) as file:
        file.executescript(Path(__file__).with_name("format_1.sql").read_text())
    return path


def rows(path, query):
    with closing(sqlite3.connect(path)) as file, file:
        return file.execute(query).fetchall()


def within(stored, loaded):
    """Whether all that was stored is in what was loaded, which may have gained fields."""
    if isinstance(stored, dict):
        return all(
            within(value, loaded[key]) for key, value in stored.items() if key != "format_version"
        )
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(within, stored, loaded))
    return stored == loaded


def as_in_format_1(point):
    return point and {
        "status": point.status,
        "position": point.position,
        "uncertainty_mm": point.uncertainty_mm,
        "settled": point.is_reviewed or point.status == "imported",
    }


def test_every_row_and_every_edit_is_there_and_the_old_file_is_kept(released, tmp_path):
    before = released.read_bytes()
    Study(released).close()
    old = tmp_path / "format_1 (format 1).facemark"
    assert old.read_bytes() == before
    assert rows(released, "PRAGMA user_version") == [(2,)]
    with Study(released) as study:
        skull, face = study.cases
        back = study.add(tmp_path / "back.ply", (PROTOCOL, ""), ScanFacts("12" * 32))
        edits = [*skull.log.edits, *skull.sheet("second").log.edits, *back.log.edits]
        assert len({edit.action for edit in edits}) == 13
        query = "SELECT author, time, action, detail, changes FROM edits ORDER BY id"
        for edit, (*said, text) in zip(edits, rows(old, query), strict=True):
            assert [edit.author, edit.time, edit.action, edit.detail] == said
            points = {c: list(map(as_in_format_1, pair)) for c, pair in edit.changes.points.items()}
            assert within(json.loads(text)["points"], points)
        for query, loaded in {
            "json FROM protocols": [case.protocol for case in study.cases],
            "facts FROM cases": [case.first_part.facts for case in study.cases],
            "json FROM measurements": study.measurements,
        }.items():
            stored = [json.loads(text) for (text,) in rows(old, f"SELECT {query} ORDER BY rowid")]
            assert within(stored, msgspec.to_builtins(loaded))
        ((text,),) = rows(old, "SELECT json FROM predictions")
        prediction = msgspec.structs.asdict(skull.first_part.prediction)
        prediction["points"] = {c: as_in_format_1(p) for c, p in prediction["points"].items()}
        assert within(json.loads(text), prediction)

        assert (skull.name, skull.first_part.source.threshold) == ("Łódź 27/1", 250)
        assert (face.model, face.first_part.path.name, back.mm_per_unit) == ("face", "face.obj", 10)
        assert {code: point.status for code, point in skull.points().items()} == {
            **dict.fromkeys(["g", "op", "po_L"], "confirmed"),
            **{"n": "manual", "po_R": "estimated", "b": "missing", "l": "imported"},
        }
        makers = [skull.points()[code].origin.maker for code in ("g", "n", "po_R", "l")]
        assert makers == ["model", "person", "mirroring", "unknown"]
        assert {each.measurement.code: each.value for each in readings(skull)}["GOL"] == 180
        assert skull.first_part.heat("op")[1].tolist() == [0, 1, 0, 0, 0, 0]
        assert skull.log.redo().detail == "place ba"
        while skull.log.undo():
            pass
        assert (skull.points(), skull.first_part.prediction) == ({}, None)


def test_one_that_is_only_read_stays_as_it_is(small):
    before = small.read_bytes()
    with Study(small, read_only=True) as asked, read_only(small), Study(small) as forced:
        for (case,) in (asked.cases, forced.cases):
            assert case.landmarks().statuses[:3] == ("manual", "doubtful", "missing")
            assert (case.name, case.mm_per_unit, case.blind_observers) == ("A 1", 2.5, ["second"])
            assert [each.code for each in case.measurements] == ["FRC", "po_L-po_R"]
    assert (small.read_bytes(), list(small.parent.iterdir())) == (before, [small])


@pytest.mark.parametrize("in_reach", [True, False])
@pytest.mark.parametrize("namesake", [True, False])
def test_a_checksum_that_left_out_the_voxels_is_migrated_once(small, tmp_path, namesake, in_reach):
    (folder := tmp_path / "scans").mkdir()
    header = b"NDims = 3\nDimSize = 9 9 9\nElementSpacing = 2 2 2\n"
    header += b"ElementType = MET_UCHAR\nElementDataFile = v.raw\n"
    (scan := folder / "a.mhd").write_bytes(header)
    np.pad(np.ones((5, 5, 5), np.uint8), 2).tofile(folder / "v.raw")
    stored = hashlib.sha256(header).hexdigest()
    if namesake:
        (folder / "a.raw").write_bytes(b"other")
        lines = sorted(f"{each}\n" for each in (stored, hashlib.sha256(b"other").hexdigest()))
        stored = hashlib.sha256("".join(lines).encode()).hexdigest()
    rows(small, f"""UPDATE cases SET path = '{scan}', facts = '{{"checksum": "{stored}"}}'""")
    away = folder if in_reach else folder.rename(tmp_path / "away")
    Study(small).close()
    away.rename(folder)
    with Study(small) as study:
        part = study.cases[0].first_part
        if not in_reach:
            part.learn(ScanFacts.of(*part.source.read()))
        assert part.facts.checksum == checksum(scan) != stored
        np.pad(np.ones((3, 3, 3), np.uint8), 3).tofile(folder / "v.raw")
        with pytest.raises(ChangedScanError):
            part.source.read()


@pytest.mark.parametrize("in_reach", [True, False])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        (
            "a.nrrd",
            "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 9 9 9\nencoding: raw\nspace: LPS\n"
            'space directions: (0.2,0,0) (0,0.2,0) (0,0,0.2)\nspace units: "cm" "cm" "cm"\n'
            "data file: v.raw\n",
        ),
        (
            "a.mha",
            "NDims = 3\nDimSize = 9 9 9\nElementSpacing = 0.2 0.2 0.2\nDistanceUnits = cm\n"
            "ElementType = MET_UCHAR\nElementDataFile = v.raw\n",
        ),
    ],
    ids=["nrrd", "mha"],
)
def test_a_scan_in_centimetres_with_its_voxels_beside_it(
    released, tmp_path, name, header, in_reach
):
    def held(case):
        observers = ["", *case.blind_observers]
        points = [each.position for who in observers for each in case.points(who).values()]
        points += [each.position for each in case.first_part.prediction.points.values()]
        heat = case.first_part.heat(case.protocol.codes[0])[0]
        return np.vstack([*filter(None, points), heat])

    with Study(released, read_only=True) as study:
        before, scale = held(study.cases[0]), study.cases[0].first_part.state.scale
    (folder := tmp_path / "volumes").mkdir()
    (scan := folder / name).write_bytes(header.encode())
    np.pad(np.ones((5, 5, 5), np.uint8), 2).tofile(folder / "v.raw")
    facts = f'{{"checksum": "{hashlib.sha256(header.encode()).hexdigest()}", "unit": "mm"}}'
    values = f"path = '{scan}', relative_path = '{scan}', facts = '{facts}'"
    rows(released, f"UPDATE cases SET {values} WHERE key = 1")
    away = folder if in_reach else folder.rename(tmp_path / "away")
    Study(released).close()
    away.rename(folder)
    for is_read in (not in_reach, True):  # reading again converts nothing again
        with Study(released) as study:
            part = (case := study.cases[0]).first_part
            if is_read:
                part.learn(ScanFacts.of(*part.source.read()))
            assert held(case) == pytest.approx(10 * before, rel=1e-6)
            assert part.state.scale == (scale and pytest.approx(scale / 10))
            assert bool(case.log.undoable) == in_reach
    np.pad(np.ones((3, 3, 3), np.uint8), 3).tofile(folder / "v.raw")
    with pytest.raises(ChangedScanError):
        part.source.read()
