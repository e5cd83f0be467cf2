"""The shape statistics of a collection, from landmark sets as they come."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from facemark.analysis.shape.estimation import FEWEST_POINTS, statistics_for_each
from facemark.analysis.shape.outliers import FEWEST_SPECIMENS, Oddity, Outlier, find_outliers
from facemark.analysis.shape.procrustes import (
    Components,
    centroid_sizes,
    fitted,
    norms,
    principal_components,
    superimposed,
)
from facemark.analysis.shape.sliding import slid
from facemark.anatomy.curves import CurvePoints
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import is_numbered
from facemark.errors import FacemarkError
from facemark.words import counted

_LEAST_SHARE = 0.5  # of the specimens for a landmark, and of the landmarks for a specimen


@dataclass(frozen=True, eq=False)
class ShapeAnalysis:
    """N specimens of L landmarks, in the order in which they were given."""

    specimens: tuple[str, ...]
    codes: tuple[str, ...]
    aligned: np.ndarray  # (N, L, 3) Procrustes coordinates, each shape of centroid size 1
    mean: np.ndarray  # (L, 3) of those
    centroid_sizes: np.ndarray  # (N,) in millimetres, unless `in_mm` says otherwise
    in_mm: np.ndarray  # (N,) False where the unit is unknown
    distances: np.ndarray  # (N,) Procrustes distances from the mean
    components: Components
    estimated: np.ndarray  # (N, L) True where a point was not observed
    outliers: tuple[Outlier, ...]
    left_out: dict[str, str]  # by specimen, a sentence that says why
    notes: tuple[str, ...]

    @property
    def is_checked(self) -> bool:
        """Whether it has specimens enough to tell which stand out."""
        return len(self.specimens) >= FEWEST_SPECIMENS

    def along(self, component: int, deviations: float) -> np.ndarray:
        """The shape (L, 3) that lies so many standard deviations along a component, from 0."""
        spread = np.sqrt(self.components.variances[component])
        return self.mean + deviations * spread * self.components.loadings[component]

    def describe(self, outlier: Outlier) -> str:
        """What stands out, in words that follow the specimen's name."""
        unit = "mm" if self.in_mm[outlier.row] else "units"
        match outlier.oddity:
            case Oddity.MIRRORED:
                return "It is a mirror image of the others, or its left and right are exchanged."
            case Oddity.SWAPPED:
                return f"{' and '.join(outlier.codes)} seem to be swapped."
            case Oddity.LANDMARK:
                return f"{outlier.codes[0]} lies {outlier.amount:.3g} {unit} from its usual place."
            case Oddity.SIZE:
                return f"It is {outlier.amount:.3g} times the usual size; check its unit."
        return "Its whole shape is unusual."


def analyse_shapes(sets: Sequence[LandmarkSet], *, estimate: bool = True) -> ShapeAnalysis:
    """With `estimate`, it uses the landmarks that half of the sets have; else those of all."""
    sets, left_out, notes = _named_alike([each.assembled() for each in sets])
    codes, shapes, observed = _stacked(sets)
    placed = np.isfinite(shapes[..., 0])
    usual = placed.mean(0) >= _LEAST_SHARE
    counts = placed[:, usual].sum(1)
    rows = counts >= max(_LEAST_SHARE * usual.sum(), min(FEWEST_POINTS, usual.sum()), 3)
    rows &= _have_extent(shapes, placed)
    for row in np.flatnonzero(~rows):
        name, count = sets[row].specimen, counts[row]
        cause = f"has only {count} of the {usual.sum()} landmarks that most of the others have"
        left_out[name] = f"{name} {cause if count < usual.sum() else 'has no shape'}."
    columns = usual if estimate else placed[rows].all(0)
    if rows.sum() < 2 or columns.sum() < 3:
        raise FacemarkError("A shape analysis needs two specimens that share three landmarks.")
    if lacking := [
        c for c, is_left in zip(codes, ~columns & placed.any(0), strict=True) if is_left
    ]:
        notes.append(f"Left out, since too many specimens lack them: {', '.join(lacking)}.")

    sets = [each for each, is_used in zip(sets, rows, strict=True) if is_used]
    codes = tuple(code for code, is_used in zip(codes, columns, strict=True) if is_used)
    if not (rows.all() and columns.all()):
        shapes, observed = shapes[rows][:, columns], observed[rows][:, columns]
    in_mm = np.array([each.mm_per_unit is not None for each in sets])
    shapes *= np.array([each.mm_per_unit or 1.0 for each in sets])[:, None, None]
    shapes = _completed(codes, shapes)
    sizes = centroid_sizes(shapes)
    outliers = find_outliers(codes, shapes, observed, sizes)
    if curves := _curves(sets, codes):
        sizes = centroid_sizes(shapes := slid(shapes, codes, curves))
        notes.append("Semilandmarks were slid to the least bending energy.")
    aligned = superimposed(shapes)
    mean = aligned.mean(0)
    return ShapeAnalysis(
        specimens=tuple(each.specimen for each in sets),
        codes=codes,
        aligned=aligned,
        mean=mean,
        centroid_sizes=sizes,
        in_mm=in_mm,
        distances=norms(aligned - mean),
        components=principal_components(aligned),
        estimated=~observed,
        outliers=tuple(outliers),
        left_out=left_out,
        notes=(*notes, *_caveats(sets, observed, in_mm)),
    )


