"""The collection's menu."""

from functools import partial

from facemark_gui.action import Action, Menu, within
from facemark_gui.collection.fields import import_fields, paste_fields
from facemark_gui.collection.references import ReferenceChoice
from facemark_gui.collection.shapes import Shapes
from facemark_gui.dialogs.files import Files
from facemark_gui.session import Session, Tab


# fmt: off
def collection_menu(session: Session, files: Files, shapes: Shapes, reference: ReferenceChoice) -> Menu:
    def can_fill() -> object:
        return session.writable and session.study and session.study.cases

    return [
        Action("collection", "Show the &collection", partial(session.toggle_tab, Tab.COLLECTION), "F7", lambda: not session.blind and not session.dragging, checked=lambda: session.tab is Tab.COLLECTION),
        *within(Tab.COLLECTION, [
            None,
            Action("paste_fields", "&Paste details from a spreadsheet", partial(paste_fields, session, files), "Ctrl+V", can_fill),
            Action("import_fields", "&Import details…", partial(import_fields, session, files), when=can_fill),
            Action("save_shapes", "&Save the shape analysis…", shapes.save, when=lambda: shapes.is_current),
        ]),
        None,
        Action("own_reference", "Use your own &reference…", reference.choose),
        Action("howells", "Use &Howells' crania", partial(reference.use, None), when=lambda: reference.table),
    ]
# fmt: on
