"""Reading a scan for the viewer, through the cache of those that were opened before."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer

from facemark.anatomy.scan import Scan
from facemark.app.parts.specimen import read_pieces
from facemark.app.scan_cache import CachedScan, ScanCache
from facemark.formats.scans.table import load_ct_libraries, with_layer
from facemark.geometry.rays import RayCaster
from facemark.processes import release_memory
from facemark.progress import Progress, stage
from facemark.study.source import Source
from facemark_gui.loaded import LoadedScan
from facemark_gui.mesh import Mesh
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session

_LONGEST_WAIT_SECONDS = 5  # or the scans of a quick reader would pile up in memory


class Scans:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self._session, self._preferences = session, preferences
        self.cache = ScanCache(preferences.cache_folder)
        self.keeps = preferences.text("cache") != "off"
        self._thread = ThreadPoolExecutor(max_workers=1)  # so a removal comes after a write
        self._last: Future | None = None
        self._has_time = threading.Event()  # for writing to the cache
        # Later, since a scan that has just arrived may be about to be placed.
        session.changed.connect(lambda: QTimer.singleShot(0, session, self._follow))
        self._change(self.cache.trim)

    @property
    def busy(self) -> bool:
        return self._last is not None and not self._last.done()

    def warm_up(self) -> None:
        self._change(load_ct_libraries)

    def read(
        self,
        source: Source,
        progress: Progress,
        early: Callable[[Scan, Source], object] = lambda *_: None,
    ) -> LoadedScan:
        """For a background thread. A scan that is read afresh goes to `early` before its view."""
        if not (entry := self.cache.recall(source, progress, (Mesh, RayCaster))):
            release_memory()  # what the last scan left
            began = time.time()
            scan, known = source.read(stage(progress, 0, 0.8))
            progress(0.8, "Preparing the view")
            early(scan, known)
            release_memory()
            entry = CachedScan(known, scan, Mesh.of(scan.surface))
            progress(1, "Preparing the view")  # a scan that was cancelled is not kept
            self._change(partial(self._keep, entry, began))
        return LoadedScan(entry.scan, entry.view, entry.source)

    def read_parts(
        self, sources: Sequence[Source], old: Sequence[LoadedScan], progress: Progress
    ) -> list[LoadedScan]:
        """Likewise for a case's parts. Those among the `old` are not read again."""
        have = {(each.source.path, each.source.options): each for each in old}

        def read(source: Source) -> tuple[Scan, Source]:
            if (key := (source.path, source.options)) not in have:
                have[key] = self.read(source, progress)
            return have[key].scan, have[key].source

        return [
            LoadedScan(scan, Mesh.of(scan.surface), known)
            if known.pieces
            else have[known.path, known.options]
            for scan, known in read_pieces(sources, read)
        ]

    def adapt(self, old: LoadedScan, wanted: Source, progress: Progress) -> LoadedScan:
        """The same scan with other options. Another surface of a CT needs no second reading."""
        was, scan = old.source, old.scan
        if replace(wanted, crops=wanted.crops[: len(was.crops)]).options != was.options:
            is_same_grid = (was.voxel_size, was.mirrored) == (wanted.voxel_size, wanted.mirrored)
            if scan.volume is None or not is_same_grid:
                return self.read(wanted, progress)
            scan = with_layer(scan, wanted.layer, wanted.threshold, stage(progress, 0, 0.7))
        scan = wanted.crop(scan) if scan is old.scan else wanted.piece_of(scan)
        progress(0.7, "Preparing the view")
        return LoadedScan(scan, Mesh.of(scan.surface), wanted)

    def forget(self, path: Path) -> None:
        self._change(partial(self.cache.forget, path))

    def empty(self) -> None:
        def work() -> None:
            self.cache.forget()
            self._session.tell("The scan cache is empty.")

        self._change(work)

    def toggle(self) -> None:
        self.keeps = not self.keeps
        self._preferences.set("cache", "on" if self.keeps else "off")
        if not self.keeps:
            self.empty()

    def shut_down(self) -> None:
        self._has_time.set()
        self._thread.shutdown()

    def _follow(self) -> None:
        if self._session.is_waiting:
            self._has_time.clear()
        else:
            self._has_time.set()

    def _keep(self, entry: CachedScan, began: float) -> None:
        release_memory()
        self._has_time.wait(_LONGEST_WAIT_SECONDS)
        if self.keeps:
            self.cache.keep(entry, began)

    def _change(self, work: Callable[[], object]) -> None:
        def attempt() -> None:
            try:
                work()
            except Exception as error:
                self._session.fail(error)

        self._last = self._thread.submit(attempt)
