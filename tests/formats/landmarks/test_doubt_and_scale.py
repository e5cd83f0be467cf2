"""Whatever the format, measuring an export gives what measuring the original gave."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from facemark.analysis.measuring import measure_specimen
from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.table import (
    WRITABLE_FORMATS,
    possible_outputs,
    read_landmarks,
    write_landmarks,
)
from facemark.formats.measurement_table import write_measurements
from facemark.formats.protocols import shipped_protocol

ENDINGS = [kind.endings[0] for kind in WRITABLE_FORMATS]
NOTE = 'The "ID=7" label, SCALE and [names] -- # 50% of its landmarks -- seem wrongly scaled.'
PLACES = [[0, -94, 38], [0, 90, 41], [0, -91, 29], [0, 0, -22], [0, -19, 116], [0, 86, 57]]
STATUSES = ["confirmed", "manual", "predicted", "confirmed", "doubtful", "estimated", "missing"]
SKULL = LandmarkSet(
    "case 7",
    ("g", "op", "n", "ba", "b", "l", "id"),
    np.vstack([PLACES, np.full(3, np.nan)]),
    tuple(map(Status, STATUSES)),
    np.array([np.nan, np.nan, 1.5, np.nan, 9.25, np.nan, np.nan]),
    Frame.LPS,
    Unit.MM,
    notes=(NOTE,),
    reasons={"b": "no suture, or a faint one"},
    contacts={"HMF": Contacts(((1.0, 2.0, 3.0), (4.0, 5.0, 6.0)), ((7.0, 8.0, 9.0),))},
)
SIZES = {
    "millimetres": SKULL,
    "known distance": replace(SKULL, positions=SKULL.positions * 1.1, scale=1 / 1.1),
    "guessed": replace(SKULL, positions=SKULL.positions / 10, unit=Unit.CM, unit_guessed=True),
    "metres": replace(SKULL, positions=SKULL.positions / 1000, unit=Unit.M),
}


def measured(landmarks, unit=None):
    readings, _ = measure_specimen(landmarks, shipped_protocol("skull"), [], unit, by_order=False)
    return {each.measurement.code: (each.text, each.status, each.reason) for each in readings}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("size", SIZES)
def test_every_export_measures_like_the_original(size, ending, tmp_path):
    said = " ".join(write_landmarks([SIZES[size]], path := tmp_path / f"out{ending}"))
    [read] = read_landmarks(path)
    assert measured(read) == measured(SIZES[size])
    assert measured(read)["GOL"][:2] == ("184.0 mm", "doubtful" if size == "guessed" else "manual")
    assert (read.notes, read.contacts) == (SKULL.notes, SKULL.contacts)
    overlays = np.allclose(read.positions[:5], SIZES[size].positions[:5])
    assert overlays != ("do not overlay" in said)
    assert overlays or ending == ".wide.csv"


@pytest.mark.parametrize("ending", ENDINGS)
def test_specimens_of_different_sizes_share_a_file(ending, tmp_path):
    sets = [replace(each, specimen=name) for name, each in SIZES.items()]
    write_landmarks(sets, tmp_path / f"out{ending}")
    files = list(tmp_path.iterdir())
    assert set(files) <= set(possible_outputs(list(SIZES), tmp_path / f"out{ending}"))
    assert len(list(tmp_path.glob(f"*{ending}"))) == (
        4 if ending in (".mrk.json", ".fcsv", ".pp") else 1
    )
    read = [each for file in tmp_path.glob(f"*{ending}") for each in read_landmarks(file)]
    lengths = sorted(measured(each)["GOL"][:2] for each in read)
    assert lengths == [("184.0 mm", "doubtful"), *[("184.0 mm", "manual")] * 3]


def test_a_stated_unit_settles_a_guess_but_not_a_known_distance():
    assert measured(SIZES["guessed"], Unit.CM)["GOL"] == ("184.0 mm", "manual", "")
    assert measured(SIZES["known distance"], Unit.MM)["GOL"][0] == "184.0 mm"


@pytest.mark.parametrize("ending", [".tps", ".nts", ".txt", ".wide.csv", ".pp"])
def test_an_edit_elsewhere_promotes_no_point(ending, tmp_path):
    path = tmp_path / f"a{ending}"
    assert "1 of them doubtful" in " ".join(write_landmarks([SKULL], path))
    path.write_text(path.read_text().replace("-94", "-95", 1))
    assert set(read_landmarks(path)[0].statuses) == {Status.DOUBTFUL, Status.MISSING}


@pytest.mark.parametrize("ending", [".tps", ".wide.csv"])
def test_an_estimate_that_was_asked_for_stays_an_estimate(ending, tmp_path):
    write_landmarks(
        [SKULL.select(("g", "l"))], path := tmp_path / f"a{ending}", keep_estimates=True
    )
    [read] = read_landmarks(path)
    assert (read.statuses[1], read.positions[1].tolist()) == ("estimated", PLACES[5])
    path.write_text(path.read_text().replace("-94", "-95", 1))
    assert read_landmarks(path)[0].statuses == ("doubtful", "estimated")


def test_a_reviewed_table_leaves_no_stale_record(tmp_path):
    write_landmarks([SKULL], path := tmp_path / "a.wide.csv")
    reviewed = replace(SKULL.select(("g", "op")), contacts={})
    assert write_landmarks([reviewed], path) == []
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("size", ["known distance", "guessed"])
def test_doubt_and_scale_outlast_saving_in_slicer(size, tmp_path):
    write_landmarks([SIZES[size]], path := tmp_path / "a.mrk.json")
    [markup] = json.loads(path.read_text())["markups"]
    del markup["facemark"]
    path.write_text(json.dumps({"markups": [markup | {"coordinateUnits": "mm"}]}))
    assert measured(read_landmarks(path)[0])["GOL"] == measured(SIZES[size])["GOL"]
    for control in markup["controlPoints"][:-1]:  # as when a transform is hardened
        control["position"][0] += 5
    path.write_text(json.dumps({"markups": [markup]}))
    assert read_landmarks(path)[0].statuses[2:5] == ("predicted", "imported", "doubtful")


def test_what_geomorph_and_morpho_rely_on(tmp_path):
    def written(ending):
        write_landmarks([SIZES["known distance"]], tmp_path / f"a{ending}")
        return (tmp_path / f"a{ending}").read_text()

    for ending in (".tps", ".nts", ".dta", ".txt", ".fcsv", ".pp"):
        comment = "".join(re.findall(r"facemark:(\S+)", written(ending)))
        assert comment and not re.search(r"(?i)id|lm|scale|names|label|landmarks|[=#,'\"]", comment)
    assert "SCALE=0.9090909091" in written(".tps")
    assert "\n7,NA,NA,NA," in written(".fcsv")
    for control in json.loads(written(".mrk.json"))["markups"][0]["controlPoints"]:
        assert (len(control["position"]), len(control["orientation"])) == (3, 9)


def test_the_measurement_table_has_notes_and_reasons(tmp_path):
    readings, notes = measure_specimen(SKULL, shipped_protocol("skull"), [], None, by_order=False)
    write_measurements([("A", readings, notes)], tmp_path / "out.csv")
    table = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    row = next(row for row in table if row["measurement"] == "FRC")
    assert (row["reason"], row["notes"]) == ("b: no suture, or a faint one", NOTE)
    assert 5 < float(row["uncertainty_mm"]) < 9
