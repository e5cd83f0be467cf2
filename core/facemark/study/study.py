"""A study: cases, their landmarks and the log of every edit, in one file."""

import getpass
import json
from collections.abc import Iterable
from dataclasses import asdict
from itertools import count
from pathlib import Path

import msgspec

from facemark.anatomy.protocol import Measurement, Protocol, decode_protocol
from facemark.errors import FacemarkError
from facemark.study.case import Case, ScanFacts, relative_path
from facemark.study.database import Database

ENDING = ".facemark"


class Study:
    """Locked against other windows until closed. Nothing in it ever waits to be saved."""

    def __init__(self, path: Path, *, create: bool = False, author: str = "") -> None:
        self.path = path.absolute()
        self.author = author or getpass.getuser()
        self._database = Database(self.path, create=create)
        try:
            with self._database.decoding():
                self._load()
        except BaseException:
            self.close()
            raise

    def _load(self) -> None:
        self._protocols = {
            number: decode_protocol(text)
            for number, text in self._database.read("SELECT id, json FROM protocols")
        }
        query = "SELECT key, protocol FROM cases WHERE NOT removed ORDER BY key"
        self.cases = [self._case(*row) for row in self._database.read(query)]
        self.measurements = [
            msgspec.json.decode(text, type=Measurement)
            for (text,) in self._database.read("SELECT json FROM measurements ORDER BY rowid")
        ]
        for case in self.cases:
            case.sheet()  # a damaged log is refused now, not in the middle of the work

    @property
    def read_only(self) -> bool:
        return self._database.read_only

    def close(self) -> None:
        self._database.close()

    def copy_to(self, path: Path) -> None:
        self._database.copy_to(path)

    def add(
        self, path: Path, protocol: Protocol, model: str, facts: ScanFacts | None = None
    ) -> Case:
        """The case of this scan and protocol: a new one only if the study has never had it.

        A new case gets a neutral ID, since files and folders are often named after people.
        """
        path, facts = path.absolute(), facts or ScanFacts()
        if case := _matching(self.cases, path, protocol, facts):
            return case
        query = "SELECT key, protocol FROM cases WHERE removed"
        removed = (self._case(*row) for row in self._database.read(query))
        if case := _matching(removed, path, protocol, facts):
            name = case.name if self._is_free(case.name) else self._neutral_name()
            case.store(removed=False, name=name)
            case.name = name
        else:
            number = self._protocol_id(protocol)
            key = self._database.write(
                "INSERT INTO cases (name, path, relative_path, protocol, model, facts)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                *(self._neutral_name(), str(path), relative_path(path, self.path)),
                *(number, model, facts.to_text()),
            )
            case = self._case(key, number)
        self.cases = sorted([*self.cases, case], key=lambda each: each.key)
        return case

    def remove(self, case: Case) -> None:
        """Take a case off the list. Its log stays, and adding the scan again brings it back."""
        case.store(removed=True)
        self.cases.remove(case)

    def rename(self, case: Case, name: str) -> None:
        """The old ID is not logged: it may be the very name that had to go."""
        name = " ".join(name.split())
        if not name:
            raise FacemarkError("A case needs an ID.")
        if name.casefold() != case.name.casefold() and not self._is_free(name):
            raise FacemarkError(f"Another case already has the ID {name}.")
        case.store(name=name)
        case.name = name

    def use_model(self, case: Case, protocol: Protocol, model: str) -> Case:
        """The case that goes on with `model`.

        Other landmarks on an edited case make a new case, so that no point changes its meaning.
        """
        return self._switch(case, protocol, model, _identity(protocol) == _identity(case.protocol))

    def change_protocol(self, case: Case, protocol: Protocol, model: str) -> Case:
        """The case that goes on with `protocol`, whose codes mean what they did before.

        Points that it has no landmark for stay stored, and show again with a protocol that has.
        Another layer on an edited case makes a new case.
        """
        return self._switch(case, protocol, model, protocol.layer is case.protocol.layer)

    def _switch(self, case: Case, protocol: Protocol, model: str, points_hold: bool) -> Case:
        if not points_hold and (case.sheet().log or case.blind_observers):
            return self.add(case.path, protocol, model, case.facts)
        case.store(protocol=self._protocol_id(protocol), model=model)
        case.protocol, case.model = protocol, model
        return case

    def measurements_of(self, case: Case) -> list[Measurement]:
        """The protocol's measurements, then those of the user's that its landmarks can give."""
        codes = set(case.protocol.codes)
        own = [each for each in self.measurements if codes.issuperset(each.points)]
        return [*case.protocol.measurements, *own]

    def add_measurement(self, measurement: Measurement) -> None:
        if any(each.code == measurement.code for each in self.measurements):
            raise FacemarkError(f"The study already measures {measurement.code}.")
        text = json.dumps(asdict(measurement))
        self._database.write("INSERT INTO measurements VALUES (?, ?)", measurement.code, text)
        self.measurements.append(measurement)

    def remove_measurement(self, measurement: Measurement) -> None:
        self._database.write("DELETE FROM measurements WHERE code = ?", measurement.code)
        self.measurements.remove(measurement)

    def _case(self, key: int, protocol: int) -> Case:
        return Case(self._database, key, self._protocols[protocol], lambda: self.author)

    def _protocol_id(self, protocol: Protocol) -> int:
        text = msgspec.json.encode(protocol).decode()
        self._database.write("INSERT OR IGNORE INTO protocols (json) VALUES (?)", text)
        (number,) = self._database.read("SELECT id FROM protocols WHERE json = ?", text)[0]
        self._protocols[number] = protocol
        return number

    def _is_free(self, name: str) -> bool:
        return all(case.name.casefold() != name.casefold() for case in self.cases)

    def _neutral_name(self) -> str:
        (ever_added,) = self._database.read("SELECT count(*) FROM cases")[0]
        return next(filter(self._is_free, (f"case-{n:03}" for n in count(ever_added + 1))))


def _identity(protocol: Protocol) -> tuple:
    return protocol.name, protocol.codes, protocol.layer


def _matching(
    cases: Iterable[Case], path: Path, protocol: Protocol, facts: ScanFacts
) -> Case | None:
    """By content where both scans have been read, and otherwise by path."""
    for case in cases:
        if facts.checksum and case.facts.checksum:
            same = (facts.checksum, facts.series) == (case.facts.checksum, case.facts.series)
        else:
            same = path == case.path
        if same and _identity(protocol) == _identity(case.protocol):
            return case
    return None
