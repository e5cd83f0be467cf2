"""What Facemark says of itself."""

from PySide6.QtWidgets import QWidget

from facemark.build import build_name
from facemark_gui import widgets
from facemark_gui.dialogs import sheets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.faults import FaultLog

_ABOUT = (
    "Anatomical landmarks on head CT, skull meshes and face scans.\n"
    "Each model has its own terms: see Help, Model card."
)


class Help:
    def __init__(self, parent: QWidget, fault_log: FaultLog) -> None:
        self._parent, self._log = parent, fault_log

    def show_fault_log(self) -> None:
        where = f"{self._log.path} holds places in Facemark's code, and nothing of any case."
        sheets.show_text(
            self._parent, "Fault log", self._log.text() or "No fault is logged.", where
        )

    def show_about(self) -> None:
        title = widgets.label(f"Facemark {build_name()}", "title")
        Dialog(self._parent, "About Facemark", "").run(title, widgets.label(_ABOUT))
