"""Agreement with ktch, how often planted blunders are named, and the time for 10,000 specimens.

python -m tests.benchmarks.shape_statistics DATA_FOLDER    # needs `pip install ktch`
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis, centroid_size
from sklearn.decomposition import PCA

from facemark.analysis.shape.collection import analyse_shapes
from facemark.formats.landmarks.table import read_landmarks
from tests.analysis.skulls import skulls, swapped

TRIALS = 50


def against_ktch(sets):
    """Its default also shrinks each shape onto the mean, so it gets unit sizes and only turns."""
    ours, shapes = analyse_shapes(sets), np.array([each.positions for each in sets])
    sizes = np.array(list(map(centroid_size, shapes)))
    fit = GeneralizedProcrustesAnalysis(n_dim=3, scaling=False, tol=1e-15)
    aligned = fit.fit_transform((shapes / sizes[:, None, None]).reshape(len(sets), -1))
    distances = np.linalg.norm(aligned - aligned.mean(0), axis=1)
    scores = np.abs(PCA(5, svd_solver="full").fit_transform(aligned))
    gaps = {
        "sizes": np.abs(ours.centroid_sizes / sizes - 1).max(),
        "distances": np.abs(ours.distances / distances - 1).max(),
        "five PCs": (np.abs(np.abs(ours.components.scores[:, :5]) - scores) / scores.std(0)).max(),
    }
    print("  largest relative differences:", *(f"{k} {gap:.0e};" for k, gap in gaps.items()))
    print("  ktch's first distance and scores:", distances[0], *scores[0, :2])


def blunders(sets):
    rng, plain = np.random.default_rng(1), analyse_shapes(sets)
    print("  named as they are:", sorted({plain.specimens[each.row] for each in plain.outliers}))
    found = {"swaps": 0, "slips of a quarter of the radius": 0}
    for _ in range(TRIALS):
        row, pair = rng.integers(len(sets)), np.sort(rng.choice(len(plain.codes), 2, replace=False))
        each, way = sets[row], rng.normal(size=3)
        positions = each.positions.copy()
        positions[pair[0]] += way / np.linalg.norm(way) * np.sqrt(positions.var(0).sum()) / 4
        wrong = swapped(each, *(each.codes[n] for n in pair)), replace(each, positions=positions)
        for kind, bad, points in zip(found, wrong, (pair, pair[:1]), strict=True):
            outliers = analyse_shapes([*sets[:row], bad, *sets[row + 1 :]]).outliers
            codes = tuple(plain.codes[n] for n in points)
            found[kind] += (row, codes) in [(each.row, each.codes) for each in outliers]
    print(f"  named exactly, of {TRIALS}:", found)


def main(data):
    mice = [read_landmarks(path)[0] for path in sorted(data.glob("mice/*/*.mrk.json"))]
    for name, sets in (("fifty", read_landmarks(data / "tables/fifty-crania.csv")), ("mice", mice)):
        print(name, len(sets))
        against_ktch(sets)
        blunders(sets)
    many, start = skulls(10_000), time.process_time()
    named = {each.row for each in analyse_shapes(many).outliers}
    print(f"10,000 of 78 points: {time.process_time() - start:.2f} s; {len(named)} named")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
