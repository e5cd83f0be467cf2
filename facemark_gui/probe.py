"""The window's part of `facemark doctor`: open the example, place it, and look at what is drawn.

It prints its finding, and exits with 1 after a fault. FACEMARK_HOME should be an empty folder.
"""

import os
import sys
from typing import NoReturn

from PySide6.QtCore import QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtWidgets import QApplication

from facemark_gui.main import open_window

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


def place_and_draw() -> str:
    from facemark_gui.notices import Message, Tone

    window = open_window()
    session, scene = window.session, window.viewer.scene

    def hear(message: Message) -> None:
        if message.tone is Tone.ERROR and message.text:
            fail(f"The window says: {message.text}")

    def leave_when_done() -> None:
        if session.viewing and session.sheet.points and not scene.busy:
            QApplication.exit()

    session.told.connect(hear)
    watch = QTimer(window, interval=100)
    watch.timeout.connect(leave_when_done)
    watch.start()
    QTimer.singleShot(0, window, window.actions_by_name["example"].trigger)
    QApplication.exec()
    if not window.isVisible():
        fail("The window was closed before it had finished.")

    picture = scene.widget.grabFramebuffer()
    shades = {picture.pixel(x, picture.height() // 2) for x in range(picture.width())}
    if len(shades) < _FEWEST_SHADES:
        fail("The 3D view stays empty. Update the graphics driver, or install Mesa.")
    count = len(session.sheet.points)
    window.close()
    return f"It placed {count} landmarks on the example, and drew it."


def main() -> None:
    application = start_qt()
    print(describe_opengl(), flush=True)
    application.shutdown()  # the window starts its own, as it does for users
    print(place_and_draw())


if __name__ == "__main__":
    main()
