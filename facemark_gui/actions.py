"""The tables of what the user can do in the workbench."""

from collections.abc import Callable
from functools import partial

from facemark.anatomy.names import partner
from facemark.app.additions import can_extend
from facemark.app.review import Route
from facemark.geometry.orientation import VIEWS
from facemark.study.annotations import MarkKind
from facemark_gui.action import RECENT, Action, Menu, within
from facemark_gui.commands import review
from facemark_gui.commands.carrying import Carrying
from facemark_gui.commands.cases import Cases
from facemark_gui.commands.curves import Curves
from facemark_gui.commands.exchange import Exchange
from facemark_gui.commands.help import Help
from facemark_gui.commands.marks import Marks
from facemark_gui.commands.measuring import Measuring
from facemark_gui.commands.observers import Observers
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.scans import Scans
from facemark_gui.session import Session, Tab
from facemark_gui.viewer.gestures import nudge
from facemark_gui.viewer.pictures import Pictures
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.surface_edits import SurfaceEdits
from facemark_gui.viewer.viewer import Viewer

TOOLBAR = (
    {"open": "Open", "previous_case": "", "next_case": ""},
    {"place": "Auto-place"},
    {"undo": "", "redo": ""},
    {name.lower(): name for name in VIEWS} | {"fit": ""},
)
LAST_TOOLBAR = ({"export": "Export", "report": "Report"}, {"shortcuts": ""})
MOUSE = (
    ("Drag a point", "Slide it over the surface"),
    ("Click", "Place the selected landmark"),
    ("Shift+click", "Place it, however far away"),
    ("Drag, right-drag", "Turn"),
    ("Shift+drag, middle", "Pan"),
    ("Wheel", "Zoom; in a slice, the next slice"),
    ("Right-drag in a slice", "Window and level"),
    ("Double-click a slice", "Enlarge it, and back"),
)
ARROWS = (("Arrows", "Nudge"), ("Shift+arrows", "Nudge four times as far"))
_MARKS = (
    (MarkKind.RULER, "R&uler", "Ctrl+1"),
    (MarkKind.ANGLE, "An&gle", "Ctrl+2"),
    (MarkKind.OUTLINE, "&Outline, with its area", "Ctrl+3"),
    (MarkKind.NOTE, "&Note on the bone", "Ctrl+4"),
)
_SHOW_KEYS = {
    Show.LABELS: "L",
    Show.FAR: "J",
    Show.RELIEF: "G",
    Show.RAKING: "I",
    Show.COLOURS: "O",
    Show.SKIN: "K",
    Show.DEBRIS: "B",
    Show.DENSITY: "D",
    Show.SLICES: "S",
    Show.HEAT: "H",
    Show.PEGS: "T",
}
_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}


def nudge_keys(session: Session, viewer: Viewer) -> list[Action]:
    """They need no place in a menu."""
    return [
        Action(
            f"nudge {prefix}{key}",
            "Nudge",
            partial(nudge, viewer.view, *direction, steps),
            prefix + key,
            lambda: session.editable,
            repeats=True,
            tab=Tab.WORKBENCH,
        )
        for key, direction in _DIRECTIONS.items()
        for prefix, steps in (("", 1), ("Shift+", 4))
    ]


# The tables read best with an action a line.
# fmt: off
def file_menu(session: Session, studies: Studies, cases: Cases, exchange: Exchange, scans: Scans, leave: Callable[[], object]) -> Menu:
    def free() -> bool:
        return not exchange.background.busy and not session.dragging

    return [
        Action("open", "&Open scans…", cases.choose_scans, "Ctrl+O", icon="folder-open-outline"),
        Action("open_folder", "Open a &DICOM folder…", cases.choose_folder, "Ctrl+D"),
        Action("add_folder", "&Add every scan in a folder…", cases.add_folder),
        RECENT,
        None,
        Action("new_study", "&New study…", studies.new, "Ctrl+N", free),
        Action("open_study", "Open a &study…", studies.choose, "Ctrl+Shift+O", free),
        Action("my_cases", "Open &My cases", studies.open_default, when=free),
        Action("copy_study", "Save a &copy of the study…", studies.save_copy, when=lambda: session.study),
        None,
        Action("import", "&Import landmarks…", exchange.choose_import, "Ctrl+I", lambda: session.fully_editable and free(), tab=Tab.WORKBENCH),
        Action("export", "&Export…", exchange.export, "Ctrl+E", lambda: session.study and session.study.cases and free(), "tray-arrow-down"),
        Action("export_surface", "Export the s&urface…", exchange.export_surface, when=lambda: session.viewing and free(), tab=Tab.WORKBENCH),
        Action("report", "Case report as &PDF…", exchange.report, "Ctrl+P", lambda: session.viewing and free(), "file-document-outline"),
        None,
        Action("keep_scans", "&Keep opened scans in a cache", scans.toggle, checked=lambda: scans.keeps),
        Action("empty_cache", "Empty the scan cac&he", scans.empty),
        Action("author", "&Your name…", studies.set_author, when=lambda: not session.blind),
        Action("quit", "&Quit", leave, "Ctrl+Q"),
    ]


