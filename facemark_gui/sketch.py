"""Lines on the specimen other than landmarks, and the tool that is drawing a new one."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QPainter

from facemark_gui.observable import Observable, Observed


@dataclass(frozen=True, eq=False)
class Drawing:
    """In the case's coordinates."""

    line: np.ndarray  # (N, 3); a closed one ends where it began
    handles: np.ndarray  # (K, 3) dots
    colour: str
    label: str = ""
    moved: Callable[[int, np.ndarray], object] | None = None  # a handle was dragged to there
    on_surface: bool = True  # then bone in front hides it; a chord through the bone always shows


@dataclass(frozen=True, eq=False)
class Tool:
    """Takes clicks on the surface, and is given their positions (N, 3)."""

    hint: str
    preview: Callable[[np.ndarray], Drawing]
    finish: Callable[[np.ndarray], object]
    fewest: int
    most: int | None = None  # at which it finishes by itself
    in_the_air: bool = False  # its clicks count beside the surface too, and all lie in one plane
    # For a tool with a handle: the gesture for a press on that, and painting it.
    grab: Callable[[np.ndarray], Generator[None, np.ndarray | None, None] | None] | None = None
    paint: Callable[[QPainter], object] | None = None


def closed_outline(corners: np.ndarray) -> Drawing:
    return Drawing(np.vstack([corners, corners[:1]]), corners, "#ff5d5d", on_surface=False)


class Sketch(Observable):
    tool = Observed[Tool | None](None)
    clicks = Observed[tuple[tuple[float, ...], ...]](())

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sources: list[Callable[[], Iterable[Drawing]]] = []  # asked after each change
        self.held: np.ndarray | None = None  # where a handle is, during its drag
        self._drawings: list[Drawing] | None = None

    @property
    def drawings(self) -> list[Drawing]:
        if self._drawings is None:
            self._drawings = [drawing for source in self.sources for drawing in source()]
            if self.tool and self.clicks:
                self._drawings.append(self.tool.preview(np.array(self.clicks)))
        return self._drawings

    @property
    def takes_clicks(self) -> bool:
        """Then an undo takes back a click, and no edit."""
        return self.tool is not None and not self.tool.grab

    @property
    def clicks_lacking(self) -> int:
        return max(0, self.tool.fewest - len(self.clicks)) if self.tool else 0

    def outdate(self) -> None:
        self._drawings = None

    def begin(self, tool: Tool | None) -> None:
        with self.together():
            self.tool, self.clicks = tool, ()

    def click(self, position: np.ndarray) -> None:
        self.clicks = (*self.clicks, tuple(position.tolist()))
        if self.tool and len(self.clicks) == self.tool.most:
            self.finish()

    def take_back(self) -> None:
        self.clicks = self.clicks[:-1]

    def finish(self) -> None:
        tool, clicks = self.tool, np.array(self.clicks)
        if tool and not self.clicks_lacking:
            self.begin(None)
            tool.finish(clicks)
