"""Suture points against truth that the networks' labels did not give.

python -m tests.benchmarks.sutures DATA [MODEL]
"""

import csv
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from facemark.anatomy.landmarks import Status
from facemark.anatomy.scan import Scan
from facemark.formats.scans.table import read_scan
from facemark.geometry.extraction import extract
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from recipes.skull.cases import Use, list_cases
from recipes.skull.marks import HERE, read_marks
from recipes.skull.meshes import joined
from tests.shapes import random_motion

VAULT = ("b", "l", "ast_L", "ast_R")


def separate_bones(data):
    """The bones as one mesh, and the suture points at which they meet."""
    bones = sorted((data / "skulls" / "separate-bones").glob("*.ply"))
    with (data / "skulls" / "separate-bones-junctions.csv").open(encoding="utf-8") as file:
        truth = {r["code"]: np.array([r[a] for a in "xyz"], float) for r in csv.DictReader(file)}
    return Scan("separate-bones", joined([read_scan(bone).surface for bone in bones])), truth


def rescans(volume):
    """The same head as other scanners would give it: a name, the volume, and how it moved."""
    rng, values = np.random.default_rng(0), volume.values
    motion = random_motion(rng)
    yield "as it is", volume, np.asarray
    steps = motion.turn(np.array([volume.row_step, volume.column_step]))
    turned = replace(
        volume, origins=motion(volume.origins), row_step=steps[0], column_step=steps[1]
    )
    yield "turned", turned, motion
    dry = np.interp(values, [100, 3000], [-1000, 2500]).astype(np.int16)  # flesh becomes air
    yield "dry, at half the density", replace(volume, values=dry), np.asarray
    noise = rng.standard_normal(values.shape, np.float32) * 40
    yield "with 40 HU of noise", replace(volume, values=values + noise.astype(np.int16)), np.asarray
    for every in (2, 3):
        thick = ndimage.convolve1d(values, np.array([1, 4 - every, 1]) / (6 - every), axis=0)
        thinned = replace(volume, values=thick[::every], origins=volume.origins[::every])
        yield f"{every} mm slices", thinned, np.asarray


def scored(landmarks, truth):
    """For each placed point that has a truth: its error, its uncertainty, and if it is sure."""
    found = landmarks.select(list(truth))
    errors = np.linalg.norm(found.positions - list(truth.values()), axis=1)
    is_sure = [status is Status.PREDICTED for status in found.statuses]
    rows = np.column_stack([errors, found.uncertainties_mm, is_sure])
    return {code: row for code, row in zip(truth, rows, strict=True) if np.isfinite(row[0])}


def report(title, rows):
    errors, uncertainties, is_sure = np.reshape(rows, (-1, 3)).T
    if len(errors):
        print(
            f"{title}: {len(errors)} points, {is_sure.sum():.0f} predicted;"
            f" mean {errors.mean():.1f}, 9 in 10 within {np.quantile(errors, 0.9):.1f},"
            f" worst {errors.max():.1f} mm; {(errors <= uncertainties).sum()} within uncertainty",
            flush=True,
        )


def without_sutures(model):
    return replace(model, protocol=replace(model.protocol, sutures=()))


def ct_junctions(data, model):
    truths, rows = read_marks(data / "tables" / "suture-junctions.csv"), defaultdict(list)
    for name, truth in truths.items():
        scan = read_scan(next((data / "ct").glob(f"{name}*")))
        rows["not read"] += scored(place(scan, without_sutures(model)).landmarks, truth).values()
        for title, volume, motion in rescans(scan.volume):
            moved = dict(zip(truth, motion(np.array(list(truth.values()))), strict=True))
            rows[title] += scored(place(extract(name, volume), model).landmarks, moved).values()
    for title, each in rows.items():
        report(f"CT junctions, {title}", each)


def joined_bones(data, model):
    scan, truth = separate_bones(data)
    seconds = []
    place(scan, model)  # so that neither time holds the first call's loading
    for title, each in (("not read", without_sutures(model)), ("read", model)):
        start = time.process_time()
        rows = scored(place(scan, each).landmarks, truth)
        seconds.append(time.process_time() - start)
        report(f"Separate bones, {title}", list(rows.values()))
    for code, (error, uncertainty, is_sure) in rows.items():
        print(f"  {code}: {error:.1f} mm, uncertainty {uncertainty:.1f}", "" if is_sure else "?")
    print(f"  processor time: {seconds[0]:.2f} s without reading, {seconds[1]:.2f} s with it")


def held_out_crania(data, model):
    """Their truth is the labels that were put on visible sutures, which are model-labelled."""
    corrections, rows, chords = read_marks(HERE / "corrections.csv"), defaultdict(list), []
    for case in (case for case in list_cases(data) if case.use is Use.TEST):
        found = place(read_scan(case.paths[0]), model).landmarks
        truth = {code: corrections.get(case.name, {}).get(code, [np.nan] * 3) for code in VAULT}
        for code, row in scored(found, truth).items():
            rows["read" if row[2] else f"{code.partition('_')[0]} doubtful"].append(row)
        ends = np.array([found.observed(("b", "l")), [truth["b"], truth["l"]]])
        chords.append(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))
    for title, each in sorted(rows.items()):
        report(f"Test crania, {title}", each)
    placed, visible = np.transpose(chords)
    both = np.isfinite(placed + visible)
    print(
        f"Parietal chord: mean {np.nanmean(placed):.1f} mm on {np.isfinite(placed).sum()} crania;"
        f" {placed[both].mean():.1f} on the {both.sum()} whose sutures give"
        f" {visible[both].mean():.1f}"
    )


def main(data, model="skull"):
    for benchmark in (ct_junctions, joined_bones, held_out_crania):
        benchmark(Path(data), load_model(model))


if __name__ == "__main__":
    main(*sys.argv[1:])
