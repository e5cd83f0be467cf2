"""Showing one landmark in the next case just as the user was looking at it in the last."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject

from facemark.app.review import Route
from facemark_gui.viewer.framing import head_axes
from facemark_gui.viewer.viewport import Viewport


class SameView(QObject):
    def __init__(self, view: Viewport) -> None:
        super().__init__(view)
        self._view, self._session = view, view.session
        self._look: tuple[np.ndarray, float] | None = None  # the head's axes on screen; mm a pixel
        self._session.sent_on.connect(self._remember)
        self._session.stepped.connect(self._restore)  # after the view has faced it in its own way

    def _remember(self) -> None:
        view, case, self._look = self._view, self._session.case, None
        view.land()
        axes, basis = head_axes(self._session)
        if self._session.route is Route.LANDMARK and case and basis:
            self._look = view.camera.axes @ axes.T, view.camera.pixel * (case.mm_per_unit or 1)

    def _restore(self) -> None:
        view, session = self._view, self._session
        look, self._look = self._look, None
        if look and session.case and session.viewing and session.position is not None:
            head, basis = head_axes(self._session)
            pixel = look[1] / (session.case.mm_per_unit or 1)
            if basis:
                camera = replace(view.camera, focus=session.position, axes=look[0] @ head)
                view.step_to(replace(camera, pixel=pixel))