def case_menu(session: Session, cases: Cases, opening: Opening, placing: Placing, edits: SurfaceEdits) -> Menu:
    def own() -> object:
        return session.case and session.writable and not session.blind

    def whole() -> object:
        return own() and session.viewing and session.case and not session.case.parts[1:]

    def can_place() -> object:
        case = session.case
        return own() and session.viewing and case and case.model and case not in session.being_placed

    return within(Tab.WORKBENCH, [
        Action("place", "&Auto-place", placing.place, "A", can_place, "auto-fix"),
        Action("place_all", "Auto-place a&ll waiting cases", placing.place_all, "Shift+A", lambda: session.writable and session.study and session.study.cases and not session.blind),
        Action("model", "Choose the &model…", cases.choose_model, when=lambda: own() and not session.being_placed),
        None,
        Action("next_case", "&Next case", partial(cases.step, 1), "PgDown", partial(cases.neighbour, 1), "chevron-down"),
        Action("previous_case", "&Previous case", partial(cases.step, -1), "PgUp", partial(cases.neighbour, -1), "chevron-up"),
        None,
        Action("rename", "Change the &ID…", cases.rename, "F2", own),
        Action("details", "D&etails…", cases.edit_fields, "F4", own),
        Action("name_after_files", "Use &file names as IDs…", cases.name_after_files, when=own),
        None,
        Action("series", "Choose a &series…", opening.choose_series, when=lambda: own() and session.case and session.case.first_part.facts.series),
        Action("threshold", "Change the &threshold…", edits.change_threshold, when=lambda: whole() and session.shown and session.shown.scan.volume),
        Action("voxel_size", "Change the &voxel size…", cases.change_voxel_size, when=lambda: whole() and session.shown and session.shown.source.voxel_size),
        Action("mirror_scan", "Mirr&or the scan", cases.mirror, when=whole, checked=lambda: session.case and session.case.first_part.state.mirrored),
        Action("reload", "Load the scan a&gain", opening.reload, when=lambda: session.case),
        Action("find_scan", "Fin&d the scan…", opening.find_scan, when=lambda: session.case and not session.shown),
        Action("remove", "&Remove from the study…", cases.remove, when=own),
    ])


def review_menu(session: Session, opening: Opening, observers: Observers) -> Menu:
    def chosen() -> object:
        return session.editable and session.selected

    def is_taken(route: Route) -> bool:
        return session.route is route

    def escape() -> None:
        opening.cancel() if session.loading else review.escape(session)

    return within(Tab.WORKBENCH, [
        Action("undo", "&Undo", partial(review.retrace, session, undo=True), "Ctrl+Z", lambda: session.sketch.clicks if session.sketch.takes_clicks else review.log_to(session, undo=True), "undo", repeats=True),
        Action("redo", "&Redo", partial(review.retrace, session, undo=False), "Ctrl+Shift+Z Ctrl+Y", lambda: not session.sketch.takes_clicks and review.log_to(session, undo=False), "redo", repeats=True),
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
        *(Action(f"route_{route.name.lower()}", route.value, partial(review.take_route, session, route), when=lambda: session.fully_editable, checked=partial(is_taken, route)) for route in Route),
        None,
        Action("blind", "Landmark &blind as second observer…", observers.toggle_blind, when=lambda: session.blind or session.editable, checked=lambda: session.blind),
        Action("beside", "Show the &second observers' points", observers.toggle_beside, when=lambda: session.case and session.case.blind_observers and not session.blind, checked=lambda: observers.beside),
        Action("compare", "Compare &observers…", observers.compare, when=lambda: session.study and not session.blind),
    ])


