"""Giving a study's cases another protocol or model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from facemark.anatomy.protocol import Protocol
from facemark.study.case import Case
from facemark_gui.dialogs import ask

if TYPE_CHECKING:
    from facemark_gui.window import Window


def cases_of(window: "Window", protocol: Protocol) -> list[Case]:
    study = window.session.study
    return [case for case in study.cases if case.follows(protocol)] if study else []


def use(window: "Window", protocol: Protocol, model: str, what: str) -> None:
    """For the scans that are added next and, if the user agrees, for those like the open one."""
    study = window.session.study
    latest = window.session.case or (study.cases[-1] if study and study.cases else None)
    cases = cases_of(window, latest.protocol) if latest else []
    if latest:
        question = (
            f"Where should {what} be used? A case that changes keeps its points under the same "
            "codes. Any other point stays stored, and returns with a protocol that has its code."
        )
        options = [
            f"On the {len(cases)} cases of {latest.protocol.name}, and on scans that I add next",
            "Only on scans that I add next",
        ]
        stored = {code for case in cases for code in case.stored_codes}
        is_foreign = bool(stored) and stored.isdisjoint(protocol.codes)
        if (chosen := ask.choice(window, "Use it", question, options, is_foreign)) is None:
            return
        cases = [] if chosen else cases
    window.placing.chosen = (protocol, model)
    hidden = assign(window, cases, protocol, model)
    where = f"{len(cases)} cases, and scans that you add next," if cases else "Scans that you add"
    by_hand = "" if model else " It has no model yet: select a landmark, and click it on the scan."
    window.session.tell(f"{where} now use {what}.{by_hand}{hidden}")


def assign(
    window: "Window", cases: Sequence[Case], protocol: Protocol, model: str | None = None
) -> str:
    """Without a `model`, each case keeps its own. Gives a sentence on points no longer shown."""
    session, hidden = window.session, set[str]()
    for case in cases:
        before = case.protocol
        study = window.studies.writable_study()
        successor = study.change_protocol(case, protocol, case.model if model is None else model)
        hidden |= (successor.stored_codes & set(before.codes)) - set(protocol.codes)
        if case is session.case and before != protocol:
            session.show(None)
            window.opening.open_case(successor)
    session.changed.emit()
    if not hidden:
        return ""
    return (
        f" The points of {len(hidden)} landmarks that it lacks stay stored, and return with their "
        f"codes: {', '.join(sorted(hidden))}."
    )
