"""The commands' jobs through Python, in a process of their own so that its memory can be seen.

python -m tests.benchmarks.speed.jobs JOB INPUT OUTPUT_FOLDER prints the job's seconds.
"""

import sys
from pathlib import Path

import facemark
from facemark.formats.scans.table import write_surface
from tests.benchmarks.speed.table import median_seconds

_LONG_SECONDS = 5  # a longer job is timed once, imports included


def predict(scan, folder):
    model = facemark.load_model()
    facemark.place(facemark.EXAMPLE, model)
    return lambda: facemark.write_landmarks(facemark.place(scan, model), folder / "placed.csv")


def extract(scan, folder):
    return lambda: write_surface(facemark.read_scan(scan).surface, folder / "bone.ply")


def convert(table, folder):
    return lambda: facemark.write_landmarks(facemark.read_landmarks(table), folder / "all.tps")


def measure(table, folder):
    return lambda: facemark.write_measurements(
        map(facemark.measure, facemark.read_landmarks(table)), folder / "measured.csv"
    )


if __name__ == "__main__":
    name, source, folder = sys.argv[1:]
    work = globals()[name](Path(source), Path(folder))
    first = median_seconds(work, repeats=1, warm=False)
    print(first if first > _LONG_SECONDS else median_seconds(work, repeats=3, warm=False))
