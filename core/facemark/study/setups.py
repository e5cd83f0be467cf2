"""The protocols and models that a study's cases use. The study keeps its own copy of a protocol."""

from typing import NamedTuple

from msgspec import json

from facemark.anatomy.protocol import Protocol, decode_protocol
from facemark.study.database import Database


class Setup(NamedTuple):
    protocol: Protocol
    model: str  # a shipped model's name or a file's path; empty for placing by hand


class Setups:
    """Each is stored once, and known by its number."""

    def __init__(self, database: Database) -> None:
        self._database = database
        rows = database.read("SELECT id, protocol, model FROM setups")
        self._known = {number: Setup(decode_protocol(text), model) for number, text, model in rows}

    def __getitem__(self, number: int) -> Setup:
        return self._known[number]

    def number_of(self, setup: Setup) -> int:
        protocol, model = setup
        number = next((number for number, known in self._known.items() if known == setup), None)
        if number is None:
            number = self._database.write(
                "INSERT INTO setups (protocol, model) VALUES (?, ?)",
                *(json.encode(protocol).decode(), model),
            )
            self._known[number] = Setup(protocol, model)
        return number
