"""One thing that the user can do, as data. Menus, toolbar, keys and help come from these."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from facemark_gui.session import Tab

Test = Callable[[], object]


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    run: Callable[[], object]
    keys: str = ""  # alternatives are separated by spaces
    when: Test = lambda: True
    icon: str = ""
    checked: Test | None = None
    repeats: bool = False  # while its key is held down
    tab: Tab | None = None  # the only one in which it works


RECENT = "recent"  # stands for the submenu of recent files
Menu = list[Action | str | None]  # None is a separator


def within(tab: Tab, menu: Menu) -> Menu:
    """So that no key edits a case that cannot be seen."""
    return [replace(each, tab=tab) if isinstance(each, Action) else each for each in menu]
