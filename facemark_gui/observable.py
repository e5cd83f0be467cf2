"""State that announces its own changes, so that no command has to remember to."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar, overload

from PySide6.QtCore import QObject, Signal

T = TypeVar("T")


class Observable(QObject):
    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._holds, self._is_due = 0, False

    def announce(self) -> None:
        """For its `Observed` attributes, and to pass on the changes of what it is made of."""
        self._is_due = bool(self._holds)
        if not self._holds:
            self.changed.emit()

    @contextmanager
    def together(self) -> Iterator[None]:
        """The block's changes are announced as one, when they agree with each other again."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if self._is_due:
                self.announce()


class Observed(Generic[T]):
    """An attribute of an `Observable`. Give it a new value; changing the old one goes unnoticed."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Observable, owner: type) -> T: ...
    def __get__(self, holder: Observable | None, owner: type) -> Any:
        return self if holder is None else vars(holder).get(self._name, self._default)

    def __set__(self, holder: Observable, value: T) -> None:
        old, vars(holder)[self._name] = self.__get__(holder, type(holder)), value
        if old is not value and old != value:
            holder.announce()
