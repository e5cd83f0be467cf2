"""Make the pictures in docs/images by working the real window on the example skull.

From the project's root:
xvfb-run -s "-screen 0 1600x900x24" python -m docs.development.take_screenshots
"""

import tempfile
from pathlib import Path

from PIL import Image
from PySide6.QtWidgets import QApplication, QWidget

from facemark_gui.preferences import Preferences
from facemark_gui.window import Window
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

    window.resize(1180, 600)
    user.pick_row(window.landmarks.list, "or_L")
    take(user, window.viewer, "review")

    user.press("Esc", "Ctrl+Return", "Ctrl+T", "L", "2")
    user.pick_row(window.measurements.list, "GOL")
    take(user, window, "measure")


def main() -> None:
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        preferences = Preferences(Path(folder))
        preferences.set("author", "examiner")
        preferences.set("theme", "light")
        window = Window(preferences)
        work_through_the_example(User(window))
        window.close()
    application.quit()


if __name__ == "__main__":
    main()
