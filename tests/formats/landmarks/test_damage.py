"""Fuzzing: a damaged file gives a sound set or a FacemarkError, and nothing else.

FACEMARK_FUZZ_RUNS sets how many files are tried for each format.
"""

import os
import random

import numpy as np
import pytest

from facemark.anatomy.landmarks import Status
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import FORMATS, read_landmarks, write_landmarks

RUNS = int(os.environ.get("FACEMARK_FUZZ_RUNS", 300))
TABLE = (
    "specimen,landmark,x,y,z,status,uncertainty_mm,frame,unit\n"
    "A,n,1.5,-2,3e1,predicted,1.5,LPS,mm\nA,ba,,,,missing,,LPS,mm\nA,o,4,5,6.25,manual,,LPS,mm\n"
)
READ_ONLY = {
    ".tsv": TABLE.replace(",", "\t"),
    ".ckpt": (
        "Version 6\nStratovan Checkpoint (TM)\n[Landmarks]\nNumberOfPoints: 1\nUnits: mm\n"
        '0: 0 N 0x48 1 2 3 0 -1 0 "n" 0 1\n'
    ),
    ".pts": "Version 1.0\n2\nS000 1 2 3\nS001 4 5 6\n",
    ".landmarkAscii": (
        'define Markers 2\nUnits { Coordinates "nm" }\nMarkers { float[3] Coordinates } @1\n'
        "@1\n1 2 3\n4 5 6\n"
    ),
}
PIECES = [
    *"\n\r\t ,;\"'=[]{}<>#@-.0L\ufeff²٣\x0b\x85",
    *("1e999", "nan", "null", "true", "9" * 5000, "[]", "{}", '""', "\\ud800", "&#0;", "mm"),
    *("LM3=0\n", "POINTS=1\n", "SCALE=1e12\n", "x,y,z\n", "Total", "[names]\n", "@2\n"),
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 1, 3, 8, 40, len(data)])
        piece = chance.choice(PIECES).encode()
        data = data[:start] + chance.choice([b"", piece, piece, data[start:end] * 2]) + data[end:]
    return data


@pytest.mark.parametrize("kind", FORMATS, ids=lambda kind: kind.name)
def test_damage_never_crashes_a_reader(tmp_path, kind):
    path = tmp_path / f"file{kind.endings[0]}"
    if kind.write:
        (tmp_path / "seed.csv").write_text(TABLE)
        write_landmarks(read_landmarks(tmp_path / "seed.csv"), path)
    else:
        path.write_text(READ_ONLY[kind.endings[0]])
    seed, chance = path.read_bytes(), random.Random(kind.name)
    assert read_landmarks(path)

    for _ in range(RUNS):
        path.write_bytes(damaged(seed, chance))
        try:
            sets = read_landmarks(path)
        except FacemarkError as error:
            assert str(error).startswith(path.name)
            continue
        for each in sets:
            assert len(set(each.codes)) == len(each.statuses) == len(each.positions)
            present = [status is not Status.MISSING for status in each.statuses]
            assert np.isfinite(each.positions).all(axis=1).tolist() == present
