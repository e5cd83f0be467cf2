"""The trainer's menu."""

from facemark_gui.action import Action, Menu, within
from facemark_gui.session import Session, Tab
from facemark_gui.trainer.trainer import Trainer


# fmt: off
def trainer_menu(session: Session, trainer: Trainer) -> Menu:
    protocols, data, training, models = trainer.protocols, trainer.data, trainer.training, trainer.models

    def can_choose() -> bool:
        return session.study is None or session.writable

    return [
        Action("trainer", "Show the &trainer", session.toggle_tab, "F6", lambda: not session.blind and not session.dragging, checked=lambda: session.tab is Tab.TRAINER),
        *within(Tab.TRAINER, [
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
            Action("train", "&Start training", trainer.start, when=lambda: not training.plan and not data.child.busy),
            Action("pause", "&Pause", training.pause, when=lambda: training.child.busy),
            Action("resume", "&Resume", training.resume, when=lambda: training.is_paused),
            Action("stop_training", "Finish n&ow", training.stop, when=lambda: training.can_stop),
            Action("adopt", "&Adopt the new model", trainer.adopt, when=lambda: training.comparison),
            Action("discard", "&Discard the training…", training.discard, when=training.run.exists),
            None,
            Action("import_model", "Import a &model…", models.choose_import, when=lambda: not models.child.busy),
            Action("export_model", "Export the mode&l…", models.export, when=lambda: models.selected),
            Action("remove_model", "Remo&ve the model…", models.remove, when=lambda: models.selected and models.selected.is_own),
            Action("use_model", "Use the model in this stud&y", models.use, when=lambda: models.selected and can_choose()),
        ]),
    ]
# fmt: on
