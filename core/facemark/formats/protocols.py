"""Protocols as files: those that ship with Facemark, and the user's own."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from facemark.anatomy.curves import CurveDefinition
from facemark.anatomy.protocol import Landmark, Protocol, decode_protocol, usual_span
from facemark.errors import FacemarkError
from facemark.files import atomic_write
from facemark.formats.landmarks.points import MalformedError, reading
from facemark.formats.spreadsheet import decoded
from facemark_resources import FOLDER

PROTOCOLS = FOLDER / "protocols"
PROTOCOL_ENDING = ".protocol.json"
# It is `skull` and more, so only what it adds is kept, beside its points on the example skull.
EXTENDED_SKULL = "skull-extended"
EXTENDED_ADDITIONS = PROTOCOLS / EXTENDED_SKULL / "additions.json"
EXTENDED_MARKS = PROTOCOLS / EXTENDED_SKULL / "example.csv"
_LARGEST_FILE = 10_000_000


def shipped_protocol_names() -> list[str]:
    return sorted([*(path.stem for path in PROTOCOLS.glob("*.json")), EXTENDED_SKULL])


@cache
def shipped_protocol(name: str) -> Protocol:
    names = shipped_protocol_names()
    if name not in names:
        raise FacemarkError(f"There is no protocol {name}; Facemark has {', '.join(names)}.")
    if name == EXTENDED_SKULL:
        skull, more = shipped_protocol("skull"), decode_protocol(EXTENDED_ADDITIONS.read_bytes())
        return replace(skull, name=name).with_all_of(more)
    return decode_protocol((PROTOCOLS / f"{name}.json").read_bytes())


def write_protocol(protocol: Protocol, path: Path) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(protocol), indent=1) + b"\n")


def read_protocol(path: Path) -> Protocol:
    with reading(path.name):
        if path.stat().st_size > _LARGEST_FILE:
            raise MalformedError("it is too large to be a protocol")
        text = decoded(path.read_bytes())
    try:
        protocol = decode_protocol(text)
        protocol.check()
    except FacemarkError as error:
        raise FacemarkError(f"{path.name} cannot be used. {error}") from error
    except (ValueError, RecursionError) as error:  # msgspec says which value is wrong
        cause = f": {error}" * isinstance(error, msgspec.DecodeError)
        raise FacemarkError(f"{path.name} is damaged, or is not a protocol{cause}.") from error
    return protocol


def import_protocol(path: Path) -> Protocol:
    """A protocol file, or else the points of a landmark file or a Slicer template."""
    from facemark.formats.landmarks.table import bare_name, read_landmarks

    if path.name.lower().endswith(PROTOCOL_ENDING):
        return read_protocol(path)
    sets = sorted(read_landmarks(path), key=lambda each: -len(each.codes))
    codes = dict.fromkeys(code for each in sets for code in each.without_curves().codes)
    runs = {name: run for each in sets for name, run in each.curves.items() if codes}
    codes = codes or dict.fromkeys(code for each in sets for code in each.codes)
    curves = tuple(
        CurveDefinition(name, len(run.codes), run.form, run.start, run.end)
        for name, run in runs.items()
    )
    described = sets[0].descriptions
    landmarks = tuple(Landmark(code, definition=described.get(code, "")) for code in codes)
    protocol = Protocol(
        bare_name(path) or path.name, landmarks, span=usual_span(tuple(codes)), curves=curves
    )
    protocol.check()
    return protocol
