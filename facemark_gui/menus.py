"""Turning the table of actions into Qt's actions, menus and toolbar."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from facemark_gui import actions, theme, widgets
from facemark_gui.actions import Action

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._table = actions.menus(window)
        self._actions: dict[Action, QAction] = {}
        for title, entries in self._table.items():
            menu = window.menuBar().addMenu(title)
            for entry in entries:
                if isinstance(entry, Action):
                    menu.addAction(self._make(entry))
                elif entry == actions.RECENT:
                    recent = menu.addMenu("Open &recent")
                    recent.aboutToShow.connect(partial(self._list_recent, recent))
                else:
                    menu.addSeparator()
        window.addActions([self._make(each) for each in actions.unlisted(window)])
        self.by_name = {action.name: made for action, made in self._actions.items()}
        self._add_toolbar()
        window.session.changed.connect(self._refresh)

    def follow_theme(self) -> None:
        for action, made in self._actions.items():
            if action.icon:
                made.setIcon(theme.icon(action.icon))

    def shortcuts(self) -> dict[str, list[tuple[str, str]]]:
        """For each menu, its keys and what they do."""
        groups = {
            title.replace("&", ""): [
                (_keys(self._actions[each]), _plain(each.text))
                for each in entries
                if isinstance(each, Action) and each.keys
            ]
            for title, entries in self._table.items()
        }
        groups["Review"] += [("Arrows", "Nudge"), ("Shift+arrows", "Nudge four times as far")]
        return {"Mouse": list(actions.MOUSE), **groups}

    def _make(self, action: Action) -> QAction:
        made = QAction(action.text, self._window, checkable=action.checked is not None)
        made.setShortcuts([QKeySequence(keys) for keys in action.keys.split()])
        made.setAutoRepeat(action.repeats)
        made.setToolTip(_plain(action.text) + (f"  ({_keys(made)})" if action.keys else ""))
        made.triggered.connect(lambda: self._run(action))
        self._actions[action] = made
        return made

    def _run(self, action: Action) -> None:
        with self._window.session.reporting():
            action.run()
        self._refresh()

    def _refresh(self) -> None:
        for action, made in self._actions.items():
            is_here = action.tab in (None, self._window.session.tab)
            made.setEnabled(is_here and bool(action.when()))
            if action.checked:
                made.setChecked(bool(action.checked()))

    def _add_toolbar(self) -> None:
        toolbar = self._window.addToolBar("Tools")
        toolbar.setObjectName("tools")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(20, 20))
        toolbar.toggleViewAction().setVisible(False)
        for place, group in enumerate(actions.TOOLBAR):
            if place:
                toolbar.addSeparator()
            for name, label in group.items():
                toolbar.addAction(self.by_name[name])
                button = toolbar.widgetForAction(self.by_name[name])
                if label and isinstance(button, QToolButton):
                    self.by_name[name].setIconText(label)
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        toolbar.addWidget(gap)
        toolbar.addWidget(self._window.tab_bar)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        paths = self._window.preferences.recent
        for path in paths:
            menu.addAction(widgets.literal(path.name), partial(self._window.open_paths, [path]))
        menu.addSeparator()
        forget = menu.addAction(
            "Clear the list", lambda: self._window.preferences.set("recent", "")
        )
        forget.setEnabled(bool(paths))


def _plain(text: str) -> str:
    return text.replace("&", "").removesuffix("…")


def _keys(action: QAction) -> str:
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
