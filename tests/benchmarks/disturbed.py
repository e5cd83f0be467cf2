"""Measurements that are over 2 mm wrong yet predicted, on skulls that are broken at random.

python -m tests.benchmarks.disturbed SEED SCAN...

Each scan is compared with itself unbroken. A volume is broken in its voxels and a mesh is cut open.
A jaw or a second skull is not added here: tests/placing/test_disturbed.py does that.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import facemark
from facemark.formats.scans.volumes import read_volume
from facemark.geometry.extraction import extract
from facemark.geometry.orientation import orientation
from tests.disturbances import broken_mesh, broken_volume, random_breaks

WRONG = 2.0


def predicted(readings):
    return {code for code, each in readings.items() if each.status is facemark.Status.PREDICTED}


def main(seed, *paths):
    model, rng = facemark.load_model("skull"), np.random.default_rng(int(seed))
    tallies = defaultdict(Counter)
    for path in map(Path, paths):
        scan = facemark.read_scan(path)
        volume = (scan.volume or read_volume(path)) if scan.from_voxels else None
        whole = facemark.place(scan, model)
        truth, upright = facemark.measure(whole).readings, orientation(whole, model.protocol.plane)
        print(scan.name, "intact:", len(predicted(truth)), "predicted", *whole.notes, flush=True)
        marks = dict(zip(whole.codes, upright(whole.positions), strict=True))
        for kind, damage in random_breaks(marks, rng).items():
            if volume is None:
                broken = replace(scan, surface=broken_mesh(scan.surface, upright, damage))
            else:
                broken = extract(scan.name, broken_volume(volume, upright, damage))
            found = facemark.measure(facemark.place(broken, model)).readings
            errors = {code: each.value - truth[code].value for code, each in found.items()}
            # What was doubtful on the intact skull is no truth to compare with.
            wrong = {code for code in predicted(truth) if abs(errors[code]) > WRONG}
            silent = wrong & predicted(found)
            tallies[kind].update(
                skulls=1, wrong=len(wrong), silent=len(silent), predicted=len(predicted(found))
            )
            if silent:
                print(" ", kind, {code: round(errors[code], 1) for code in silent}, flush=True)
    tallies["all"] = sum(tallies.values(), Counter())
    columns = ("skulls", "wrong", "silent", "predicted")
    print(f"{'':18}", *(f"{name:>10}" for name in columns))
    for kind, tally in tallies.items():
        print(f"{kind:18}", *(f"{tally[name]:10}" for name in columns))


if __name__ == "__main__":
    main(*sys.argv[1:])
