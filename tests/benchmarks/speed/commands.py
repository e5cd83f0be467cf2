"""Every command as a whole process, and the same job in a Python process that is running."""

import shutil
import sys
from dataclasses import replace

from facemark.formats.landmarks.table import write_landmarks
from facemark.processes import module_command
from tests.benchmarks.speed.table import Row, run_process

# Small, usual and ten times usual, but for the longest CT, which is a whole body.
SLICES = (100, 400, 3000)
TRIANGLES = (30_000, 300_000, 3_000_000)
SPECIMENS = (10, 100, 1000)
SCORED_SCANS = (1, 3, 30)
REPEATS = (1, 3, 1)
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def rows(inputs):
    output = inputs.work / "results"
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    yield _row("`facemark --help`", "", _facemark("--help", repeats=9))
    for part in (_cts, _meshes, _collection, _tables, _scores):
        yield from part(inputs, output)


def _cts(inputs, output):
    per_slice = {}
    for slices, repeats in _sizes(inputs, SLICES):
        ct, size = inputs.ct(slices), f"512 x 512 x {slices:,}"
        for file in ct.iterdir():  # into the system's cache, or whichever ran first would pay
            file.read_bytes()
        floor = run_process(_script("floor", ct), repeats)
        ours = _facemark("predict", ct, "-o", output / "placed.csv", repeats=repeats)
        yield _row("`predict`, DICOM to CSV", size, ours, floor.seconds, "bare floor")
        yield (row := _python("predict", ct, size, output))
        per_slice[slices] = 1000 * row.ours / slices
        if slices == SLICES[-1]:
            usual = per_slice[SLICES[1]], f"of {SLICES[1]}"
            yield Row("The same, for each slice", size, per_slice[slices], *usual, unit="ms")
        yield _row("`extract`", size, _facemark("extract", ct, "-o", output / "bone.ply"))
        yield _python("extract", ct, size, output)
        yield _row("`depths`", size, _facemark("depths", ct, "-o", output / "depths.csv"))


def _meshes(inputs, output):
    for triangles, repeats in _sizes(inputs, TRIANGLES):
        mesh, size = inputs.mesh(triangles), f"{triangles:,} triangles"
        ours = _facemark("predict", mesh, "-o", output / "placed.csv", repeats=repeats)
        yield _row("`predict`, PLY to CSV", size, ours)
        yield _python("predict", mesh, size, output)


def _collection(inputs, output):
    few, many, triangles = (2, 4, TRIANGLES[0]) if inputs.quick else (10, 100, TRIANGLES[1])

    def predict(count, jobs, env=None):
        scans = [inputs.mesh(triangles)] * count
        return _facemark("predict", *scans, "-o", output / "all.csv", "--jobs", jobs, env=env)

    alone, short, long = predict(many, 1, ONE_THREAD), predict(few, 2), predict(many, 2)
    what, size = "`predict --jobs 2`", f"{many} scans of {triangles:,} triangles"
    yield _row(what, size, long, alone.seconds, "one thread")
    yield Row(f"{what}, memory", size, long.peak_mb, short.peak_mb, f"{few} scans", unit="MB")


def _tables(inputs, output):
    labels = inputs.labels()
    for count, repeats in _sizes(inputs, SPECIMENS):
        table, size = output / f"table-{count}.csv", f"{count:,} specimens"
        write_landmarks([replace(labels, specimen=f"case {n}") for n in range(count)], table)
        for job, result in (("convert", "all.tps"), ("measure", "measured.csv")):
            ours = _facemark(job, table, "-o", output / result, repeats=repeats)
            yield _row(f"`{job}`", size, ours)
            yield _python(job, table, size, output)


def _scores(inputs, output):
    triangles, labels = TRIANGLES[0 if inputs.quick else 1], inputs.labels()
    for count, _ in _sizes(inputs, SCORED_SCANS):
        folder = output / f"labelled-{count}"
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.ply").hardlink_to(inputs.mesh(triangles))
            write_landmarks([labels], folder / f"{number}.csv")
        size = f"{count} x {triangles:,} triangles"
        yield _row("`evaluate`", size, _facemark("evaluate", folder, "-o", output / "scores.csv"))


def _sizes(inputs, sizes):
    return list(zip(sizes, REPEATS, strict=True))[: 1 if inputs.quick else None]


def _facemark(*arguments, repeats=1, env=None):
    return run_process([*module_command("facemark"), *arguments], repeats, env)


def _script(name, *arguments):
    return [sys.executable, "-m", f"{__package__}.{name}", *arguments]


def _row(what, size, run, *baseline):
    return Row(what, size, run.seconds, *baseline, peak_mb=run.peak_mb)


def _python(job, source, size, output):
    run = run_process(_script("jobs", job, source, output))
    return Row(f"The job of `{job}` in Python", size, float(run.output), peak_mb=run.peak_mb)
