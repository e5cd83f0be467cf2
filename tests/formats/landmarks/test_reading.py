import json
import zipfile

import numpy as np
import pytest
from openpyxl import Workbook

from facemark.anatomy.landmarks import Status
from facemark.anatomy.space import Frame, Unit
from facemark.errors import FacemarkError
from facemark.formats.landmarks.points import MAX_BYTES
from facemark.formats.landmarks.table import read_landmarks, write_landmarks

CLEAN = "specimen,landmark,x,y,z\nMüller,n,1.5,-2.25,1200.5\nMüller,ba,,,\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
POINTS = [[1.5, -2.25, 1200.5], [np.nan] * 3]
FCSV = "# Markups fiducial file version = 5.2\n# CoordinateSystem = 0\n"
CHECKPOINT = (
    "Version 6\nStratovan Checkpoint (TM)\n\n[Landmarks]\nNumberOfPoints: 2\nUnits: um\n"
    '0: 0 N 0x48 1500 -2250 1200500 0 -1 0 "nasion" 0 1\n'
    '1: 0 M 0x48 7 7 7 1 0 0 "left porion" 0 2\n'
    "[Curves]\nNumberOfCurves: 1\n0: 0 1\n"
)
FCSV_ROWS = "1,1.5,-2.25,1200.5,0,0,0,1,1,1,0,n,,\r,2,0\n2,7,7,7,0,0,0,1,1,1,0,ba,,,0,0\n"


@pytest.fixture
def read(tmp_path):
    def read(content, ending=".csv"):
        path = tmp_path / f"file{ending}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_landmarks(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        GERMAN.encode("cp1252"),
        GERMAN.replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}", 1).replace("5", "\N{FULLWIDTH DIGIT FIVE}"),
        CLEAN.replace("\n", ",,\r\n,,,,\r\n"),
        "sep=;\nSkulls, 2024\n\n" + GERMAN,
        CLEAN.replace("specimen,landmark,x,y,z", "Specimen ID, Landmark, X (mm), Y (mm), Z (mm)"),
        CLEAN.replace("z\n", "z\n,,mm,mm,mm\n") + "Total,,1.5,-2.25,1200.5\nchecked twice\n",
        CLEAN.replace("Müller,ba,,,", ",ba,NA,NA,NA"),
        CLEAN.replace(",,,", ",9999,9999,9999"),
        "z,y,x,landmark,specimen\n1200.5,-2.25,1.5,n,Müller\n,,,ba,Müller\n",
        "ID,sex,n.x,n.y,n.z,ba.x,ba.y,ba.z\nMüller,F,1.5,-2.25,1200.5,NA,NA,NA\n",
        ";X_n;Y_n;Z_n;X_ba;Y_ba;Z_ba\nMüller;1,5;-2,25;1200,5;;;\n",
    ],
)
def test_tables_as_people_save_them_read_like_the_clean_one(read, content):
    [each] = read(content)
    assert (each.specimen, each.codes) == ("Müller", ("n", "ba"))
    assert each.statuses == (Status.IMPORTED, Status.MISSING)
    np.testing.assert_array_equal(each.positions, POINTS)


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        (".csv", "label,r,a,s,defined\nn,1.5,-2.25,1200.5,1\nba,7,7,7,0\n"),
        (".csv", FCSV + FCSV_ROWS),
        (".txt", "A\t1.5\t-2.25\t1200.5\t9999\t9999\t9999\n"),
        (".txt", "n  1.5 -2.25 1200.5\nba NA NA NA\n"),
        (".fcsv", FCSV + FCSV_ROWS),
        (".TPS", "lm=2 A\n3 -4,5 2401\n-1 -1 -1\nscale=0.5\n"),
        (".tps", "LM3=1\n1.5 -2.25 1.2005e+003\nCURVES=1\nPOINTS=1\nNA NA NA\nID=A\n"),
        (".nts", "'note\n1 2L 3 1 777 dim=3\nn ba\n1.5 -2.25\n1200.5 777 777 777\n"),
        (".ckpt", CHECKPOINT),
        (".dta", "1 1L 6 1 9999 Dim=3\n\nskull 7 left\n\n1.5 -2.25 1200.5\n9999 9999 9999\n"),
        (".pts", "Version 1.0\n2\nS000 1.5 -2.25 1200.5\nS001 9999 9999 9999\n"),
        (
            ".json",
            '{"markups": [{"type": "Line", "controlPoints": [{}]}, {"coordinateUnits": "um", '
            '"controlPoints": [{"position": [1500, -2250, 1200500]}, '
            '{"position": "", "positionStatus": "missing"}]}]}',
        ),
    ],
)
def test_other_programs_ways_of_writing_a_point_and_a_gap(read, ending, content):
    np.testing.assert_allclose(read(content, ending)[0].positions, POINTS)
    np.testing.assert_allclose(read(content, ".txt")[0].positions, POINTS)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('"x" "y" "z"\n"left po" 1.5 -2.25 1200.5\n"ba" NA NA NA\n', "left po"),
        ('"V1" "V2" "V3"\n"1" 1.5 -2.25 1200.5\n"2" NA NA NA\n', "1"),
        ('"x" "y" "z" \n"n" 1.5 -2.25 1200.5 \n"ba" NA NA NA \n', "n"),
        ("V1 V2 V3\n1.5 -2.25 1200.5\nNA NA NA\n", "1"),
        ("x\ty\tz\nn\t1.5\t-2.25\t1200.5\nba\tNA\tNA\tNA\n", "n"),
        ('"";"V1";"V2";"V3"\n"n";1,5;-2,25;1200,5\n"ba";NA;NA;NA\n', "n"),
        ('"V1" "V2" "V3" "V4"\n"1" "n" 1.5 -2.25 1200.5\n"2" "ba" NA NA NA\n', "n"),
        ("name x y z\n1 n 1.5 -2.25 1200.5\n2 ba NA NA NA\n", "n"),
        ('"n.X" "n.Y" "n.Z" "b.X" "b.Y" "b.Z"\n"A" 1.5 -2.25 1200.5 NA NA NA\n', "n"),
        ("     [,1]  [,2]   [,3]\n[1,]  1.5 -2.25 1200.5\n[2,]   NA    NA     NA\n", "[1,]"),
        (",0,1,2\n0,1.5,-2.25,1200.5\n1,,,\n", "0"),
        ("left porion 1.5 -2.25 1200.5\nbasion NA NA NA\n", "left porion"),
        ("name x y z\nleft upper molar 1.5 -2.25 1200.5\nright po - - -\n", "left upper molar"),
        ("Version 1.0\n2\nleft M 2 1.5 -2.25 1200.5\nba 9999 9999 9999\n", "left M 2"),
    ],
)
def test_tables_from_r_and_names_with_spaces(read, content, first):
    [each] = read(content, ".txt")
    assert each.codes[0] == first
    np.testing.assert_array_equal(each.positions, POINTS)