def view_menu(session: Session, viewer: Viewer, edits: SurfaceEdits, pictures: Pictures, reset_layout: Callable[[], object]) -> Menu:
    view = viewer.view

    def viewing() -> bool:
        return session.viewing

    def own() -> bool:
        return session.fully_editable

    return within(Tab.WORKBENCH, [
        *(Action(name.lower(), f"{name} view", partial(view.look_from, name), str(key), viewing) for key, name in enumerate(VIEWS, 1)),
        Action("fit", "&Fit in the view", view.fit, "0", viewing, "fit-to-screen-outline"),
        Action("face", "Face the &landmark", view.face_selected, "F", lambda: viewing() and session.position is not None),
        Action("cut", "&Cut away the near side", viewer.toggle_cut, "C", viewing, checked=lambda: view.cut),
        Action("hide", "&Hide a region", edits.hide_region, "X", own),
        Action("hide_cut", "Hide &all that is cut away", edits.hide_cut, "Shift+X", lambda: own() and view.cut),
        Action("unhide", "Show the whole scan a&gain", edits.unhide, when=lambda: own() and session.case and any(part.state.crops for part in session.case.parts)),
        None,
        *(Action(each.name.lower(), each.value, partial(view.layers.toggle, each), _SHOW_KEYS.get(each, ""), partial(view.layers.available, each), checked=partial(view.layers.shows, each)) for each in Show),
        Action("turn_light", "T&urn the raking light", lambda: viewer.turn_light(view.bearing + 45), "Shift+I", partial(view.layers.available, Show.RAKING)),
        Action("grey_window", "Next CT &window", viewer.slices.next_preset, "W", partial(view.layers.shows, Show.SLICES)),
        None,
        Action("save_picture", "&Save a picture…", pictures.save, "Ctrl+Shift+S", lambda: pictures.can_take),
        Action("keep_picture", "&Keep a picture for the report…", pictures.keep, "Ctrl+K", lambda: pictures.can_take and own()),
        Action("drop_picture", "Dro&p a kept picture…", pictures.drop, when=lambda: own() and session.case and session.case.captions),
        None,
        Action("layout", "&Reset the layout", reset_layout),
    ])


def measure_menu(session: Session, measuring: Measuring, marks: Marks) -> Menu:
    return within(Tab.WORKBENCH, [
        Action("measurements", "Show the &table", measuring.table_wanted.emit, "Ctrl+T", lambda: session.case),
        Action("add_measurement", "&Add a distance or angle…", measuring.add, when=lambda: session.case and session.writable),
        Action("remove_measurement", "&Remove the selected one", measuring.remove, when=lambda: session.writable and measuring.own_is_selected),
        Action("scale", "Set the &scale…", measuring.set_scale, when=lambda: session.fully_editable and session.shown and not session.shown.parts[0].scan.volume),
        None,
        *(Action(str(kind), text, partial(marks.draw, kind), key, lambda: session.editable) for kind, text, key in _MARKS),
        Action("describe_mark", "&Describe the chosen mark…", marks.describe, when=lambda: session.writable and marks.is_chosen),
        Action("erase_mark", "&Erase the chosen mark", marks.erase, when=lambda: session.writable and marks.is_chosen),
    ])


def carry_menu(session: Session, carrying: Carrying, curves: Curves) -> Menu:
    def free() -> bool:
        return session.fully_editable and not carrying.busy

    return within(Tab.WORKBENCH, [
        Action("add_landmark", "New &landmark…", carrying.add_landmark, when=free),
        Action("add_curve", "New &curve or patch…", curves.add, when=free),
        Action("extend_skull", "Add the e&xtended skull protocol", carrying.extend_skull, when=lambda: free() and session.case and can_extend(session.case.protocol)),
        None,
        Action("carry", "Carry to &every case", carrying.carry, when=free),
        None,
        Action("draw_curve", "&Draw the chosen curve", curves.draw, when=lambda: session.editable and curves.chosen),
        Action("confirm_curve", "Con&firm it", curves.confirm, when=lambda: session.editable and curves.is_placed),
        Action("erase_curve", "E&rase it from this case", curves.erase, when=lambda: session.editable and curves.is_placed),
        Action("resample_curve", "Re&sample it…", curves.resample, when=lambda: free() and curves.chosen),
        Action("remove_curve", "Re&move it from the protocol…", curves.remove, when=lambda: free() and curves.chosen),
    ])


def help_menu(helping: Help, cases: Cases, placing: Placing, show_shortcuts: Callable[[], object]) -> Menu:
    return [
        Action("shortcuts", "&Keys and mouse", show_shortcuts, "F1", icon="keyboard-outline"),
        Action("card", "&Model card", placing.show_card),
        Action("example", "Open the &example skull", cases.open_example),
        Action("fault_log", "Fault &log", helping.show_fault_log),
        Action("about", "&About Facemark", helping.show_about),
    ]
# fmt: on
