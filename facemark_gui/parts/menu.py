"""What the user can do with the parts of a case."""

from facemark_gui.action import Action, Menu, within
from facemark_gui.parts.commands import Parts
from facemark_gui.parts.handle import PartTools
from facemark_gui.session import Session, Tab


# fmt: off
def parts_menu(session: Session, parts: Parts, tools: PartTools) -> Menu:
    def own() -> bool:
        return session.fully_editable and session.case not in session.being_placed

    def several() -> bool:
        return own() and parts.are_several

    return [
        Action("open_parts", "&Open scans as one case…", parts.open_as_one, when=lambda: not session.blind),
        *within(Tab.WORKBENCH, [
            Action("add_part", "A&dd scans to this case…", parts.add, when=own),
            Action("split_loose", "Split into &loose pieces", parts.split, when=own),
            Action("split_line", "&Split along a line", tools.split_along_a_line, when=own),
            None,
            Action("assemble", "&Assemble", parts.assemble, "Ctrl+J", lambda: several() and session.case and session.case.model),
            Action("move_part", "&Move the chosen part", tools.move, when=lambda: several() and parts.chosen.number),
            Action("match_part", "Seat it by &three points", parts.match, when=several),
            Action("seat_part", "It is in &place", parts.seat, when=lambda: several() and parts.is_unsure),
            None,
            Action("part_alone", "Show it alo&ne, or all again", parts.show_alone, when=lambda: session.viewing and parts.are_several),
            Action("remove_part", "&Remove it from the case…", parts.remove, when=lambda: several() and parts.chosen.number),
        ]),
    ]
# fmt: on
