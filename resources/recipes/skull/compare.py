"""Print the labels' measurements beside Howells', and their mean shape beside fifty crania's."""

import argparse
from pathlib import Path

import numpy as np

from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.alignment import fit_robustly
from facemark.geometry.measurements import measure
from recipes.skull.marks import HERE, Marks, read_marks


def label_measurements() -> dict[str, np.ndarray]:
    """Each measurement's values in mm, over the skulls that have its end points."""
    measurements = shipped_protocol("skull").measurements
    values = np.array(
        [
            [reading.value for reading in measure(skull, measurements, mm_per_unit=1)]
            for skull in read_landmarks(HERE / "labels.csv")
        ]
    )
    return {m.code: v[np.isfinite(v)] for m, v in zip(measurements, values.T, strict=True)}


def offsets_mm(others: dict[str, Marks]) -> dict[str, float]:
    """How far each mean label lies from the others' mean point, once size and pose are removed."""
    codes = list(next(iter(others.values())))
    theirs, ours = (
        np.array([[marks[code] for code in codes] for marks in group.values()])
        for group in (others, read_marks(HERE / "labels.csv"))
    )

    def mean_on(shapes: np.ndarray, target: np.ndarray) -> np.ndarray:
        whole = shapes[np.isfinite(shapes).all((1, 2))]
        return np.mean([fit_robustly(shape, target)(shape) for shape in whole], 0)

    target = mean_on(theirs, theirs.mean(0))
    return dict(zip(codes, np.linalg.norm(mean_on(ours, target) - target, axis=1), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/fifty-crania.csv")
    offsets = offsets_mm(read_marks(parser.parse_args().data / "tables/fifty-crania.csv"))
    print(", ".join(f"`{code}` {offset:.1f}" for code, offset in offsets.items()), end="\n\n")
    values = label_measurements()
    print("| Code | Skulls | Labels, mm | Howells, mm | Difference, in Howells' SD |")
    print("|---|--:|--:|--:|--:|")
    for each in shipped_protocol("skull").measurements:
        if each.mean_mm and each.sd_mm:
            own = values[each.code]
            print(
                f"| {each.code} | {len(own)} | {own.mean():.1f} ± {own.std(ddof=1):.1f} "
                f"| {each.mean_mm} ± {each.sd_mm} "
                f"| {(own.mean() - each.mean_mm) / each.sd_mm:+.1f} |"
            )


if __name__ == "__main__":
    main()
