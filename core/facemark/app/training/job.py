"""Training on a folder or a study in this process, and going on with a run that was cut off."""

import hashlib
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.space import Unit
from facemark.app.training.checking import check_cases, check_folder
from facemark.app.training.folder import stamps
from facemark.app.training.gathering import gather, provenance
from facemark.app.training.holding import ScanHolder
from facemark.app.training.plan import to_teach
from facemark.errors import FacemarkError
from facemark.files import copy_file
from facemark.formats.protocols import shipped_protocol
from facemark.placing.card import Card
from facemark.placing.library import describe_model, model_path, shipped_models
from facemark.placing.options import MOST_MINUTES, Device
from facemark.study import is_study
from facemark.study.source import Source, VoxelSize
from facemark.study.study import Study
from facemark.training.checkpoint import RoundReport, RunState, checkpoint_path, run_state
from facemark.training.dataset import Dataset, Guard
from facemark.training.problems import Problem, cleaned

if TYPE_CHECKING:
    from facemark.placing.model import Model

_CHECKING_SHARE = 0.3  # of the budget, at most


@dataclass(frozen=True)
class TrainingJob:
    """Repeating one whose run was cut off goes on from its checkpoint."""

    labelled: Path  # a folder, or a study
    output: Path
    minutes: float = 30
    base: str | None = None  # the model to fine-tune
    protocol: str | None = None  # a shipped one to lend its definitions, or one of the study's
    unit: Unit | None = None  # of meshes that state none
    voxel_size: VoxelSize | None = None  # of volumes that state none
    seed: int = 0
    held_out: int | None = None  # how many specimens; None for the usual number
    keep_all: bool = False  # also the labels that the checks would leave out
    device: Device = Device.AUTO
    resume: bool = False  # even if the inputs or settings are not the checkpoint's

    def __post_init__(self) -> None:
        if not 0 < self.minutes <= MOST_MINUTES:
            raise FacemarkError(f"Training takes more than 0 minutes, and up to {MOST_MINUTES:,}.")

    @property
    def outputs(self) -> list[Path]:
        return [self.output, checkpoint_path(self.output), self._earlier_checkpoint]

    @property
    def models(self) -> list[Path]:
        """Those that it reads."""
        return [model_path(self.base)] if self.base else []

    def run(
        self,
        found: Callable[[Problem], object] = lambda _: None,
        report: Callable[[RoundReport], None] = lambda _: None,
        guard: Guard = nullcontext,
        started: float | None = None,
    ) -> "Model":
        """`started` is when the budget began to run, by `time.monotonic()`."""
        started, cases = started or time.monotonic(), self._study_labels()
        fingerprint = self._fingerprint(cases)
        unfinished = self._unfinished(fingerprint, found)
        budget_seconds = unfinished.budget_seconds if unfinished else 60 * self.minutes
        base = self.base or (checkpoint_path(self.output) if unfinished and self.resume else None)
        dataset = self._dataset(cases, base, _CHECKING_SHARE * budget_seconds, found)

        from facemark.training import trainer

        settings = trainer.Settings(
            self.minutes,
            Card(self.output.stem, labels=provenance(dataset, from_folder=not cases)),
            self.base,
            resume=bool(unfinished),
            seed=self.seed,
            device=self.device,
            started=started,
            held_out=self.held_out,
            fingerprint=fingerprint,
        )
        return trainer.train(dataset, self.output, settings, report, guard)

    @property
    def _earlier_checkpoint(self) -> Path:
        return self.output.with_name(f"{self.output.name}.earlier-checkpoint")

    def _study_labels(self) -> Dataset[Source] | None:
        if self.labelled.is_dir() or not is_study(self.labelled):
            return None
        with Study(self.labelled, read_only=True) as study:
            protocols = {case.protocol.name: case.protocol for case in study.cases}
            protocol = protocols.get(self.protocol or next(reversed(protocols), ""))
            if protocol and (dataset := gather(study, protocol)).examples:
                return dataset
        of_protocol = f" of the protocol {self.protocol}" if self.protocol else ""
        raise FacemarkError(
            f"{self.labelled.name} has no point{of_protocol} that a person placed or confirmed."
        )

    def _fingerprint(self, cases: Dataset[Source] | None) -> str:
        """The device is no part of it: a run may go on wherever there is room."""
        labels = cases and [(e.name, e.source, e.points, e.mm_per_unit) for e in cases.examples]
        base = self.base and describe_model(self.base).checksum
        reading = (self.protocol, self.unit, self.voxel_size, self.keep_all)
        settings = (base, float(self.minutes), self.seed, self.held_out)
        facts = (labels or stamps(self.labelled), reading, settings)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def _unfinished(self, fingerprint: str, found: Callable[[Problem], object]) -> RunState | None:
        """The run to go on with. The checkpoint of any other is set aside, not lost."""
        checkpoint, earlier = checkpoint_path(self.output), self._earlier_checkpoint
        if self.resume:
            return run_state(checkpoint)
        if not checkpoint.is_file():
            return None
        with suppress(FacemarkError):  # a damaged one
            if (state := run_state(checkpoint)).fingerprint == fingerprint:
                spent, budget = state.spent_seconds / 60, state.budget_seconds / 60
                found(Problem(f"Going on from the checkpoint, at {spent:.1f} of {budget:g} min."))
                return state
        copy_file(checkpoint, earlier)
        text = f"{checkpoint.name} is of other files or settings, and is kept as {earlier.name}."
        found(Problem(f"{text} Training starts afresh."))
        return None

    def _dataset(
        self,
        cases: Dataset[Source] | None,
        base: str | Path | None,
        seconds: float,
        found: Callable[[Problem], object],
    ) -> Dataset:
        known, holder = describe_model(base).protocol if base else None, ScanHolder()
        model = base or (self.protocol if self.protocol in shipped_models() else None)
        if cases:
            checked = check_cases(cases, model)
        else:
            checked = check_folder(
                self.labelled,
                shipped_protocol(self.protocol) if self.protocol else known,
                model,
                self.unit,
                voxel_size=self.voxel_size,
                deadline=time.monotonic() + seconds,
                hold=holder.hold,
            )
        problems = [p.decided(leave_out=False) if self.keep_all else p for p in checked.problems]
        for problem in problems:
            found(problem)
        dataset = cleaned(checked.dataset, problems)
        if not dataset.examples:
            raise FacemarkError("No specimen is left to train on.")
        return to_teach(dataset, known) if cases else holder.hand_over(dataset)
