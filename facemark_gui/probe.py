"""The window's part of `facemark doctor`: open the example, place it, and look at what is drawn.

It takes an empty folder to use as its home. It prints its finding, and exits with 1 after a fault.
"""

import os
import sys
from pathlib import Path
from typing import NoReturn

from PySide6.QtCore import QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QApplication

_OLDEST_OPENGL = (3, 2)  # VTK's
_GL_RENDERER, _GL_VERSION = 0x1F01, 0x1F02
_FEWEST_SHADES = 10  # along the view's middle row; an empty view has one


def fail(finding: str) -> NoReturn:
    print(finding, flush=True)
    os._exit(1)


def start_qt() -> QApplication:
    """Without a display Qt aborts, after telling why in its warnings."""
    warnings: list[str] = []

    def hear(kind: QtMsgType, context: object, text: str) -> None:
        if kind is QtMsgType.QtFatalMsg:
            cause = f" Qt says: {warnings[0].strip()}" if warnings else ""
            fail(f"There is no display that Qt can use; the commands need none.{cause}")
        warnings.append(text)

    qInstallMessageHandler(hear)
    return QApplication(sys.argv[:1])


def describe_opengl() -> str:
    wanted = QSurfaceFormat()
    wanted.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    wanted.setVersion(*_OLDEST_OPENGL)
    context, surface = QOpenGLContext(), QOffscreenSurface()
    context.setFormat(wanted)
    surface.setFormat(wanted)
    surface.create()
    started = context.create() and context.makeCurrent(surface)
    if not started or context.format().version() < _OLDEST_OPENGL:
        fail(
            "This display has no OpenGL {}.{}, which the 3D view needs. Update the graphics "
            "driver, or install Mesa.".format(*_OLDEST_OPENGL)
        )
    ask = context.functions().glGetString
    return f"OpenGL {ask(_GL_VERSION)} on {ask(_GL_RENDERER)}."


def place_and_draw(application: QApplication, home: Path) -> str:
    from facemark_gui.preferences import Preferences
    from facemark_gui.session import Message, Tone
    from facemark_gui.window import Window

    window = Window(Preferences(home))
    session = window.session

    def hear(message: Message) -> None:
        if message.tone is Tone.ERROR and message.text:
            fail(f"The window says: {message.text}")

    def leave_when_done() -> None:
        if session.viewing and session.sheet.points:
            application.exit()

    session.told.connect(hear)
    watch = QTimer(window, interval=100)
    watch.timeout.connect(leave_when_done)
    watch.start()
    window.show()
    window.actions_by_name["example"].trigger()
    application.exec()
    if not window.isVisible():
        fail("The window was closed before it had finished.")

    picture = window.findChildren(QOpenGLWidget)[0].grabFramebuffer()
    shades = {picture.pixel(x, picture.height() // 2) for x in range(picture.width())}
    if len(shades) < _FEWEST_SHADES:
        fail("The 3D view stays empty. Update the graphics driver, or install Mesa.")
    count = len(session.sheet.points)
    window.close()
    return f"It placed {count} landmarks on the example, and drew it."


def main() -> None:
    os.environ["QT_API"] = "pyside6"
    sys.excepthook = lambda kind, error, trace: fail(f"The window failed: {kind.__name__}: {error}")
    application = start_qt()
    print(describe_opengl(), flush=True)
    print(place_and_draw(application, Path(sys.argv[1])))


if __name__ == "__main__":
    main()
