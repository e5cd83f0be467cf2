"""Points, curves and patches of your own: marking them once, and carrying them to other scans."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facemark.anatomy.curves import CurveDefinition, Form, Guide
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Landmark
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.api.arguments import choice
from facemark.api.landmarks import load_model, read_scan
from facemark.app import additions, curves
from facemark.app.assigning import cases_of
from facemark.app.carrying import scans
from facemark.app.carrying.cases import CarryingResult, plan_carrying, run_plan, take_carried
from facemark.app.carrying.example import marked_example
from facemark.app.parts.placing import place_case
from facemark.app.parts.specimen import read_specimen
from facemark.app.placing import waiting_cases
from facemark.app.training.folder import read_labels
from facemark.errors import FacemarkError
from facemark.geometry.curves.tracing import Tracer
from facemark.progress import silent
from facemark.study.case import Case
from facemark.study.study import Study

if TYPE_CHECKING:
    from facemark.placing.model import Model


def carry(
    targets: Iterable[Scan | str | Path] | Scan | str | Path,
    marked: str | Path | Iterable[tuple[Scan | str | Path, LandmarkSet]],
    model: "Model | str | Path" = "skull",
    *,
    units: str | None = None,
) -> list[LandmarkSet]:
    """Put what is marked on some scans on each of `targets`, in its own coordinates.

    `marked` is a folder laid out for training, pairs of a scan and its points, or
    "skull-extended". The model's landmarks anchor the fit. A faulty input is an error.
    """
    unit = choice(Unit, units) if units else None
    loaded = load_model(model) if isinstance(model, str | Path) else model

    def read(scan: Scan | str | Path) -> Scan:
        return scan if isinstance(scan, Scan) else read_scan(scan, layer=loaded.protocol.layer)

    if isinstance(marked, str | Path) and scans.is_example(Path(marked), loaded.protocol):
        prepared = [marked_example()]
    else:
        pairs = _pairs_in(Path(marked)) if isinstance(marked, str | Path) else marked
        prepared = [scans.mark(read(scan), marks, loaded, unit) for scan, marks in pairs]
    if not prepared:
        raise FacemarkError("There is no marked scan to carry from.")
    each = [targets] if isinstance(targets, Scan | str | Path) else targets
    return [scans.carry_to(read(scan), prepared, loaded, unit) for scan in each]


def add_landmark(study: Study, case: Case, code: str, definition: str = "") -> None:
    """Add a landmark to the protocol of `case`, and of every case that follows it."""
    additions.add_landmark(study, case, Landmark(code, definition=definition))


def add_curve(
    study: Study,
    case: Case,
    code: str,
    count: int,
    *,
    form: str = "open",
    start: str = "",
    end: str = "",
    guide: str = "surface",
) -> None:
    """Likewise add an "open" or a "closed" curve, or a "patch", of `count` semilandmarks.

    `start` and `end` anchor it to landmarks. It follows the "surface", a "ridge" or a "suture".
    """
    curve = CurveDefinition(code, count, choice(Form, form), start, end, guide=choice(Guide, guide))
    additions.add_curve(study, case, curve)


def extend_skull(study: Study, case: Case) -> None:
    """Likewise add all that the protocol "skull-extended" has. `carry_cases` then places it."""
    additions.extend_skull(study, case)


def draw_curve(case: Case, code: str, through: Sequence | np.ndarray = ()) -> None:
    """Trace a curve, or a patch's outline, through points (K, 3) on the case's surface."""
    specimen = read_specimen(case)
    with case.locating(specimen.parts_at):
        curves.draw_curve(case, code, through, Tracer(specimen.scan.surface, specimen.scan.volume))


def carry_cases(study: Study, case: Case) -> list[str]:
    """Carry your own points among the cases that follow the protocol of `case`.

    Waiting cases are auto-placed first. Returns a sentence for each case that could not be done.
    """
    cases, failures = {each.key: each for each in cases_of(study, case.protocol)}, []

    def attempt(each: Case, result: CarryingResult | None = None) -> None:
        try:
            take_carried(each, result) if result else place_case(each)
        except FacemarkError as error:
            failures.append(f"{each.name}: {error}")

    for each in waiting_cases(study):
        if each.key in cases:
            attempt(each)
    plan = plan_carrying(list(cases.values()), list(cases.values()))
    run_plan(plan, silent, lambda result: attempt(cases[result.of.case_key], result))
    return failures


def _pairs_in(folder: Path) -> list[tuple[Path, LandmarkSet]]:
    pairs, problems = read_labels(folder, None, with_curves=True)
    if fault := next((each for each in problems if each.costs_the_specimen), None):
        raise FacemarkError(f"{fault.specimen}: {fault.text}")
    return [(pair.path, pair.labels) for pair in pairs]
