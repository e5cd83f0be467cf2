"""Where both programs of the bundle start. Each also stands in for Python, to run our children."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path

from facemark.processes import RUN_MODULE

if __name__ == "__main__":
    multiprocessing.freeze_support()
    qt = Path(__file__).with_name("PySide6") / ("" if sys.platform == "win32" else "Qt")
    os.environ["QT_PLUGIN_PATH"] = str(qt / "plugins")
    if sys.argv[1 : 1 + len(RUN_MODULE)] == RUN_MODULE:
        del sys.argv[: 1 + len(RUN_MODULE)]
        module = sys.argv[0]
    else:
        module = "facemark_gui.main" if Path(sys.executable).stem.endswith("-gui") else "facemark"
    runpy.run_module(module, run_name="__main__", alter_sys=True)
