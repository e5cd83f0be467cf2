"""A model as one safetensors file: numbers and JSON, so that loading one never runs code."""

import json
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import load, save

from facemark.files import atomic_write
from facemark.geometry.symmetry import UNPAIRED
from facemark.placing.devices import is_full_gpu, torch_device
from facemark.placing.library import (
    FORMAT_VERSION,
    METADATA_KEY,
    describe_model,
    model_path,
    reading_model,
)
from facemark.placing.model import Architecture, Model, Networks
from facemark.placing.options import Device
from facemark.placing.shape_model import ShapeModel
from facemark.placing.surface_model import SurfaceModel

_MOST_SURFACE_MODES = 2000
_RENAMED_LAYERS = {  # what formats 1 and 2 call them
    "refiner.think.": "refiner.trunk.",
    "refiner.brief.": "refiner.vote_context.",
    "refiner.listen.": "refiner.vote_input.",
    "refiner.decide.": "refiner.vote_hidden.",
    "refiner.judge.": "refiner.confidence.",
    "refiner.judge_output.": "refiner.confidence_output.",
}


def save_model(model: Model, path: Path, run: dict[str, object] | None = None) -> None:
    """`run` is the state of unfinished training, which only a checkpoint has."""
    shape = model.shape
    header = {
        "format_version": FORMAT_VERSION,
        "protocol": msgspec.to_builtins(model.protocol),
        "card": asdict(model.card),
        "architecture": asdict(model.networks.architecture),
        "uncertainty_scale": model.uncertainty_scale,
        "familiarity": model.familiarity,
        "shape": {
            "size_mm": shape.size_mm,
            "mean": shape.mean.tolist(),
            "partners": shape.partners.tolist(),
            "specimens": shape.specimens,
        },
        "run": run,
    }
    tensors = {**model.networks.state_dict(), "shape_modes": torch.from_numpy(shape.modes)}
    for name, array in asdict(model.surface).items() if model.surface else ():
        tensors[f"surface_{name}"] = torch.from_numpy(array)
    largest = torch.finfo(torch.float16).max
    for name, tensor in tensors.items():
        halved = tensor.clamp(-largest, largest).half() if tensor.is_floating_point() else tensor
        tensors[name] = halved.contiguous().cpu()
    with atomic_write(path) as draft:
        draft.write_bytes(save(tensors, {METADATA_KEY: json.dumps(header)}))


def load_model(name_or_path: str | Path, device: str = Device.AUTO) -> Model:
    """Load a shipped model by its name, or any model by its file."""
    target = torch_device(device)
    path = model_path(name_or_path)
    info = describe_model(path)
    count = len(info.protocol.landmarks)
    with reading_model(path) as header:
        tensors = load(path.read_bytes())
        finite = all(tensor.isfinite().all() for tensor in tensors.values())
        surface = _surface_model(tensors, count)
        fields = header["shape"]
        shape = ShapeModel(
            float(fields["size_mm"]),
            np.array(fields["mean"], float).reshape(count, 3),
            tensors.pop("shape_modes").double().numpy().reshape(-1, count, 3),
            np.array(fields["partners"], int).reshape(count),
            int(fields["specimens"]),
        )
        scale, familiarity = (
            float(header["uncertainty_scale"]),
            float(header["familiarity"]),
        )
        architecture = msgspec.convert(header["architecture"], Architecture)
        if not (
            finite
            and np.isfinite(shape.mean).all()
            and all(0 < number < np.inf for number in (scale, shape.size_mm, shape.specimens))
            and ((shape.partners >= UNPAIRED) & (shape.partners < count)).all()
            and 0 <= familiarity <= 1
            and architecture.is_within_limits()
        ):
            raise ValueError("a number is out of range")
        networks = Networks(count, architecture)
        networks.load_state_dict({_current_name(name): each for name, each in tensors.items()})
    model = Model(
        info.protocol, shape, networks, info.card, scale, familiarity, info.checksum, surface
    )
    try:
        networks.eval().to(target)
    except RuntimeError as error:
        if not is_full_gpu(error):
            raise
        return model.fallen_back()
    return model


def _current_name(name: str) -> str:
    for old, new in _RENAMED_LAYERS.items():
        name = name.replace(old, new)
    return name


def _surface_model(tensors: dict[str, torch.Tensor], landmarks: int) -> SurfaceModel | None:
    """Take its tensors out of `tensors`, if the model has one."""
    if "surface_mean" not in tensors:
        return None
    mean, modes, slack = (
        tensors.pop(f"surface_{name}").double().numpy() for name in ("mean", "modes", "slack")
    )
    if len(mean) <= landmarks or len(modes) > _MOST_SURFACE_MODES:
        raise ValueError("the surface model does not suit the protocol")
    shape = len(mean), 3
    return SurfaceModel(
        mean.reshape(shape), modes.reshape(len(modes), *shape), slack.reshape(landmarks)
    )
