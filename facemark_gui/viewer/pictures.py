"""The view as a picture at print size: saved as a file, or kept in the study for the report."""

import io
from collections.abc import Callable
from functools import partial

from PIL import Image
from PySide6.QtGui import QImage

from facemark.app import exports
from facemark.files import atomic_write
from facemark_gui.background import Background
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.viewer import Viewer

_DOTS_AN_INCH = 300
_CAPTIONS = {  # what a reader must know of how the bone is shown
    Show.DENSITY: "Coloured by CT density.",
    Show.RELIEF: "Shaded by curvature, with grooves dark.",
    Show.RAKING: "In raking light.",
}


class Pictures:
    def __init__(self, viewer: Viewer, files: Files) -> None:
        self._viewer, self._files, self._session = viewer, files, viewer.view.session
        self.background = Background(viewer, self._session.fail)
        self.background.busy_changed.connect(self._session.announce)
        self._session.leaving.connect(self.background.cancel)

    @property
    def can_take(self) -> bool:
        is_busy = self.background.busy or self._viewer.scene.is_printing
        return self._session.viewing and not is_busy

    def save(self) -> None:
        session, case = self._session, self._session.case
        assert case
        name = exports.specimen(case, session.observer)
        if not (path := self._files.target("Save a picture", name, ".png")):
            return

        def write(png: bytes) -> None:
            with atomic_write(path) as draft:
                draft.write_bytes(png)

        self._take(write, lambda _: session.tell(f"Wrote {path.name}."))

    def keep(self) -> None:
        case, view = self._session.case, self._viewer.view
        assert case
        shown = [words for option, words in _CAPTIONS.items() if view.layers.shows(option)]
        shown += ["The near side is cut away."] if view.cut else []
        shown += [f"{case.part(n).title} is not shown." for n in sorted(self._session.hidden_parts)]
        start = "" if self._viewer.slices.enlarged else " ".join(shown)
        title, question = "Keep for the report", "The caption, which the report prints."
        if (caption := ask.paragraph(self._files.parent, title, question, start)) is not None:
            self._take(
                bytes, lambda png: self._session.edit(partial(case.keep_picture, png, caption))
            )

    def drop(self) -> None:
        case = self._session.case
        assert case
        captions = case.captions
        names = [
            f"{n}. {' '.join(text.split())[:80]}" for n, text in enumerate(captions.values(), 1)
        ]
        question = "Which picture should the report leave out?"
        if (row := ask.choice(self._files.parent, "Drop a picture", question, names)) is not None:
            self._session.edit(partial(case.drop_picture, list(captions)[row]))

    def _take(self, use: Callable[[bytes], object], done: Callable[..., object]) -> None:
        """`use` is given the PNG in a thread, and `done` its result."""

        def encode(image: QImage | None) -> None:
            if image is None:
                changed = "The view changed while the picture was being drawn. Take it again."
                self._session.tell(changed, Tone.WARNING)
                self._session.announce()
            else:
                self.background.run(lambda _: use(_png(image)), done)

        self._viewer.print_picture(encode)


def _png(image: QImage) -> bytes:
    """Pillow lets the window's thread run meanwhile."""
    image, file = image.convertToFormat(QImage.Format.Format_RGB888), io.BytesIO()
    size, stride = (image.width(), image.height()), image.bytesPerLine()
    picture = Image.frombuffer("RGB", size, bytes(image.constBits()), "raw", "RGB", stride)
    picture.save(file, "PNG", dpi=(_DOTS_AN_INCH, _DOTS_AN_INCH))
    return file.getvalue()
