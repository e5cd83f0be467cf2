"""Finding a model and reading its description, without torch."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from facemark.anatomy.protocol import Protocol, decode_protocol
from facemark.errors import FacemarkError
from facemark.placing.card import Card
from facemark_resources import FOLDER

FORMAT_VERSION = 3
METADATA_KEY = "facemark"
_LARGEST_FILE = 500_000_000


@dataclass(frozen=True)
class ModelInfo:
    protocol: Protocol
    card: Card
    checksum: str  # SHA-256 of the file


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "models").glob("*.safetensors"))}


def model_path(name_or_path: str | Path) -> Path:
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise FacemarkError(
            f"{path.name} is neither a model file nor a shipped model ({', '.join(shipped)})."
        )
    return path


def describe_model(name_or_path: str | Path) -> ModelInfo:
    path = model_path(name_or_path)
    with reading_model(path) as header, path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        return ModelInfo(decode_protocol(header["protocol"]), Card(**header["card"]), checksum)


def read_shape(path: Path) -> tuple[np.ndarray, np.ndarray, int, float]:
    """The shape model's mean (L, 3), modes (M, 3L), count of specimens and size in millimetres."""
    with reading_model(path) as header, safe_open(path, "numpy") as file:
        shape = header["shape"]
        mean = np.array(shape["mean"], float).reshape(-1, 3)
        modes = file.get_tensor("shape_modes").astype(float).reshape(-1, mean.size)
        return mean, modes, int(shape["specimens"]), float(shape["size_mm"])


@contextmanager
def reading_model(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the file's JSON header; whatever proves malformed in the block is the file's fault."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise FacemarkError(f"{path.name} is too large to be a Facemark model.")
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[METADATA_KEY])
        if header["format_version"] > FORMAT_VERSION:
            raise FacemarkError(f"{path.name} was made by a newer Facemark; upgrade to open it.")
        yield header
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be read.") from error
    except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise FacemarkError(f"{path.name} is damaged, or is not a Facemark model.") from error
