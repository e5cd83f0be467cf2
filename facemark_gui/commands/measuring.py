"""The user's own measurements, the scale of a scan, and blind second observers."""

from typing import TYPE_CHECKING

from facemark.errors import FacemarkError
from facemark.study.edits import Setting
from facemark.study.observers import compare, write_comparison
from facemark.study.sheet import MAIN
from facemark_gui.dialogs import ask, measures, sheets
from facemark_gui.session import Message, Tone

if TYPE_CHECKING:
    from facemark_gui.window import Window


def add_measurement(window: "Window") -> None:
    session = window.session
    assert session.study and session.case
    if measurement := measures.ask_measurement(window, session.case.protocol, session.selected):
        session.study.add_measurement(measurement)
        window.show_measurements()
        session.select_measurement(measurement.code)


def remove_measurement(window: "Window") -> None:
    session = window.session
    assert session.study
    for each in [each for each in session.study.measurements if each.code == session.measured]:
        session.study.remove_measurement(each)
    session.select_measurement(None)


def set_scale(window: "Window") -> None:
    session = window.session
    assert session.case
    if answer := measures.ask_scale(window, session.case):
        session.edit(lambda sheet: sheet.adjust(Setting.SCALE, *answer))


def toggle_blind(window: "Window") -> None:
    session = window.session
    if session.blind:
        session.observe_as(MAIN)
        session.tell("", topic="blind")
        return
    question = (
        "The second observer places every landmark by hand, and sees neither the model's\n"
        "points nor anyone else's. Giving the same name again resumes their work.\n\n"
        "Second observer's name:"
    )
    if name := ask.text(window, "Second observer", question, ""):
        name = next((n for n in _observers(window) if n.casefold() == name.casefold()), name)
        window.clear_messages(keep=("study",))
        session.observe_as(name)
        if session.viewing:  # the camera and the cut would give the last point away
            window.viewer.reset()
        text = f"{name} is landmarking blind. All other points are hidden."
        buttons = {"Finish": lambda: toggle_blind(window)}
        session.told.emit(Message(text, Tone.WARNING, "blind", buttons, closable=False))


def compare_observers(window: "Window") -> None:
    study, names = window.session.study, _observers(window)
    assert study
    if not names:
        raise FacemarkError("No case has a second observer's landmarks yet.")
    chosen = ask.choice(window, "Compare", "With which observer?", names) if len(names) > 1 else 0
    if chosen is None:
        return
    if not (rows := compare(study, names[chosen])):
        raise FacemarkError(f"No reviewed landmark has been placed by {names[chosen]} as well.")
    case = window.session.case
    wanted = sheets.show_comparison(window, rows, names[chosen], case.name if case else "")
    if wanted and (path := window.files.target("Export the comparison", "observers", ".csv")):
        write_comparison(rows, path)
        window.session.tell(f"Wrote {path.name}.")


def _observers(window: "Window") -> list[str]:
    cases = window.session.study.cases if window.session.study else []
    return sorted({name for case in cases for name in case.blind_observers})
