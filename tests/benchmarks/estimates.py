"""How far estimates lie from landmarks that were taken away, and how often within their radius.

python -m tests.benchmarks.estimates DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Unit
from facemark.app.estimating import with_estimates
from facemark.formats.landmarks.table import read_landmarks
from tests.analysis.skulls import BASE, CHEEK, without

LABELS = Path(__file__).parents[2] / "resources" / "recipes" / "skull" / "labels.csv"


def score(title, truths, codes):
    estimates = [with_estimates([without(each, codes)])[0].select(codes) for each in truths]
    gaps = [e.positions - t.observed(codes) for e, t in zip(estimates, truths, strict=True)]
    errors = np.linalg.norm(gaps, axis=2)
    known = np.isfinite(errors)
    inside = errors[known] < np.array([each.uncertainties_mm for each in estimates])[known]
    print(f"{title}: {errors[known].mean():.2f} mm, {inside.mean():.0%} inside, of {known.sum()}")


def main(data):
    def read(path):
        return [replace(each, unit=Unit.MM) for each in read_landmarks(path)]

    for split in ("test", "train"):
        names = {path.name.split(".")[0] for path in (data / "crania" / split).iterdir()}
        labels = [each for each in read(LABELS) if each.specimen in names]
        for region, codes in (("cheek", CHEEK), ("base", BASE), ("foramen", BASE[:4])):
            score(f"{len(labels)} {split} crania, {region}", labels, codes)
    fifty = read(data / "tables" / "fifty-crania.csv")
    score("fifty crania, one side", fifty, ("po_L", "al_L", "zm_L"))
    score("fifty crania, ba and o", fifty, ("ba", "o"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