def test_curves_follow_the_points_and_are_written_as_curves(read, tmp_path):
    def markup(kind, *places, **more):
        controls = [{"label": f"F-{n}", "position": [at] * 3} for n, at in enumerate(places, 1)]
        return {"type": kind, "controlPoints": controls, **more}

    markups = [markup("Fiducial", 0, 1), markup("Curve", 2, 3, 4, coordinateSystem="RAS")]
    [each] = read(json.dumps({"markups": [*markups, markup("Line", 5, 6)]}), ".json")
    assert "were left out" in each.notes[0]
    for ending in (".mrk.json", ".csv", ".tps"):
        write_landmarks([each], tmp_path / f"out{ending}")
        [again] = read_landmarks(tmp_path / f"out{ending}")
        assert again.without_curves().codes == ("F-1", "F-2")
        assert again.observed(again.curves["curve 1"].codes)[:, 0].tolist() == [-2, -3, -4]


def test_frames_and_units_are_read_from_headings(read):
    assert read("label,r,a,s\nn,1,2,3\n")[0].frame is Frame.RAS
    assert read("name,x_cm,y_cm,z_cm\nn,1,2,3\n")[0].unit is Unit.CM
    assert read(FCSV + FCSV_ROWS, ".fcsv")[0].frame is Frame.RAS


def test_the_first_column_names_specimens_where_landmarks_repeat(read):
    sets = read("Museum no,lm,x,y,z\n7,n,1,2,3\n7,b,1,2,3\n8,n,1,2,3\n8,b,1,2,3\n")
    assert [each.specimen for each in sets] == ["7", "8"]


def test_neither_of_two_points_with_one_label_answers_to_it(read):
    [each] = read(FCSV + FCSV_ROWS.replace(",ba,", ",n,"), ".fcsv")
    assert each.codes == ("n #1", "n #2")


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Skulls"], [], ["Case", "Point", "X", "Y", "Z"], [7, "n", *POINTS[0]], [7, "ba"]):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    [each] = read_landmarks(tmp_path / "book.xlsx")
    assert each.specimen == "7"
    np.testing.assert_array_equal(each.positions, POINTS)


