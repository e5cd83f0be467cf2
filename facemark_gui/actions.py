"""The one table of what the user can do. Menus, toolbar, keys and the help all come from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from facemark.geometry.orientation import VIEWS
from facemark.study.mirror import partner
from facemark_gui.commands import measuring, review
from facemark_gui.session import Tab
from facemark_gui.viewer.layers import Show

if TYPE_CHECKING:
    from facemark_gui.window import Window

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

# Names of actions with their labels; no label shows the icon alone.
TOOLBAR = (
    {"open": "Open", "previous_case": "", "next_case": ""},
    {"place": "Auto-place"},
    {"undo": "", "redo": ""},
    {name.lower(): name for name in VIEWS} | {"fit": ""},
    {"export": "Export", "report": "Report"},
    {"shortcuts": ""},
)
MOUSE = (
    ("Drag a point", "Slide it over the surface"),
    ("Click", "Place the selected landmark"),
    ("Shift+click", "Place it, however far away"),
    ("Drag, right-drag", "Turn"),
    ("Shift+drag, middle", "Pan"),
    ("Wheel", "Zoom; in a slice, the next slice"),
)
_SHOW_KEYS = dict(zip(Show, "LOKBDSHT", strict=True))
_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}


def menus(window: "Window") -> dict[str, Menu]:
    return {
        "&File": _file(window),
        "&Case": _within(Tab.WORKBENCH, _case(window)),
        "&Review": _within(Tab.WORKBENCH, _review(window)),
        "&View": [*_within(Tab.WORKBENCH, _view(window)), *_looks(window)],
        "&Measure": _within(Tab.WORKBENCH, _measure(window)),
        "&Trainer": _trainer(window),
        "&Help": _help(window),
    }


def unlisted(window: "Window") -> list[Action]:
    """Keys that need no place in a menu."""
    session, view = window.session, window.viewer.view
    return [
        Action(
            f"nudge {prefix}{key}",
            "Nudge",
            partial(review.nudge, view, *direction, steps),
            prefix + key,
            lambda: session.editable,
            repeats=True,
            tab=Tab.WORKBENCH,
        )
        for key, direction in _ARROWS.items()
        for prefix, steps in (("", 1), ("Shift+", 4))
    ]


def _within(tab: Tab, menu: Menu) -> Menu:
    """So that no key edits a case that cannot be seen."""
    return [replace(each, tab=tab) if isinstance(each, Action) else each for each in menu]


# The tables read best with an action a line.
# fmt: off
def _file(window: "Window") -> Menu:
    session, studies, files, exchange = window.session, window.studies, window.files, window.exchange

    def open_folder() -> None:
        if folder := files.folder("Open a DICOM folder"):
            studies.open_paths([folder])

    def free() -> bool:
        return not exchange.background.busy and not session.dragging

    return [
        Action("open", "&Open scans…", lambda: studies.open_paths(files.scans()), "Ctrl+O", icon="folder-open-outline"),
        Action("open_folder", "Open a &DICOM folder…", open_folder, "Ctrl+D"),
        Action("add_folder", "&Add every scan in a folder…", studies.add_folder),
        RECENT,
        None,
        Action("new_study", "&New study…", studies.new, "Ctrl+N", free),
        Action("open_study", "Open a &study…", studies.choose, "Ctrl+Shift+O", free),
        Action("my_cases", "Open &My cases", studies.open_default, when=free),
        Action("copy_study", "Save a &copy of the study…", studies.save_copy, when=lambda: session.study),
        None,
        Action("import", "&Import landmarks…", exchange.choose_import, "Ctrl+I", lambda: session.editable and not session.blind and free(), tab=Tab.WORKBENCH),
        Action("export", "&Export…", exchange.export, "Ctrl+E", lambda: session.study and session.study.cases and free(), "tray-arrow-down"),
        Action("report", "Case report as &PDF…", exchange.report, "Ctrl+P", lambda: session.viewing and free(), "file-document-outline"),
        None,
        Action("keep_scans", "&Keep opened scans in a cache", window.scans.toggle, checked=lambda: window.scans.keeps),
        Action("empty_cache", "Empty the scan cac&he", window.scans.empty),
        Action("author", "&Your name…", studies.set_author, when=lambda: not session.blind),
        Action("quit", "&Quit", window.close, "Ctrl+Q"),
    ]


def _case(window: "Window") -> Menu:
    session, studies, opening, placing = window.session, window.studies, window.opening, window.placing

    def own() -> object:
        return session.case and session.writable and not session.blind

    def can_place() -> object:
        case = session.case
        return own() and session.viewing and case and case.model and case not in placing.placer.queue

    return [
        Action("place", "&Auto-place", placing.place, "A", can_place, "auto-fix"),
        Action("place_all", "Auto-place a&ll new cases", placing.place_all, "Shift+A", lambda: session.writable and session.study and session.study.cases and not session.blind),
        Action("model", "Choose the &model…", placing.choose_model, when=lambda: own() and not placing.placer.queue),
        None,
        Action("next_case", "&Next case", partial(studies.step, 1), "PgDown", partial(studies.neighbour, 1), "chevron-down"),
        Action("previous_case", "&Previous case", partial(studies.step, -1), "PgUp", partial(studies.neighbour, -1), "chevron-up"),
        None,
        Action("rename", "Change the &ID…", studies.rename, "F2", own),
        Action("name_after_files", "Use &file names as IDs…", studies.name_after_files, when=own),
        Action("series", "Choose a &series…", opening.choose_series, when=lambda: own() and session.case and session.case.facts.series),
        Action("threshold", "Change the &threshold…", opening.change_threshold, when=lambda: own() and session.viewing and session.shown and session.shown.scan.volume),
        Action("reload", "Load the scan a&gain", opening.reload, when=lambda: session.case),
        Action("find_scan", "Fin&d the scan…", opening.find_scan, when=lambda: session.case and not session.shown),
        Action("remove", "&Remove from the study…", studies.remove, when=own),
    ]


def _review(window: "Window") -> Menu:
    session = window.session

    def chosen() -> object:
        return session.editable and session.selected

    def escape() -> None:
        window.opening.cancel() if session.loading else review.escape(session)

    return [
        Action("undo", "&Undo", partial(review.undo, session), "Ctrl+Z", lambda: session.editable and session.sheet.undoable, "undo", repeats=True),
        Action("redo", "&Redo", partial(review.redo, session), "Ctrl+Shift+Z Ctrl+Y", lambda: session.editable and session.sheet.redoable, "redo", repeats=True),
        None,
        Action("next", "&Next landmark", partial(review.step, session, 1), "N", lambda: session.viewing, repeats=True),
        Action("previous", "&Previous landmark", partial(review.step, session, -1), "P", lambda: session.viewing, repeats=True),
        Action("escape", "Cancel or &deselect", escape, "Esc"),
        None,
        Action("confirm", "&Confirm and go on", partial(review.confirm, session), "Space Return Enter", lambda: session.editable, "check"),
        Action("missing", "Mark &missing", partial(review.mark_missing, session), "M Del", chosen, "minus"),
        Action("mirror", "&Estimate from the other side", partial(review.mirror, session), "E", lambda: chosen() and session.position is None and partner(session.selected or ""), "flip-horizontal"),
        Action("confirm_all", "Confirm &all but the doubtful", partial(review.confirm_all, session), "Ctrl+Return", lambda: session.editable and session.sheet.points, "check-all"),
        None,
        Action("blind", "Landmark &blind as second observer…", partial(measuring.toggle_blind, window), when=lambda: session.blind or session.editable, checked=lambda: session.blind),
        Action("compare", "Compare &observers…", partial(measuring.compare_observers, window), when=lambda: session.study and not session.blind),
    ]


def _view(window: "Window") -> Menu:
    session, viewer, view = window.session, window.viewer, window.viewer.view

    def viewing() -> bool:
        return session.viewing

    return [
        *(Action(name.lower(), f"{name} view", partial(view.look_from, name), str(key), viewing) for key, name in enumerate(VIEWS, 1)),
        Action("fit", "&Fit in the view", view.fit, "0", viewing, "fit-to-screen-outline"),
        Action("face", "Face the &landmark", view.face_selected, "F", lambda: viewing() and session.position is not None),
        Action("cut", "&Cut away the near side", viewer.toggle_cut, "C", viewing, checked=lambda: view.cut),
        None,
        *(Action(each.name.lower(), each.value, partial(view.layers.toggle, each), _SHOW_KEYS[each], partial(view.layers.available, each), checked=partial(view.layers.shows, each)) for each in Show),
        None,
        Action("layout", "&Reset the layout", window.reset_layout),
    ]


def _looks(window: "Window") -> Menu:
    return [Action("dark", "&Dark theme", window.toggle_theme, checked=lambda: window.is_dark)]


def _measure(window: "Window") -> Menu:
    session = window.session

    def own_is_selected() -> object:
        own = session.study.measurements if session.study else []
        return session.writable and any(each.code == session.measured for each in own)

    return [
        Action("measurements", "Show the &table", window.show_measurements, "Ctrl+T", lambda: session.case),
        Action("add_measurement", "&Add a distance or angle…", partial(measuring.add_measurement, window), when=lambda: session.case and session.writable),
        Action("remove_measurement", "&Remove the selected one", partial(measuring.remove_measurement, window), when=own_is_selected),
        Action("scale", "Set the &scale…", partial(measuring.set_scale, window), when=lambda: session.editable and not session.blind and session.shown and not session.shown.scan.volume),
    ]


def _trainer(window: "Window") -> Menu:
    session, protocols, data, training, models = window.session, window.protocols, window.data, window.training, window.models

    def can_choose() -> bool:
        return session.study is None or session.writable

    return [
        Action("trainer", "Show the &trainer", window.toggle_trainer, "F6", lambda: not session.blind and not session.dragging, checked=lambda: session.tab is Tab.TRAINER),
        *_within(Tab.TRAINER, [
            None,
            Action("new_protocol", "&New protocol…", protocols.new),
            Action("copy_protocol", "&Copy the protocol…", protocols.copy),
            Action("edit_protocol", "&Edit the protocol…", protocols.edit, when=lambda: not protocols.is_shipped),
            Action("import_protocol", "&Import a protocol…", protocols.choose_import),
            Action("export_protocol", "E&xport the protocol…", protocols.export),
            Action("remove_protocol", "Remove the protocol…", protocols.remove, when=lambda: protocols.is_own),
            Action("use_protocol", "&Use the protocol in this study", protocols.use, when=can_choose),
            None,
            Action("check_data", "Chec&k the data", data.check, when=lambda: not data.child.busy),
            Action("train", "&Start training", training.start, when=lambda: not training.plan and not data.child.busy),
            Action("pause", "&Pause", training.pause, when=lambda: training.child.busy),
            Action("resume", "&Resume", training.resume, when=lambda: training.is_paused),
            Action("stop_training", "St&op and judge", training.stop, when=lambda: training.can_stop),
            Action("adopt", "&Adopt the new model", training.adopt, when=lambda: training.verdict),
            Action("discard", "&Discard the training…", training.discard, when=training.run.exists),
            None,
            Action("import_model", "Import a &model…", models.choose_import, when=lambda: not models.child.busy),
            Action("export_model", "Export the mode&l…", models.export, when=lambda: models.selected),
            Action("remove_model", "Remo&ve the model…", models.remove, when=lambda: models.selected and models.selected.is_own),
            Action("use_model", "Use the model in this stud&y", models.use, when=lambda: models.selected and can_choose()),
        ]),
    ]


def _help(window: "Window") -> Menu:
    return [
        Action("shortcuts", "&Keys and mouse", window.show_shortcuts, "F1", icon="keyboard-outline"),
        Action("card", "&Model card", window.placing.show_card),
        Action("example", "Open the &example skull", window.placing.open_example),
        Action("fault_log", "Fault &log", window.show_fault_log),
        Action("about", "&About Facemark", window.show_about),
    ]
# fmt: on
