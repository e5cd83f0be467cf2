"""Keeping checked scans in memory, as far as they fit, so that they need not be read again."""

from dataclasses import dataclass, replace
from typing import Any

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.study.source import Source
from facemark.training.dataset import Dataset, Example

_MOST_BYTES = 2_000_000_000  # what training on 80 skulls needs anyway; they go as it reads them


@dataclass(eq=False)
class _HeldScan:
    """A source whose first reading is free."""

    source: Source
    scan: Scan | None

    @property
    def checksum(self) -> str | None:
        return self.source.checksum

    def read(self) -> tuple[Scan, Source]:
        scan, self.scan = self.scan, None
        return (scan, self.source) if scan else self.source.read()


class ScanHolder:
    """It holds bare surfaces, which is all that training looks at."""

    def __init__(self) -> None:
        self._scans: dict[str, Scan] = {}
        self._bytes = 0

    def hold(self, name: str, scan: Scan) -> None:
        surface = Surface(scan.surface.vertices, scan.surface.triangles)
        self._bytes += surface.vertices.nbytes + surface.triangles.nbytes
        if self._bytes <= _MOST_BYTES:
            self._scans[name] = replace(scan, surface=surface, debris=None, volume=None)

    def hand_over(self, dataset: Dataset[Source]) -> Dataset:
        scans, self._scans = self._scans, {}
        examples: list[Example[Any]] = list(dataset.examples)
        held = [replace(e, source=_HeldScan(e.source, scans.get(e.name))) for e in examples]
        return Dataset(tuple(held), dataset.protocol)
