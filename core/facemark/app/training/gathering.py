"""Between a study's cases and the examples that training takes."""

from collections.abc import Iterable

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.app.assigning import cases_of
from facemark.study.annotations import AUTOMATIC, UNRECORDED, points_of
from facemark.study.case import Case
from facemark.study.intake import take_import
from facemark.study.part import Part
from facemark.study.setups import Setup
from facemark.study.source import Source
from facemark.study.study import Study
from facemark.training.dataset import Dataset, Example, Labels, landmark_set


def gather(study: Study, protocol: Protocol, *, imported: bool = False) -> Dataset[Source]:
    """What a person placed or confirmed on the protocol's cases, and imports if asked for.

    Each part of a case is an example of its own, since its points lie on its own scan.
    """
    trusted = {Status.MANUAL, Status.CONFIRMED} | ({Status.IMPORTED} if imported else set())
    examples = (
        _example(case, part, protocol, trusted)
        for case in cases_of(study, protocol)
        for part in case.parts
    )
    return Dataset(tuple(each for each in examples if each.placed), protocol)


def case_behind(cases: Iterable[Case], name: str) -> Case | None:
    """The case that an example of this name was gathered from."""
    return next((c for c in cases for part in c.parts if _name(c, part) == name), None)


def setup_for(dataset: Dataset) -> Setup:
    """For looking at a folder's specimen as a case: all the folder's landmarks, and no model."""
    known = dataset.protocol or Protocol("folder", ())
    further = [Landmark(code) for code in dataset.codes if code not in known.codes]
    return Setup(known.with_landmarks([*known.landmarks, *further]), "")


def take_labels(case: Case, example: Example) -> None:
    points = points_of(landmark_set(example.name, example.points), UNRECORDED)
    take_import(case.sheet(), {code: points[code] for code in example.placed})


def provenance(dataset: Dataset, *, from_folder: bool, imported: bool = False) -> str:
    """For the model's card, which may leave the lab and so names no case."""
    text = f"Placed or confirmed by a person in Facemark{', or imported' * imported}."
    text = "Read from a folder of landmark files." if from_folder else text
    if count := sum(len(each.from_model) for each in dataset.examples):
        text += f" {count} of them lie just where a model put them."
    return text


def _example(case: Case, part: Part, protocol: Protocol, trusted: set[Status]) -> Example[Source]:
    labels: Labels = dict.fromkeys(protocol.codes)
    from_model, side = set(), float(part.handedness[0])
    for code, point in case.points().items():
        is_label = code in labels and point.part == part.number and point.status in trusted
        if is_label and point.position:
            x, y, z = point.position
            labels[code] = side * x, y, z  # on the scan as it is read
            if point.origin.maker in AUTOMATIC:
                from_model.add(code)
    name, part_of = _name(case, part), case.name if case.parts[1:] else ""
    return Example(name, part.source, labels, part.mm_per_unit, frozenset(from_model), part_of)


def _name(case: Case, part: Part) -> str:
    return f"{case.name}, part {part.number + 1}" if part.number else case.name
