"""Where two features meet: parts, curves, observers, mirroring, importing and training."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import facemark
from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import CurveDefinition
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.protocol import Kind, Measurement, ReferencePlane
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.app import collection
from facemark.app.observers import compare
from facemark.app.parts.specimen import PartScan, Specimen
from facemark.app.record import describe_edit
from facemark.app.training.gathering import gather
from facemark.cli.main import app
from facemark.errors import FacemarkError
from facemark.formats.scans.table import write_surface
from facemark.geometry.joining import moved_surface, moved_volume
from facemark.study.setups import Setup
from facemark.study.sheet import Tracing
from facemark.study.source import ScanFacts
from facemark.training.checks import check_labels, scarcity
from facemark.training.split import held_out
from tests.broken import pose
from tests.placing.made_sutures import fork, in_ct, on_cap
from tests.placing.test_sutures import AT, read
from tests.shapes import ball
from tests.study.studies import CODES, POSITIONS, PROTOCOL, place_all, predict

BROW = CurveDefinition("brow", 3, start="n", end="b")
WITH_ARC = replace(
    PROTOCOL,
    curves=(BROW,),
    measurements=(Measurement("FRA", ("n", *BROW.points.codes, "b"), Kind.ARC),),
)
IN_MM = ScanFacts(unit=Unit.MM)


def draw_brow(sheet, bulge=0.0):
    line = np.linspace(*POSITIONS[:2], 5) + np.outer([0, 1, 1, 1, 0], [0, -bulge, bulge])
    place_all(sheet)
    sheet.trace_curve("brow", Tracing(line, (0, 4), line[1:-1]))


def converted(source, tmp_path):
    words = ["convert", str(source), "--frankfort", "-o", str(tmp_path / "level.csv")]
    result = CliRunner().invoke(app, words)
    return result.stderr if result.exit_code else facemark.read_landmarks(tmp_path / "level.csv")[0]


def test_an_arc_reaches_the_collections_table_and_the_observers_comparison(study, tmp_path):
    case = study.add(tmp_path / "a.ply", Setup(WITH_ARC, ""), IN_MM)
    draw_brow(case.sheet())
    draw_brow(case.sheet("second"), bulge=4)
    (row,) = collection.current_rows(study)
    assert row.value("FRA") == pytest.approx(np.linalg.norm(POSITIONS[1] - POSITIONS[0]))
    rows = {each.code: each for each in compare(study, "second")}
    assert list(rows) == ["FRA", *CODES]  # a semilandmark may slide, so it has no error of its own
    assert rows["FRA"].differences[case.name] > 1


def test_observers_are_not_compared_across_a_loose_part(study, case, tmp_path):
    case.first_part.set_scale(1)
    cap = case.add_part(tmp_path / "cap.ply")
    for observer in ("", "second"):
        place_all(case.sheet(observer))
    case.sheet("second").place("b", (300, 0, 0), part=cap.number)
    assert [row.code for row in compare(study, "second")] == [c for c in CODES if c != "b"]


def test_no_change_to_the_scan_leaves_a_second_observers_points_behind(case):
    case.mirror(case.first_part)
    place_all(case.sheet("second"))
    case.set_voxel_size(case.first_part, (1.0, 1.0, 1.0))  # as it was read before
    case.log.undo()
    for change in (case.log.undo, lambda: case.set_voxel_size(case.first_part, (0.5, 0.5, 1.0))):
        with pytest.raises(FacemarkError, match="second observer"):
            change()


def test_a_mirrored_case_is_levelled_upright_by_its_own_plane(study, tmp_path):
    plane = ReferencePlane("Nasion", "po_L", "po_R", ("n",), above=("b",))
    case = study.add(tmp_path / "a.ply", Setup(replace(PROTOCOL, plane=plane), ""), IN_MM)
    case.mirror(case.first_part)
    place_all(case.sheet())
    wanted = facemark.case_landmarks(case, "frankfort").positions
    assert converted(study.path, tmp_path).positions == pytest.approx(wanted, abs=1e-6)
    facemark.write_landmarks(facemark.case_landmarks(case), tmp_path / "mirrored.csv")
    assert "left and right seem exchanged" in converted(tmp_path / "mirrored.csv", tmp_path)


def test_an_import_leaves_the_points_that_its_file_does_not_name(study, tmp_path):
    write_surface(surface := ball(50, detail=3), tmp_path / "a.ply")
    case, places = study.add(tmp_path / "a.ply", Setup(PROTOCOL, "")), surface.vertices[:6]

    def take(codes, absent=()):
        statuses, radii = (Status.IMPORTED,) * 6, np.full(6, np.nan)
        marked = LandmarkSet("a", CODES, places, statuses, radii).select(codes).without(absent)
        facemark.write_landmarks(marked, tmp_path / "a.csv")
        facemark.import_landmarks(case, tmp_path / "a.csv")

    take(["n"])
    predict(case, places)
    take(["po_L", "or_R"], absent=["or_R"])
    assert " ".join(case.landmarks().statuses) == (
        "imported predicted imported predicted predicted missing"
    )


def test_the_record_tells_of_a_move_that_only_set_the_calipers_again(case):
    case.sheet().place("n", POSITIONS[0])
    edit = case.sheet().place("n", POSITIONS[0], contacts={"FRC": Contacts((), ())})
    assert describe_edit(edit, case) == "move: the point stayed where it was"


@pytest.mark.parametrize("is_one_scan", [False, True])
def test_the_parts_of_a_case_are_one_specimen_to_the_trainer(is_one_scan, study, tmp_path):
    for number in range(7):
        case = study.add(tmp_path / f"{number}.ply", Setup(PROTOCOL, ""), ScanFacts(f"{number}"))
        jaw = case.add_part(tmp_path / "jaw.ply", ScanFacts(f"{number}" + "j" * (not is_one_scan)))
        case.sheet().place("n", POSITIONS[0])
        case.sheet().place("b", POSITIONS[1], part=jaw.number)
    dataset = gather(study, PROTOCOL)
    assert not check_labels(dataset, {})[1]
    assert scarcity(dataset)[0].text.startswith("Few cases: 7 ")
    assert held_out(dataset.examples) == []
    for seed in range(5):
        out = held_out(dataset.examples, 3, seed)
        assert (len(out), len({name[:8] for name in out})) == (6, 3)


@pytest.mark.parametrize(("join_mm", "is_read"), [(60, True), (15, False)])
def test_a_moved_ct_piece_gives_its_sutures_unless_a_join_is_near(join_mm, is_read):
    cap = replace(in_ct([]), volume=in_ct(fork(AT)).volume)  # so that only its voxels show them
    away, seated = pose(1), PartFit(PartStatus.ASSEMBLED)
    cap = replace(
        cap, surface=moved_surface(cap.surface, away), volume=moved_volume(cap.volume, away)
    )
    other = Scan(
        "other", replace(chip := ball(), vertices=chip.vertices + np.array([join_mm, 0, 0]))
    )
    parts = PartScan(0, other, np.eye(4), seated), PartScan(1, cap, np.linalg.inv(away), seated)
    reading = read(Specimen(parts).for_placing())
    assert (reading.reason == "") is is_read
    assert not is_read or reading.position == pytest.approx(on_cap(AT), abs=1)
