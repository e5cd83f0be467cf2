"""Python's garbage collector, kept on the window's thread.

Left to itself it runs on whichever thread allocates, and a Qt or OpenGL object that is destroyed
on another thread than its own crashes the program.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 500


class GarbageCollector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_INTERVAL_MS)
        gc.disable()
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        """The oldest generation that is due, by Python's own thresholds."""
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        if due := [age for age, (count, limit) in enumerate(counts) if count > limit]:
            gc.collect(due[-1])
