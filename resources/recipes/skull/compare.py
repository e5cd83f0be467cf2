"""Print the labels' measurements beside Howells', as a Markdown table."""

import numpy as np

from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.measurements import measure
from recipes.skull.marks import HERE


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


def main() -> None:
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
