"""`facemark-gui [SCAN | STUDY]`"""

import argparse
import os
import sys
from pathlib import Path
from types import TracebackType


def main() -> None:
    parser = argparse.ArgumentParser("facemark-gui", description="Open the Facemark window.")
    parser.add_argument("paths", nargs="*", type=Path, metavar="SCAN | STUDY")
    paths = parser.parse_args().paths

    os.environ["QT_API"] = "pyside6"  # for pyvistaqt and qtawesome, if PyQt is installed too
    sys.setswitchinterval(0.001)  # a thread that is reading a scan gives way sooner
    from PySide6.QtWidgets import QApplication

    from facemark_gui.preferences import Preferences
    from facemark_gui.window import Window

    application = QApplication(sys.argv[:1])
    application.setApplicationName("Facemark")
    window = Window(Preferences())

    def show_fault(kind: type, error: BaseException, trace: TracebackType | None) -> None:
        """A desktop program has no console, and an action that failed must not seem done."""
        sys.__excepthook__(kind, error, trace)
        if isinstance(error, Exception):
            window.session.fail(error)

    sys.excepthook = show_fault
    window.show()
    window.start(paths)
    sys.exit(application.exec())


if __name__ == "__main__":
    main()
