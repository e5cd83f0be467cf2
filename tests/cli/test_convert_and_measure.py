import csv
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from facemark.cli.main import app
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import shipped_protocol

TABLE = "landmark,x,y,z\ng,0,-9,4\nop,0,9,4\nn,0,-9,3\n"  # centimetres, unstated


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(TABLE)
    return tmp_path


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def rows(path):
    return {row["measurement"]: row for row in csv.DictReader(path.read_text().splitlines())}


def test_a_bad_input_costs_one_line_and_spoils_no_other(folder):
    (folder / "empty.tps").touch()
    (folder / "more").mkdir()
    (folder / "more/a.csv").write_text(TABLE)
    line = "convert empty.tps a.csv absent.pp more -o new/out.nts"
    done = subprocess.run(
        [sys.executable, "-m", "facemark", *line.split()], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["empty.tps", "absent.pp"]
    assert [each.specimen for each in read_landmarks(folder / "new/out.nts")] == ["a", "a-2"]


@pytest.mark.parametrize(
    "line",
    [
        "convert a.csv",
        "convert a.csv -o a.csv",
        "convert a.csv -o out.doc",
        "convert a.csv -o out.csv --protocol foot",
        "measure a.csv -o out.tps",
        "measure a.csv -o out.csv --angle g,n",
        "predict a.ply -o out.csv --jobs 0",
    ],
)
def test_a_wrong_call_gives_status_2_and_changes_nothing(folder, line):
    assert run(line).exit_code == 2
    assert [path.read_text() for path in folder.iterdir()] == [TABLE]


def test_measure_asks_for_a_unit_that_it_cannot_take_for_granted(folder):
    refused = run("measure a.csv -o out.csv")
    assert refused.exit_code == 1
    assert refused.stderr.startswith("a.csv: ")
    assert "--units" in refused.stderr
    assert not (folder / "out.csv").exists()

    assert run("measure a.csv -o out.csv --units cm --distance g,n --angle op,g,n").exit_code == 0
    found = rows(folder / "out.csv")
    assert list(found["GOL"].items())[:4] == [
        *{"specimen": "a", "measurement": "GOL", "value_mm": "180", "status": "imported"}.items()
    ]
    assert (found["BNL"]["value_mm"], found["BNL"]["status"]) == ("", "missing")
    assert found["g-n"]["value_mm"] == "10"
    assert (found["op-g-n"]["value_mm"], found["op-g-n"]["value_degrees"]) == ("", "90")


def test_points_on_a_face_give_no_cranial_measurements(folder):
    face = ("g", "n", "prn", "gn", "zy_L", "zy_R")
    lines = [f"{code},{130 * row},0,0" for row, code in enumerate(face)]
    (folder / "face.csv").write_text("\n".join(["name,x_mm,y_mm,z_mm", *lines]))
    assert run("measure face.csv -o out.csv").exit_code == 1
    assert run("measure face.csv -o out.csv --distance zy_L,zy_R").exit_code == 0
    assert list(rows(folder / "out.csv")) == ["zy_L-zy_R"]


def test_unnamed_points_are_measured_only_under_a_named_protocol(folder):
    points = np.random.default_rng(0).normal(0, 40, (78, 3))
    np.savetxt(folder / "b.tps", points, header="LM3=78", comments="")
    assert "--protocol skull" in run("measure b.tps -o out.csv").stderr
    assert run("measure b.tps -o out.csv --protocol skull").exit_code == 0
    chord = points[0] - points[shipped_protocol("skull").codes.index("op")]
    found = float(rows(folder / "out.csv")["GOL"]["value_mm"])
    assert found == pytest.approx(np.linalg.norm(chord), abs=1e-3)


def test_fifty_real_crania_measure_like_howells(folder, shared_data):
    CliRunner().invoke(
        app, ["measure", str(shared_data / "tables/fifty-crania.csv"), "-o", "o.csv"]
    )
    table = list(csv.DictReader((folder / "o.csv").read_text().splitlines()))
    lengths = [float(row["value_mm"]) for row in table if row["measurement"] == "BNL"]
    assert len(lengths) == 50
    assert np.mean(lengths) == pytest.approx(99.1, abs=5.8)
