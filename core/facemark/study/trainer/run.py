"""One run of training, as a folder. All that it needs to go on after a crash is in there."""

import hashlib
import json
import shutil
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from facemark.errors import FacemarkError
from facemark.files import atomic_write, copy_file, make_folder, remove_file
from facemark.placing.library import model_path
from facemark.placing.options import Device
from facemark.study.trainer.dataset import Dataset
from facemark.study.trainer.verdict import Verdict

FORMAT_VERSION = 1
LEARNING = "Learning"  # the step of a run during which its budget is spent


@dataclass(frozen=True)
class Plan:
    name: str  # of the new model
    dataset: Dataset
    minutes: float
    device: Device = Device.AUTO
    labels: str = ""  # for the card: where they came from

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "dataset": self.dataset.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "dataset": Dataset.from_json(fields["dataset"]),
            "device": Device(fields["device"]),
        }
        return cls(**fields | typed)


@dataclass(frozen=True)
class Sample:
    """One point of the curves."""

    seconds: float
    losses: dict[str, float]
    validation_mm: float | None


def kept_out(dataset: Dataset) -> list[str]:
    """The specimens to judge on, but never a landmark's only teacher.

    They are drawn by checksum, so that a growing study keeps much the same ones out.
    """
    count = len(dataset.specimens)
    wanted = min(16, max(round(count / 8), sum(count >= least for least in (3, 6, 12))))
    lots = sorted(dataset.specimens, key=lambda e: hashlib.sha256(f"0 {e.name}".encode()).digest())
    teachers = Counter(code for each in dataset.specimens for code in each.points)
    chosen: list[str] = []
    for each in lots:
        if len(chosen) < wanted and all(teachers[code] > 1 for code in each.points):
            teachers.subtract(list(each.points))
            chosen.append(each.name)
    return chosen


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model, self.base = folder / "model.safetensors", folder / "base.safetensors"

    def begin(self, plan: Plan, base: str | None) -> None:
        """The plan is written last, so a run exists either whole or not at all."""
        self.discard()
        make_folder(self.folder)
        if base:
            copy_file(model_path(base), self.base)
        self._write("plan", plan.to_json())

    def discard(self) -> None:
        remove_file(self._file("plan"))
        shutil.rmtree(self.folder, ignore_errors=True)

    def exists(self) -> bool:
        return self._file("plan").exists()

    def plan(self) -> Plan | None:
        fields = self._read("plan")
        return fields and Plan.from_json(fields)

    def curve(self) -> list[Sample]:
        return [Sample(**each) for each in self._read("curve") or []]

    def extend_curve(self, sample: Sample) -> None:
        self._write("curve", [asdict(each) for each in (*self.curve(), sample)])

    def verdict(self) -> Verdict | None:
        fields = self._read("verdict")
        return fields and Verdict.from_json(fields)

    def conclude(self, verdict: Verdict) -> None:
        self._write("verdict", verdict.to_json())

    def stop_early(self) -> None:
        self._write("stop", True)

    def is_stopping(self) -> bool:
        return self._file("stop").exists()

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def _write(self, name: str, content: object) -> None:
        with atomic_write(self._file(name)) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, name: content}))

    def _read(self, name: str) -> Any:
        try:
            fields = json.loads(self._file(name).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise FacemarkError("The unfinished training needs a newer Facemark.")
            return fields[name]
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise FacemarkError(f"The unfinished training's {name} is damaged.") from error
