"""Scoring a model on a labelled folder."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from facemark.anatomy.protocol import Protocol
from facemark.anatomy.space import Unit
from facemark.app.training.checking import mean_shape_mm
from facemark.app.training.folder import noting_faults, read_labels
from facemark.app.training.inspection import inspect_pair
from facemark.errors import FacemarkError
from facemark.formats.spreadsheet import write_table
from facemark.placing.options import Device, Method
from facemark.study.source import VoxelSize
from facemark.training.checks import check_labels
from facemark.training.dataset import Dataset, Example, InMemory
from facemark.training.problems import Problem
from facemark.training.scoring import SUCCESS_MM, Outcome, Score, score
from facemark.training.units import settle_units


@dataclass(frozen=True, eq=False)
class Evaluation:
    protocol: Protocol
    outcomes: Sequence[Outcome]
    problems: Sequence[Problem]

    def scores(self, success_mm: float = SUCCESS_MM) -> dict[str, dict[str, Score]]:
        """Of all, by landmark and by specimen."""
        outcomes, rows = self.outcomes, enumerate(self.protocol.codes)
        return {
            "all": {"all": score(outcomes, success_mm)},
            "landmark": {code: score(outcomes, success_mm, row) for row, code in rows},
            "specimen": {each.specimen: score([each], success_mm) for each in outcomes},
        }

    def write(self, table: Path, success_mm: float = SUCCESS_MM) -> None:
        """The table, and the plot beside it."""
        from facemark.training.evaluation_plot import save_plot

        header = ("by", "name", *(field.name for field in fields(Score)))
        groups = self.scores(success_mm)
        rows = [(by, name, *astuple(each)) for by in groups for name, each in groups[by].items()]
        write_table([header, *rows], table, "Scores")
        save_plot(self.outcomes, self.protocol.codes, plot_path(table))


def plot_path(table: Path) -> Path:
    return table.with_suffix(".png")


def evaluate_folder(
    folder: Path,
    model: str | Path,
    method: Method = Method.FULL,
    *,
    unit: Unit | None = None,
    voxel_size: VoxelSize | None = None,
    pose_seed: int | None = None,
    device: Device = Device.AUTO,
) -> Evaluation:
    """With `pose_seed`, each scan is first put in a random pose.

    Every label is scored, even one that the checks doubt: leaving it out could flatter the model.
    """
    from facemark.placing.model_file import load_model
    from facemark.training.evaluation import refused, try_example

    loaded, known_mm = load_model(model, device), mean_shape_mm(model)
    rng = None if pose_seed is None else np.random.default_rng(pose_seed)
    pairs, problems = read_labels(folder, loaded.protocol)
    examples, off_surface, outcomes = list[Example](), {}, []
    for pair in pairs:
        with noting_faults(pair.name, problems):
            inspection, scan = inspect_pair(pair, loaded.protocol, unit, voxel_size)
            if set(inspection.evidence.example.placed).isdisjoint(loaded.protocol.codes):
                raise FacemarkError(f"{pair.name} has none of the model's landmarks.")
            (example,), of_unit = settle_units([inspection.evidence], known_mm)
            problems += [*inspection.problems, *of_unit]
            examples.append(example)
            off_surface[pair.name] = inspection.off_surface
            try:
                held = Example(pair.name, InMemory(scan), example.points, example.mm_per_unit)
                outcomes.append(try_example(held, loaded, method, rng))
            except FacemarkError:
                outcomes.append(refused(example, loaded))
                raise
    doubts = check_labels(Dataset(tuple(examples), loaded.protocol), off_surface, (), known_mm)[1]
    problems += [each for each in doubts if each.specimen]
    return Evaluation(loaded.protocol, outcomes, [p.decided(leave_out=False) for p in problems])