def _named_alike(
    sets: Sequence[LandmarkSet],
) -> tuple[list[LandmarkSet], dict[str, str], list[str]]:
    """Labels that only count the points differ from file to file, so there the order counts."""
    if not sets:
        raise FacemarkError("There are no landmarks to analyse.")
    numbered = cache(is_numbered)
    layouts = Counter(each.codes for each in sets)
    count = Counter(len(each.codes) for each in sets).most_common(1)[0][0]
    fitting = [codes for codes, _ in layouts.most_common() if len(codes) == count]
    usual = next((codes for codes in fitting if not numbered(codes)), fitting[0])
    if numbered(usual) and len(fitting) > 1:
        usual = tuple(str(number) for number in range(1, count + 1))
    alike, left_out, by_order = [], {}, 0
    for each in sets:
        if each.codes == usual or not numbered(each.codes):
            alike.append(each)
        elif len(each.codes) == count:
            alike.append(each.renamed(usual))
            by_order += not numbered(usual)
        else:
            left_out[each.specimen] = (
                f"{each.specimen} has {len(each.codes)} unnamed points where the others have "
                f"{count}, so there is no telling which is which."
            )
    note = f"The unnamed points of {by_order} of the specimens were taken in the others' order."
    return alike, left_out, [note] if by_order else []


def _stacked(sets: Sequence[LandmarkSet]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """All the codes, the positions (N, L, 3), and which (N, L) of them are no estimates."""
    layouts = dict.fromkeys(each.codes for each in sets)
    codes = tuple(dict.fromkeys(code for layout in layouts for code in layout))
    sets = [each if each.codes == codes else each.select(codes) for each in sets]
    shapes = np.array([each.positions for each in sets], float)
    observed = np.isfinite(shapes[..., 0])
    for row, each in enumerate(sets):
        if Status.ESTIMATED in each.statuses:
            observed[row] &= [status is not Status.ESTIMATED for status in each.statuses]
    return codes, shapes, observed


def _have_extent(shapes: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """(N,) False where all points lie in one place, as in a template that was never filled in."""
    first = shapes[np.arange(len(shapes)), placed.argmax(1), None]
    return np.count_nonzero((shapes > first) | (shapes < first), axis=(1, 2)) > 0


def _completed(codes: Sequence[str], shapes: np.ndarray) -> np.ndarray:
    """The shapes (N, L, 3) in their own coordinates, with the collection's estimates for NaN."""
    placed = np.isfinite(shapes[..., 0])
    if placed.all():
        return shapes
    whole = shapes.copy()
    for rows, statistics in statistics_for_each(codes, shapes):
        if len(statistics.codes) < len(codes):
            raise FacemarkError("The specimens share too few landmarks to estimate the rest.")
        if len(rows := rows[~placed[rows].all(1)]):
            weights = placed[rows].astype(float)
            guesses = statistics.completed(fitted(shapes[rows], statistics.mean, weights))
            back = fitted(guesses, np.nan_to_num(shapes[rows]), weights)
            whole[rows] = np.where(placed[rows, :, None], shapes[rows], back)
    return whole


def _curves(sets: Sequence[LandmarkSet], codes: Sequence[str]) -> dict[str, CurvePoints]:
    """Those of which every point is analysed. Any others' points count as fixed landmarks."""
    has = set(codes).issuperset
    curves = {name: curve for each in sets for name, curve in each.curves.items()}
    return {name: curve for name, curve in curves.items() if has(curve.codes)}


def _caveats(sets: Sequence[LandmarkSet], observed: np.ndarray, in_mm: np.ndarray) -> list[str]:
    doubtful = sum(each.statuses.count(Status.DOUBTFUL) for each in sets)
    joined = sum(bool(each.parts) for each in sets)
    estimated, incomplete = int((~observed).sum()), int((~observed).any(1).sum())
    sentences = {
        f"The analysis has {counted(estimated, 'estimated point')}, in "
        f"{counted(incomplete, 'specimen')}. Estimates lie nearer to the mean than "
        "real points would.": not observed.all(),
        f"The analysis used {counted(doubtful, 'doubtful point')} like any other.": doubtful,
        f"The analysis includes {counted(joined, 'specimen')} reconstructed from parts.": joined,
        f"The unit of {counted(int((~in_mm).sum()), 'specimen')} is unknown, so not every centroid "
        "size is in millimetres.": not in_mm.all(),
        f"It takes {FEWEST_SPECIMENS} specimens to tell which stand out.": (
            len(sets) < FEWEST_SPECIMENS
        ),
    }
    return [sentence for sentence, holds in sentences.items() if holds]
