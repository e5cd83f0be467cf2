"""The tables and plots of a shape analysis, as a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facemark.analysis.shape.collection import ShapeAnalysis
from facemark.files import make_folder
from facemark.formats.spreadsheet import Cell, write_table

Rows = Iterator[Sequence[Cell]]
_MOST_SCORES = 50  # columns of specimens.csv; aligned.csv holds all that there is to know
_TABLES = ("specimens", "outliers", "components", "landmarks", "aligned")
_PLOTS = ("components", "distances")


def shape_files(folder: Path) -> list[Path]:
    """Those that `write_shapes` writes."""
    return [folder / f"{name}.csv" for name in _TABLES] + [folder / f"{n}.png" for n in _PLOTS]


def write_shapes(analysis: ShapeAnalysis, folder: Path, groups: Sequence[str] = ()) -> None:
    """`groups` are a label for each of its specimens, by which the components are coloured."""
    from facemark.reports.shape_plots import write_components, write_distances  # slow to import

    make_folder(folder)
    *tables, components, distances = shape_files(folder)
    makers = (_specimens, _outliers, _components, _landmarks, _aligned)
    for path, rows in zip(tables, makers, strict=True):
        write_table(rows(analysis), path, path.stem)
    write_components(analysis, groups, components)
    write_distances(analysis, distances)


def _specimens(analysis: ShapeAnalysis) -> Rows:
    scores = analysis.components.scores[:, :_MOST_SCORES]
    scores = np.pad(scores, [(0, 0), (0, max(0, 2 - scores.shape[1]))])
    said: dict[int, list[str]] = {}
    for each in analysis.outliers:
        said.setdefault(each.row, []).append(analysis.describe(each))
    names = (f"PC{number}" for number in range(1, scores.shape[1] + 1))
    remarks = ("unit", "estimated_points", "stands_out")
    yield ("specimen", "centroid_size", "procrustes_distance", *names, *remarks)
    figures = np.c_[analysis.centroid_sizes, analysis.distances, scores].tolist()
    for row, (name, count) in enumerate(
        zip(analysis.specimens, analysis.estimated.sum(1).tolist(), strict=True)
    ):
        unit = "mm" if analysis.in_mm[row] else ""
        yield (name, *figures[row], unit, count, " ".join(said.get(row, ())))


def _outliers(analysis: ShapeAnalysis) -> Rows:
    yield ("specimen", "kind", "landmarks", "standard_deviations", "description")
    for each in analysis.outliers:
        score = round(each.score, 1) if np.isfinite(each.score) else np.nan
        name, codes = analysis.specimens[each.row], " ".join(each.codes)
        yield (name, str(each.oddity), codes, score, analysis.describe(each))


def _components(analysis: ShapeAnalysis) -> Rows:
    components = analysis.components
    yield ("component", "variance", "share", "cumulative_share", *_coordinates(analysis))
    figures = np.c_[components.variances, components.shares, components.shares.cumsum()]
    for row, loadings in enumerate(components.loadings[:_MOST_SCORES]):
        yield (f"PC{row + 1}", *figures[row].tolist(), *loadings.ravel().tolist())


def _landmarks(analysis: ShapeAnalysis) -> Rows:
    yield ("landmark", "x", "y", "z", "spread", "estimated_in")
    spreads = np.sqrt(analysis.aligned.var(0, ddof=1).sum(1))
    figures = np.c_[analysis.mean, spreads, analysis.estimated.sum(0)].tolist()
    yield from ((code, *row) for code, row in zip(analysis.codes, figures, strict=True))


def _aligned(analysis: ShapeAnalysis) -> Rows:
    yield ("specimen", *_coordinates(analysis))
    for name, shape in zip(analysis.specimens, analysis.aligned, strict=True):
        yield (name, *shape.ravel().tolist())


def _coordinates(analysis: ShapeAnalysis) -> list[str]:
    return [f"{code}_{axis}" for code in analysis.codes for axis in "xyz"]
