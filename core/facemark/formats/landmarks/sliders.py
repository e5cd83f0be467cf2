"""The tables that tell geomorph's `gpagen` which points slide. Points are counted from 1."""

from collections.abc import Sequence
from pathlib import Path

from facemark.anatomy.curves import sliders, surface_sliders
from facemark.anatomy.landmarks import LandmarkSet


def with_shared_curves(sets: list[LandmarkSet]) -> tuple[list[LandmarkSet], list[str]]:
    """One table serves all specimens of a matrix, so each gets the curves that any has."""
    curves = {name: run for each in sets for name, run in each.curves.items()}
    return [each.with_curves(curves) for each in sets] if curves else sets, []


def table_files(matrix: Path) -> tuple[Path, Path]:
    """Beside the file of coordinates: for `curves`, and for `surfaces`."""
    return Path(f"{matrix}.sliders.csv"), Path(f"{matrix}.surfaces.csv")


def tables(sets: Sequence[LandmarkSet], matrix: Path) -> dict[Path, bytes]:
    """Those that would not be empty."""
    codes, curves = sets[0].codes, sets[0].curves
    rows = sliders(codes, curves) + 1, surface_sliders(codes, curves)[:, None] + 1
    headings = "before,slide,after", "slide"
    return {
        path: "\n".join([heading, *(",".join(map(str, row)) for row in table), ""]).encode()
        for path, heading, table in zip(table_files(matrix), headings, rows, strict=True)
        if len(table)
    }
