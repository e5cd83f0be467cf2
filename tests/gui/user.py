"""Works the window as a person does: events go to the native window, and Qt routes them."""

import csv
import time
from contextlib import contextmanager

import numpy as np
import pypdfium2
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QTabBar,
)

LEFT, MIDDLE, RIGHT = (getattr(Qt.MouseButton, f"{n}Button") for n in ("Left", "Middle", "Right"))
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
PATIENCE_SECONDS = 120


class User:
    def __init__(self, window):
        self.window, self.session, self.view = window, window.session, window.viewer.view
        window.show()
        assert QTest.qWaitForWindowExposed(window)
        self.activate()

    def activate(self):
        """Xvfb has no window manager to hand the focus back after a dialog."""
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting; the window says: {self.messages}"
            time.sleep(0.005)  # unlike qWait, this lets other threads run
            QApplication.processEvents()

    def settle(self):
        window, view = self.window, self.view
        self.wait_until(
            lambda: (
                view.at_rest
                and not window.pictures.background.busy
                and not (window.viewer.slices.background.busy or view.examples.busy)
                and not any(each.held_click.is_waiting for each in window.viewer.slice_views)
                and not (self.session.loading or view.layers.busy or window.scans.busy)
                and not (window.exchange.background.busy or window.placing.placer.queue)
                and not window.carrying.busy
                and not (window.trainer.data.child.busy or window.trainer.models.child.busy)
                and not window.shapes.busy
            )
        )

    @property
    def messages(self):
        return " ".join(message.text for message in self.window.messages.shown.values())

    def press(self, *keys, settle=True):
        for key in keys:
            QTest.keySequence(self.window.windowHandle(), QKeySequence(key))
            if settle:
                self.settle()

    def choose(self, action):
        """A menu item."""
        assert self.window.actions_by_name[action].isEnabled()
        self.window.actions_by_name[action].trigger()
        self.settle()

    def drop(self, *paths, settle=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        details = (Qt.DropAction.CopyAction, data, LEFT, PLAIN)
        where = QPointF(self.window.rect().center())
        QApplication.sendEvent(self.window.windowHandle(), QDragEnterEvent(where, *details))
        QApplication.sendEvent(self.window.windowHandle(), QDropEvent(where, *details))
        if settle:
            self.settle()

    def push(self, text):
        if self.window.messages.more.isVisible():
            self.window.messages.more.click()
        QTest.qWait(1)  # lets a new button be shown and laid out
        buttons = self.window.findChildren(QAbstractButton)
        (button,) = [each for each in buttons if each.text() == text and each.isVisible()]
        self.click((button.width() / 2, button.height() / 2), on=button)

    def open_tab(self, title):
        bars = [bar for bar in self.window.findChildren(QTabBar) if bar.isVisible()]
        ((bar, index),) = [
            (bar, i) for bar in bars for i in range(bar.count()) if bar.tabText(i).endswith(title)
        ]
        self.click(bar.tabRect(index).center().toTuple(), on=bar)

    def pick_row(self, table, text):
        (row,) = [row for row, cells in enumerate(cells_of(table)) if cells[0] == text]
        table.scrollTo(index := table.model().index(row, 0))
        self.click(table.visualRect(index).center().toTuple(), on=table.viewport())

    def click(self, screen, modifier=PLAIN, on=None):
        self.wait_until(lambda: not self.view.just_activated)
        QTest.mouseClick(self.window.windowHandle(), LEFT, modifier, self._at(screen, on))
        self.settle()

    def hover(self, screen, on=None):
        QTest.mouseMove(self.window.windowHandle(), self._at(screen, on))

    def double_click(self, screen, on=None):
        self.wait_until(lambda: not self.view.just_activated)
        QTest.mouseDClick(self.window.windowHandle(), LEFT, PLAIN, self._at(screen, on))
        self.settle()

    @contextmanager
    def dragging(self, start, *stops, button=LEFT, modifier=PLAIN, on=None):
        """The button is still held inside the block."""
        handle = self.window.windowHandle()
        QTest.mouseMove(handle, self._at(start, on))
        QTest.mousePress(handle, button, modifier, self._at(start, on))
        for stop in stops:
            for screen in np.linspace(start, stop, 2 + int(np.linalg.norm(stop - start) / 8))[1:]:
                QTest.mouseMove(handle, self._at(screen, on))
            start = stop
        yield
        QTest.mouseRelease(handle, button, modifier, self._at(start, on))
        self.settle()

    def drag(self, *path, **how):
        with self.dragging(*np.array(path, float), **how):
            pass

    def scroll(self, screen, notches, on=None):
        where = QPointF(self._at(screen, on))
        QTest.wheelEvent(self.window.windowHandle(), where, QPoint(0, 120 * notches))
        self.settle()

    def at(self, *position):
        return self.view.camera.project(np.array(position, float))

    def screen(self, code):
        return self.view.camera.project(self.session.sheet.position(code)).round()

    def picture(self):
        """The (H, W, 3) pixels that VTK drew, without the overlay."""
        image = self.window.viewer.scene.widget.grabFramebuffer()
        image = image.convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), -1, 4)[..., :3].astype(int)

    @contextmanager
    def answering(self, *answers):
        """Answer the dialogs that the block opens, in turn.

        A text is typed in, a dict sets fields by their labels, a function is called with the
        dialog, and None takes it as it is. Each dialog is then accepted.
        """
        waiting, faults = list(answers), []

        def answer():
            dialog = QApplication.activeModalWidget()
            if isinstance(dialog, QDialog):
                try:
                    _fill_in(dialog, waiting.pop(0))
                    if dialog.isVisible():
                        dialog.accept()
                except Exception as error:
                    faults.append(error)
                    dialog.done(0)  # unlike reject, never asks a further question

        timer = QTimer(interval=20, timeout=answer)
        timer.start()
        try:
            yield
            self.wait_until(lambda: not waiting or faults)
        finally:
            timer.stop()
        if faults:
            raise faults[0]
        self.activate()
        self.settle()

    def export(self, path, **fields):
        with self.answering(fields, str(path)):
            self.press("Ctrl+E")

    def _at(self, screen, widget):
        return (widget or self.view).mapTo(self.window, QPoint(*map(round, screen)))


def _fill_in(dialog, answer):
    if callable(answer):
        answer(dialog)
    elif isinstance(answer, str):
        _type(dialog.findChild(QLineEdit), answer)
    elif answer:
        fields = {
            each.text().replace("&", ""): each.buddy() for each in dialog.findChildren(QLabel)
        }
        for label, value in answer.items():
            if isinstance(field := fields[label], QComboBox):
                row = field.findText(value, Qt.MatchFlag.MatchStartsWith)
                assert row >= 0, value
                field.setCurrentIndex(row)
            else:
                _type(field, value)


def _type(field, text):
    field.selectAll()
    field.insert(text)


def rows_of(path, key="landmark"):
    return {row[key]: row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}


def text_in(path):
    with pypdfium2.PdfDocument(path) as pages:
        texts = [page.get_textpage().get_text_range() for page in pages]
        return " ".join([*texts, *pages.get_metadata_dict().values()])


def position_in(row):
    return np.array([float(row[axis]) for axis in "xyz"])


def cells_of(table):
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, c).data() or "" for c in columns] for row in range(model.rowCount())]
