"""What is found from landmarks and measurements: shape statistics, estimates and the profile."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from facemark.analysis.profile.findings import CranialProfile as CranialProfile
from facemark.analysis.profile.findings import profile_of
from facemark.analysis.profile.reference import Reference, howells
from facemark.analysis.shape import collection
from facemark.analysis.shape.collection import ShapeAnalysis as ShapeAnalysis
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.measured import Measured, MeasurementSet
from facemark.api.landmarks import Measurements
from facemark.app import estimating, profiling, shapes
from facemark.study.case import Case


def analyse_shapes(landmarks: Iterable[LandmarkSet], *, estimate: bool = True) -> ShapeAnalysis:
    """Superimpose specimens, and find their principal components and what stands out.

    It uses the landmarks that at least half of them have, and estimates those that are missing.
    Without `estimate`, it uses the landmarks that all of them have.
    """
    return collection.analyse_shapes(list(landmarks), estimate=estimate)


def write_shapes(analysis: ShapeAnalysis, folder: str | Path) -> None:
    """Write the tables and plots that `facemark shapes` does."""
    shapes.write_shapes(analysis, Path(folder))


def estimate_missing(
    landmarks: LandmarkSet | Iterable[LandmarkSet], model: str | Path | None = None
) -> list[LandmarkSet]:
    """The specimens, with each missing point `estimated` and given an uncertainty.

    It takes the shape statistics of `model`, or of the shipped model that knows these landmarks,
    or else of the specimens themselves. A point that none of those knows stays missing.
    """
    sets = [landmarks] if isinstance(landmarks, LandmarkSet) else list(landmarks)
    return estimating.with_estimates(sets, [model] if model else [])


def read_reference(path: str | Path) -> Reference:
    """A laboratory's own table or study of crania of known sex, for `profile`."""
    return profiling.read_reference(Path(path))


def profile(
    cranium: Case | Measurements | Mapping[str, float],
    reference: Reference | str | Path | None = None,
) -> CranialProfile:
    """Sex, percentiles and likeness to each sample, by default against Howells' crania.

    A mapping holds millimetres under FORDISC's codes. An immature skull is refused.
    """
    if isinstance(cranium, Case):
        measured = profiling.case_measurement_set(cranium)
    elif isinstance(cranium, Measurements):
        measured = profiling.measurement_set(cranium.specimen, cranium.readings.values())
    else:
        values = {code: Measured(float(value)) for code, value in cranium.items() if value}
        measured = MeasurementSet("The cranium", values)
    if isinstance(reference, str | Path):
        reference = profiling.read_reference(Path(reference), measured.values)
    return profile_of(measured, reference or howells())
