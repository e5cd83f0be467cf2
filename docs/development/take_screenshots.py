"""Make the pictures in docs/images by working the real window.

From the project's root:
xvfb-run -s "-screen 0 1600x900x24" python -m docs.development.take_screenshots CT

CT is the Visible Human female.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtWidgets import QApplication, QWidget

import facemark
from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import write_surface
from facemark_gui.preferences import Preferences
from facemark_gui.window import Window
from tests.broken import SKULL, write_parts
from tests.gui.user import User

IMAGES = Path(__file__).parents[1] / "images"


def take(user: User, widget: QWidget, name: str) -> None:
    user.wait_until(lambda: not user.view.remark)
    path = IMAGES / f"{name}.png"
    widget.grab().save(str(path))
    with Image.open(path) as image:  # a palette makes the file a third of the size
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4)
    small.save(path, optimize=True)


def work_through_the_example(user: User) -> None:
    window = user.window
    user.push("Try it on the example skull")
    user.push("Understood")
    user.drag((150, 300), (95, 315))
    take(user, window, "window")

    window.resize(1280, 600)
    user.pick_row(window.tabs.landmarks.list, "or_L")
    take(user, window.viewer, "review")

    user.press("Esc", "Ctrl+Return", "Ctrl+T", "L", "2")
    user.pick_row(window.tabs.measurements.list, "GOL")
    take(user, window, "measure")


def mark_a_defect(user: User) -> None:
    user.press("Esc", "2")
    middle = np.divide(user.view.camera.size, 2) + np.array([35, -85])
    user.press("Ctrl+3")
    for turn in np.linspace(0, 2 * np.pi, 9, endpoint=False):
        user.click(middle + np.array([55 * np.cos(turn), 24 * np.sin(turn)]))
    user.press("Space", "Ctrl+1")
    for screen in (middle + np.array([0, 24]), user.screen("po_L")):
        user.click(screen)
    take(user, user.window, "marks")


def assemble_a_broken_skull(user: User, folder: Path) -> None:
    user.window.resize(1280, 600)
    user.drop(*write_parts(folder))
    user.push("They are parts of one specimen")
    user.choose("assemble")
    user.press("A")
    user.press("2")
    take(user, user.window, "parts")


def review_a_ct(user: User, scan: Path) -> None:
    user.window.resize(1366, 740)
    user.drop(scan)
    user.open_tab("Landmarks")
    user.pick_row(user.window.tabs.landmarks.list, "l")
    take(user, user.window, "ct-review")


def draw_a_curve(user: User) -> None:
    user.press("F7", "1")
    with user.answering({"Name": "brow", "Starts at": "fmt_R", "Ends at": "fmt_L"}):
        user.choose("add_curve")
    for code, rise in (("mso_R", 12), ("g", 6), ("mso_L", 12)):
        user.click(user.screen(code) - np.array([0, rise]))
    user.press("Space")
    take(user, user.window, "curve")


def make_a_collection(folder: Path) -> Path:
    """Twelve stretched copies of the example. The third has two landmarks exchanged."""
    rng, path = np.random.default_rng(0), folder / "collection.facemark"
    with facemark.open_study(path, create=True) as study:
        for number in range(12):
            stretched = SKULL.vertices * rng.normal(1, 0.025, 3)
            write_surface(Surface(stretched, SKULL.triangles), folder / f"{number}.ply")
            facemark.auto_place(facemark.add_scan(study, folder / f"{number}.ply"))
        case = study.cases[2]
        left, right = (case.sheet().position(code) for code in ("ft_L", "ft_R"))
        facemark.move_point(case, "ft_L", right)
        facemark.move_point(case, "ft_R", left)
    return path


def check_a_collection(user: User, study: Path) -> None:
    user.drop(study)
    user.press("F7")
    user.open_tab("Shape")
    take(user, user.window, "shapes")


def main() -> None:
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        preferences = Preferences(Path(folder))
        preferences.set("author", "examiner")
        preferences.set("theme", "light")
        window = Window(preferences)
        work_through_the_example(user := User(window))
        mark_a_defect(user)
        review_a_ct(user, Path(sys.argv[1]).absolute())
        assemble_a_broken_skull(user, Path(folder))
        check_a_collection(user, make_a_collection(Path(folder)))
        draw_a_curve(user)
        window.close()
    application.quit()


if __name__ == "__main__":
    main()