@pytest.mark.parametrize(
    ("ending", "content", "cause"),
    [
        (".csv", "", "empty"),
        (".csv", b"\0\1\2", "not a text file"),
        (".csv", "a,b\n1,2\n", "no row of headings"),
        (".csv", "1.5,2,3,4\n", "no row of headings"),
        (".csv", "name,x,y,z\nn,1,5,2,5,3,5\n", "line 2 has more cells"),
        (".txt", "name x y z\nn 1 2 3 0.9\nb 1 2 3 0.8\n", "line 2 has more cells"),
        (".txt", "x y z\n5 2 3 0.9\n7 2 3 0.8\n", "line 2 has more cells"),
        (".csv", "name,x,y,z,mm_per_unit\nn,1,2,3,0\n", "one mm_per_unit, above zero"),
        (".tps", "LM3=1\n1 2 3\nCOMMENT=facemark:{`rows", "status is damaged"),
        (".ckpt", CHECKPOINT[:120], "cut short"),
        (".csv", "name,x,y,z\nn,1,,3\n", "line 2 gives only some"),
        (".csv", "name,x,y,z\nn,1,inf,3\n", "line 2 has 'inf'"),
        (".csv", "name;x;y;z\nn;1.5;1,200;3.5\n", "'1,200' in line 2 is ambiguous"),
        (".csv", "name;x;y;z\nn;15;1,200;35\n", "decimals or thousands"),
        (".csv", "name,x,y,z\nn,1,2,3\nn,1,2,4\n", "line 3 gives 'n' of file again"),
        (".csv", "name,x,y,z,status\nn,1,2,3,manual\nb,1,2,3", "cut short in line 3"),
        (".csv", "name,x,y,z,unit\nn,1,2,3,mm\nb,1,2,3,cm\n", "mixes frames or units"),
        (".csv", "id,n_x,n_y,n_z,b_x,b_y\nA,1,2,3,4,5\n", "column for 'b'"),
        (".tps", "LM3=1\n1 2 3\nSCALE=\n", "line 3 has the scale"),
        (".tps", "LM=1\n1 2\n", "two-dimensional"),
        (".tps", "LM3=999999999\n1 2 3\n", "cut short"),
        (".nts", "1 999999999 999999999 0\n1 2 3\n", "cut short"),
        (".txt", "[individuals]\n999999999\n[landmarks]\n9\n[dimensions]\n3\n", "cut short"),
        (".fcsv", FCSV + FCSV_ROWS[:15], "cut short"),
        (".fcsv", FCSV.replace("= 0", "= 2") + FCSV_ROWS, "neither LPS nor RAS"),
        (".json", '{"markups": [{"contr', "cut short"),
        (".json", '{"markups": [{"controlPoints": [{"positionStatus": "x"}]}]}', "position status"),
        pytest.param(".json", "[" * 100_000, "not laid out", id="nested"),
        (".pp", '<!DOCTYPE a [<!ENTITY b "c">]><PickedPoints>&b;</PickedPoints>', "XML"),
        (".xlsx", "name,x,y,z", "not an Excel workbook"),
    ],
)
def test_a_fault_is_named_with_its_file(read, ending, content, cause):
    with pytest.raises(FacemarkError, match=f"^file{ending} could not be read: .*{cause}"):
        read(content, ending)


def test_files_past_the_limit_are_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w") as archive:
        archive.writestr("sheet", "x")
        archive.getinfo("sheet").file_size = MAX_BYTES + 1
    for name in ("big.csv", "big.xlsx"):
        with pytest.raises(FacemarkError, match="limit of 1 GB"):
            read_landmarks(tmp_path / name)


def test_a_small_workbook_that_spans_a_huge_sheet_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("facemark.formats.spreadsheet.MAX_CELLS", 20_000)
    book = Workbook()
    book.active["XFD1"] = book.active["XFD2"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(FacemarkError, match="spans more than the limit"):
        read_landmarks(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("name", "specimens", "points", "missing"),
    [
        ("amira.landmarkAscii", 1, 6, 0),
        ("idav.pts", 1, 52, 0),
        ("lower-case-3d.tps", 144, 21, 0),
        ("meshlab-one-inactive.pp", 1, 26, 1),
        ("morphologika.txt", 14, 381, 0),
        ("ntsys.nts", 81, 48, 0),
        ("slicer3.fcsv", 1, 56, 0),
        ("stray-carriage-returns.fcsv", 1, 55, 0),
    ],
)
def test_real_files(shared_data, name, specimens, points, missing):
    positions = np.array(
        [s.positions for s in read_landmarks(shared_data / "landmark-files" / name)]
    )
    assert positions.shape == (specimens, points, 3)
    assert np.isnan(positions).sum() == 3 * missing


def test_the_real_ras_and_lps_files_hold_the_same_points(shared_data):
    [ras] = read_landmarks(shared_data / "landmark-files/gorilla-ras.fcsv")
    [lps] = read_landmarks(shared_data / "landmark-files/gorilla-lps.json")
    assert ras.codes == lps.codes
    np.testing.assert_allclose(ras.in_frame(Frame.LPS).positions, lps.positions)
