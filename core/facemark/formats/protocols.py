"""The protocols that ship with Facemark."""

import json

from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark_resources import FOLDER

PROTOCOLS = FOLDER / "protocols"


def shipped_protocol_names() -> list[str]:
    return sorted(path.stem for path in PROTOCOLS.glob("*.json"))


def shipped_protocol(name: str) -> Protocol:
    names = shipped_protocol_names()
    if name not in names:
        raise FacemarkError(f"There is no protocol {name}; Facemark has {', '.join(names)}.")
    return Protocol.from_json(json.loads((PROTOCOLS / f"{name}.json").read_bytes()))
