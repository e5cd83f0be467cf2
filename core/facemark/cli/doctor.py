"""`facemark doctor`. It touches only the shipped example, so its output is safe to send on."""

import os
import pkgutil
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import facemark
from facemark.cli.failures import say
from facemark.errors import FacemarkError
from facemark.faults import cause_of
from facemark.processes import module_command

_LIBRARIES = ("torch", "numpy", "scipy", "vtk", "pyvista", "PySide6-Essentials", "pydicom")
_EXAMPLE_LENGTH_MM = (170, 190)  # from glabella to opisthocranion
_WINDOW_SECONDS = 300


def doctor(
    window: Annotated[bool, typer.Option(help="Try the window too; it needs a display.")] = True,
) -> None:
    """Check that Facemark works on this computer."""
    checks: dict[str, Callable[[], str]] = {
        "System": _system,
        "Libraries": _libraries,
        "GPU": _gpu,
        "Load": _load,
        "Place": _place,
        **({"Window": _window} if window else {}),
        "Train": _train,
    }
    failed = []
    for name, check in checks.items():
        sys.stdout.flush()  # if a library crashes the process, the lines so far say where
        try:
            say(f"ok      {name:10} {check()}")
        except Exception as error:
            failed.append(name)
            say(f"FAILED  {name:10} {cause_of(error)}")
    say(f"Failed: {', '.join(failed)}." if failed else "All checks passed.")
    raise typer.Exit(1 if failed else 0)


def _system() -> str:
    from facemark.build import build_name

    return (
        f"Facemark {build_name()}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.release()} {platform.machine()}, {os.cpu_count()} cores."
    )


def _libraries() -> str:
    from importlib.metadata import version

    return ", ".join(f"{name} {version(name)}" for name in _LIBRARIES) + "."


def _gpu() -> str:
    import torch

    if torch.cuda.is_available():
        return f"{torch.cuda.get_device_name()}, with CUDA {torch.version.cuda}."
    found = "No CUDA device was found" if torch.version.cuda else "This PyTorch has no CUDA"
    return f"{found}, so the networks run on the processor."


def _load() -> str:
    from facemark.placing.library import shipped_models

    for module in pkgutil.walk_packages(facemark.__path__, "facemark."):
        import_module(module.name)  # and with it each library that some format needs
    triangles = len(facemark.read_scan(facemark.EXAMPLE).surface.triangles)
    models = [f"{name} {facemark.load_model(name).checksum[:12]}" for name in shipped_models()]
    return f"The example, of {triangles:,} triangles, and the models {', '.join(models)}."


def _place() -> str:
    landmarks = facemark.place(facemark.EXAMPLE)
    placed = sum(status is not facemark.Status.MISSING for status in landmarks.statuses)
    length = facemark.measure(landmarks)["GOL"]
    finding = f"{placed} landmarks on the example, whose cranial length is {length.text or 'lost'}"
    if not _EXAMPLE_LENGTH_MM[0] < length.value < _EXAMPLE_LENGTH_MM[1]:
        raise FacemarkError(f"{finding}. That is wrong: trust no result from this installation.")
    return f"{finding}."


def _window() -> str:
    """In a process of its own, since a faulty graphics driver takes its process with it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            done = subprocess.run(
                module_command("facemark_gui.probe"),
                env=os.environ | {"FACEMARK_HOME": home, "PYTHONIOENCODING": "utf-8"},
                capture_output=True,
                timeout=_WINDOW_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise FacemarkError("The window did not finish with the example in time.") from None
    finding = done.stdout.decode(errors="replace").strip()
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        crash = f"The window crashed with status {done.returncode}. {last_words}"
        raise FacemarkError(
            finding if finding and done.returncode == 1 else f"{finding} {crash}".strip()
        )
    return finding


def _train() -> str:
    from facemark.placing.card import Card
    from facemark.training import trainer
    from facemark.training.dataset import Dataset, example_of

    scan = facemark.read_scan(facemark.EXAMPLE)
    labels = facemark.place(scan)
    dataset = Dataset((example_of(scan, labels),))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # However small the budget, each network takes a step.
        settings = trainer.Settings(minutes=0.01, card=Card("doctor"))
        trainer.train(dataset, Path(folder, "doctor.safetensors"), settings)
    return "A step of each network; the model was written and read back."
