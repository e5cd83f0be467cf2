"""The sentences of a face model's card that say what was measured."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.app.training.from_folder import read_folder
from facemark.cli.failures import Failures
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.scans.table import read_scan
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.training.dataset import Example, example_of
from facemark.training.evaluation import try_example
from facemark.training.scoring import Outcome, score

# For each model, the real faces that have its points, and those points in their file's order.
REAL = {
    "face": {
        "humface": "ex_R en_R en_L ex_L prn ch_R ch_L",
        "template-male": "prn ac_L ac_R sn se n ex_L ex_R en_L en_R ls cph_L cph_R ch_L ch_R "
        "sto li sl gn",
    },
    "face68": {"james": " ".join(map(str, range(1, 69)))},
}
_JAW_LINE_AND_BROWS = tuple(map(str, range(1, 28)))


def on_made_heads(model: Model, work: Path) -> Iterator[str]:
    for folder, kind in (("test-clean", "clean"), ("test-faulty", "with the faults of scans")):
        rng, failures, outcomes = np.random.default_rng(0), Failures(), []
        for example in read_folder(work / folder, model.protocol):
            with failures.of(example.name):
                outcomes.append(try_example(example, model, Method.FULL, rng))
        yield (
            f"On {len(outcomes) + failures.count} unseen ICT identities, {kind}, in random poses "
            f"({failures.count} refused): {_figures(outcomes)}."
        )


def real_example(data: Path, name: str, codes: str) -> Example:
    path = data / "faces" / "real" / name
    labels = replace(read_landmarks(path.with_suffix(".csv"))[0], codes=tuple(codes.split()))
    labels = labels.select([code for code in labels.codes if code not in _JAW_LINE_AND_BROWS])
    return example_of(read_scan(path.with_suffix(".ply")), labels)


def on_real_faces(model: Model, data: Path) -> Iterator[str]:
    for name, codes in REAL[model.protocol.name].items():
        example = real_example(data, name, codes)
        outcome = try_example(example, model, Method.FULL, np.random.default_rng(0))
        result = score([outcome], np.inf)
        yield (
            f"On the real face {name}, against {outcome.labelled.sum()} points of its own file, "
            f"none on the jaw line or brows: {result.points} placed, mean {result.mean_mm:.2f} mm, "
            f"worst {result.max_mm:.1f} mm, {result.within_uncertainty:.0%} within their "
            "uncertainty."
        )


def _figures(outcomes: list[Outcome]) -> str:
    result = score(outcomes, np.inf)
    return (
        f"mean {result.mean_mm:.2f} mm, median {result.median_mm:.2f} mm, 95% within "
        f"{result.p95_mm:.1f} mm, {result.presence_right:.1%} rightly called present or missing, "
        f"{result.within_uncertainty:.0%} within their uncertainty"
    )
