"""Which of the tab's pages is in front."""

from enum import Enum

from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session, Tab


class Step(Enum):
    PROTOCOL = "1  Protocol"
    DATA = "2  Data"
    TRAIN = "3  Train"
    JUDGE = "4  Judge"
    LIBRARY = "Model library"


class Steps(Observable):
    current = Observed(Step.PROTOCOL)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session

    def is_seen(self, step: Step) -> bool:
        return self._session.tab is Tab.TRAINER and self.current is step

    def show(self, step: Step) -> None:
        """Not to a second observer, who must not see the first one's points."""
        if not self._session.blind:
            self.current, self._session.tab = step, Tab.TRAINER
