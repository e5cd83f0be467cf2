"""How well each measurement repeats when one skull is scanned again in simulation.

python -m tests.benchmarks.repeatability RESCANS CT_OR_MASK...

Each rescan tilts the head by up to 25 degrees, and has slices of 0.5 to 1.5 mm and noise of 10 to
30 HU. Every other one is then reduced to a mesh of 150,000 triangles. A mask gets bone of 1,000 HU.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvista
from scipy import ndimage
from scipy.spatial.transform import Rotation

import facemark
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.volumes import read_volume
from facemark.geometry.extraction import extract
from facemark.geometry.sampling import unit

PIXEL_MM, TRIANGLES, MARGIN_MM = 0.8, 150_000, 25


def rescanned(volume, landmarks, thickness, rng):
    turn = Rotation.from_rotvec(unit(rng.normal(size=3)) * rng.uniform(0, 25), degrees=True)
    axes, points = turn.as_matrix()[::-1], landmarks[np.isfinite(landmarks[:, 0])]
    spacing = np.array([thickness, PIXEL_MM, PIXEL_MM])
    low, high = (points @ axes.T).min(0) - MARGIN_MM, (points @ axes.T).max(0) + MARGIN_MM
    shape, corner, steps = ((high - low) / spacing).astype(int), low @ axes, axes * spacing[:, None]
    first, *ends = volume.to_index(np.vstack([corner, corner + steps]))
    values = ndimage.affine_transform(
        volume.values, (ends - first).T, first, tuple(shape), np.float32, 1, cval=-1000
    )
    values = ndimage.gaussian_filter1d(values, 0.42, 0)  # a slice's profile is as wide as it
    values += rng.uniform(10, 30) * rng.standard_normal(shape, np.float32)
    origins = corner + np.outer(np.arange(shape[0]), steps[0])
    return extract("rescan", Volume(values.astype(np.int16), origins, *steps[1:]))


def decimated(scan):
    vertices, triangles = scan.surface.vertices, scan.surface.triangles
    mesh = pyvista.PolyData.from_regular_faces(vertices, triangles)
    mesh = mesh.decimate_pro(1 - TRIANGLES / len(triangles), splitting=False)
    surface = Surface(np.array(mesh.points), np.array(mesh.regular_faces))
    return replace(scan, surface=surface, volume=None)


def main(rescans, *paths):
    model, rng = facemark.load_model("skull"), np.random.default_rng(0)
    values, sure = [], []
    for path in map(Path, paths):
        scan = facemark.read_scan(path)
        volume, landmarks = scan.volume or read_volume(path), facemark.place(scan, model).positions
        if volume.content is Content.MASK:
            volume = replace(volume, values=(volume.values > 0) * np.int16(1000))
        for number, thickness in enumerate(np.linspace(0.5, 1.5, int(rescans))):
            again = rescanned(volume, landmarks, thickness, rng)
            found = facemark.place(decimated(again) if number % 2 else again, model)
            print(scan.name, f"{thickness:.2f} mm", *found.notes, flush=True)
            readings = facemark.measure(found).readings.values()
            values.append([each.value for each in readings])
            sure.append([each.status is facemark.Status.PREDICTED for each in readings])

    values = np.ma.masked_invalid(values).reshape(len(paths), int(rescans), -1)
    print(f"{'':12}{'observers':>10}{'rescans':>10}{'predicted':>10}{'their SD':>10}")
    only_sure = np.ma.masked_where(~np.reshape(sure, values.shape), values)
    for each, sd, count, sure_sd in zip(
        model.protocol.measurements, *(pooled_sd(values), only_sure.count((0, 1))),
        pooled_sd(only_sure), strict=True,
    ):  # fmt: skip
        over = " over" * bool(sd > each.observer_error)
        print(f"{each.code:12}{each.observer_error:10.2f}{sd:10.2f}{count:10}{sure_sd:10.2f}{over}")


def pooled_sd(values):
    """The technical error of measurement (M,), from values (skulls, rescans, M)."""
    squares = ((values - values.mean(1, keepdims=True)) ** 2).sum((0, 1))
    return np.ma.sqrt(squares / (values.count(1) - 1).clip(min=0).sum(0)).filled(np.nan)


if __name__ == "__main__":
    main(*sys.argv[1:])
