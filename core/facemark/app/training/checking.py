"""Reading every scan of a folder or a study, to find what is wrong before training starts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.app.library import LibraryModel, key_of, suited_model
from facemark.app.training.folder import noting_faults, read_labels
from facemark.app.training.inspection import Inspection, inspect_case, inspect_pair
from facemark.placing.library import describe_model, model_path, read_shape
from facemark.progress import Progress, silent
from facemark.study.source import Source, VoxelSize
from facemark.training.checks import check_labels, scarcity
from facemark.training.dataset import Dataset, Labels
from facemark.training.problems import Problem, cleaned
from facemark.training.units import settle_units

# So that checking again after a correction reads only that case's scan.
_remembered_inspection = lru_cache(maxsize=2000)(inspect_case)


@dataclass(frozen=True)
class Checked:
    dataset: Dataset[Source]  # all that could be read, with its units settled
    problems: tuple[Problem, ...]

    @property
    def usable(self) -> Dataset[Source]:
        return cleaned(self.dataset, self.problems)

    def deciding(self, row: int, *, leave_out: bool) -> "Checked":
        problems = list(self.problems)
        problems[row] = problems[row].decided(leave_out=leave_out)
        return replace(self, problems=tuple(problems))

    def as_decided_in(self, earlier: "Checked") -> "Checked":
        """What a person decided about a problem holds as long as the problem does."""
        decided = {each.decided(leave_out=True): each for each in earlier.problems}
        problems = (decided.get(each.decided(leave_out=True), each) for each in self.problems)
        return replace(self, problems=tuple(problems))


@dataclass(frozen=True)
class FolderCheck:
    """A task for a worker. Its result holds for as long as an equal one would be asked for."""

    folder: Path
    protocol: Protocol | None
    unit: Unit | None
    stamps: frozenset[tuple[str, int]]
    models: Sequence[LibraryModel] = field(compare=False)  # of which one may know the landmarks

    def __call__(self, progress: Progress) -> Checked:
        pairs = read_labels(self.folder, self.protocol)[0]
        codes = dict.fromkeys(code for pair in pairs for code in pair.labels.codes)
        model = suited_model(self.models, self.protocol or Protocol("", (*map(Landmark, codes),)))
        return check_folder(self.folder, self.protocol, key_of(model), self.unit, progress)


@dataclass(frozen=True)
class CasesCheck:
    """The same for the labels of a study."""

    dataset: Dataset[Source]
    model: str | None = field(compare=False)

    def __call__(self, progress: Progress) -> Checked:
        return check_cases(self.dataset, self.model, progress)


def check_folder(
    folder: Path,
    protocol: Protocol | None = None,
    model: str | Path | None = None,
    unit: Unit | None = None,
    progress: Progress = silent,
    *,
    voxel_size: VoxelSize | None = None,
    deadline: float = np.inf,
    hold: Callable[[str, Scan], object] = lambda name, scan: None,
) -> Checked:
    """`model` tells what size the specimens should have. `unit` and `voxel_size` are for
    scans that state none.

    The most complete specimens are read first, until `time.monotonic()` passes `deadline`.
    `hold` is offered each scan, to spare a second reading.
    """
    pairs, problems = read_labels(folder, protocol)
    pairs.sort(key=lambda pair: -np.isfinite(pair.labels.positions).sum())
    inspections: list[Inspection] = []
    for done, pair in enumerate(pairs):
        if inspections and time.monotonic() > deadline:
            problems.append(Problem(f"There was no time to read {len(pairs) - done} more scans."))
            break
        progress(done / len(pairs), f"Checking {pair.name}")
        with noting_faults(pair.name, problems):
            inspection, scan = inspect_pair(pair, protocol, unit, voxel_size)
            inspections.append(inspection)
            hold(pair.name, scan)
    return check_together(inspections, protocol, model, problems)


def check_cases(
    dataset: Dataset[Source], model: str | Path | None = None, progress: Progress = silent
) -> Checked:
    inspections, problems = [], list[Problem]()
    for done, example in enumerate(dataset.examples):
        progress(done / len(dataset.examples), f"Checking {example.name}")
        with noting_faults(example.name, problems):
            inspections.append(_remembered_inspection(example, dataset.protocol))
    return check_together(inspections, dataset.protocol, model, problems)


def check_together(
    inspections: Sequence[Inspection],
    protocol: Protocol | None,
    model: str | Path | None,
    found: Sequence[Problem],
) -> Checked:
    evidence = [each.evidence for each in inspections]
    known_mm = mean_shape_mm(model) if model else None
    examples, of_units = settle_units(evidence, known_mm)
    found = [*found, *(problem for each in inspections for problem in each.problems), *of_units]
    off_surface = {each.evidence.example.name: each.off_surface for each in inspections}
    dataset = Dataset(tuple(examples), protocol)
    dataset, problems = check_labels(dataset, off_surface, found, known_mm)
    return Checked(dataset, (*scarcity(cleaned(dataset, problems)), *problems))


def mean_shape_mm(model: str | Path) -> Labels:
    codes, (mean, _, _, size_mm) = (
        describe_model(model).protocol.codes,
        read_shape(model_path(model)),
    )
    return {
        code: (x, y, z) for code, (x, y, z) in zip(codes, (size_mm * mean).tolist(), strict=True)
    }
