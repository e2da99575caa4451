"""Every action, declared once for the menus, the keys and the toolbar."""

from __future__ import annotations

from pathlib import Path

from ...export.formats import FORMATS
from ..panels.toolbar import DEVICES, speed_command, step_learning_rate
from ..state import block_edits, resuming
from ..state.document import Document
from ..state.labelling.labels import image_source
from ..state.run_options import SPEEDS
from ..widgets.text import folder_text, menu_text
from . import canvas_actions, endless_training, load_weights, parameter_matching, studies, window_actions
from .action import Action, Entries, Submenu, needing_canvas, on_document
from .context import ActionContext
from .export import Exporter
from .help import show_about, show_gestures


def _choose_checkpoint(context: ActionContext) -> None:
    context.navigator.show_view("Curves")
    context.navigator.views.curves.rewind.setChecked(True)


def _recent(path: Path) -> Action:
    text = menu_text(f"{path.name} in {folder_text(path.parent)}")
    return Action("", text, lambda context: context.files.open_recent(path), on_welcome_page=True)


def _export(to: str) -> Action:
    def run(context: ActionContext) -> None:
        Exporter(context.parent, context.document, context.session, context.files.opened_model).export(to)

    return Action(f"export_{to}", f"{FORMATS[to].title}…", run)


def _device(name: str) -> Action:
    return Action(
        f"device_{name}",
        DEVICES[name][1],
        lambda context: context.session.options.set_device(name),
        is_checked=lambda context: context.session.options.device == name and not context.session.options.scheduler,
    )


_CLUSTER = Action(
    "device_cluster",
    "Cluster: on a Dask worker…",
    studies.choose_cluster,
    is_checked=lambda context: bool(context.session.options.scheduler),
)


def _speed(name: str) -> Action:
    return Action(
        speed_command(name),
        name,
        lambda context: context.session.options.set_speed(name),
        is_checked=lambda context: context.session.options.speed == name,
    )


_MENUS: dict[str, Entries] = {
    "&File": (
        Action("new", "&New", lambda context: context.files.new(), ("Ctrl+N",), on_welcome_page=True),
        Action(
            "templates",
            "New from &template…",
            lambda context: context.shell.show_templates(),
            ("Ctrl+Shift+N",),
            on_welcome_page=True,
        ),
        Action(
            "from_data",
            "New from &data…",
            lambda context: context.files.new_from_data(),
            ("Ctrl+D",),
            on_welcome_page=True,
        ),
        Action(
            "from_folder",
            "New from a &folder…",
            lambda context: context.files.new_from_data(folder=True),
            ("Ctrl+Shift+D",),
            on_welcome_page=True,
        ),
        Action("download", "Down&load data…", lambda context: context.files.download(), on_welcome_page=True),
        Action(
            "new_window", "New w&indow", lambda context: context.shell.open_another(), ("Ctrl+T",), on_welcome_page=True
        ),
        None,
        Action("open", "&Open…", lambda context: context.files.open(), ("Ctrl+O",), on_welcome_page=True),
        Submenu(
            "Open &recent",
            (
                None,
                Action(
                    "clear_recent",
                    "&Clear the list",
                    lambda context: context.preferences.choose("recent", []),
                    is_enabled=lambda context: bool(context.preferences.get("recent", [])),
                    on_welcome_page=True,
                ),
            ),
            dynamic=lambda context: list(map(_recent, context.preferences.recent)),
        ),
        Action(
            "recover", "Reco&ver unsaved work", lambda context: context.shell.offer_recovery(), on_welcome_page=True
        ),
        None,
        Action("save", "&Save", lambda context: context.files.save(), ("Ctrl+S",), in_gallery=True),
        Action("save_as", "Save &as…", lambda context: context.files.save_as(), ("Ctrl+Shift+S",), in_gallery=True),
        None,
        Action(
            "save_best",
            "Save best &model…",
            lambda context: context.files.model.save(best=True),
            ("Ctrl+E",),
        ),
        Action(
            "save_present",
            "Save model with current &weights…",
            lambda context: context.files.model.save(best=False),
            ("Ctrl+Shift+E",),
        ),
        Submenu("E&xport", tuple(map(_export, FORMATS))),
        Action("predict", "&Predict on a file…", lambda context: context.files.model.predict(), ("Ctrl+P",)),
        Action(
            "predict_folder",
            "Predict on a fold&er…",
            lambda context: context.files.model.predict(folder=True),
            ("Ctrl+Shift+P",),
        ),
        Action(
            "forecast",
            "&Forecast past the last row…",
            lambda context: context.files.model.forecast(),
            is_enabled=lambda context: context.files.model.series is not None,
        ),
        None,
        Action("close", "&Close the window", lambda context: context.parent.close(), ("Ctrl+W",), on_welcome_page=True),
        Action("quit", "&Quit", lambda context: context.window_list.quit(), ("Ctrl+Q",), on_welcome_page=True),
    ),
    "&Edit": (
        Action(
            "undo",
            "&Undo",
            lambda context: context.document.history.undo(),
            ("Ctrl+Z",),
            is_enabled=lambda context: context.document.history.canUndo(),
        ),
        Action(
            "redo",
            "&Redo",
            lambda context: context.document.history.redo(),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            is_enabled=lambda context: context.document.history.canRedo(),
        ),
        None,
        *canvas_actions.EDIT,
        None,
        Action(
            "keys",
            "&Keyboard shortcuts…",
            lambda context: context.shell.change_keys(),
            ("Ctrl+,",),
            on_welcome_page=True,
        ),
    ),
    "&Graph": (
        *canvas_actions.GRAPH,
        Action(
            "table",
            "O&pen the table…",
            lambda context: context.files.table_setup.reopen(),
            ("Ctrl+Shift+T",),
            is_enabled=lambda context: context.files.table_setup.graph_has_table,
        ),
        Action(
            "label",
            "Label t&he images",
            lambda context: context.document.labels_wanted.emit(None),
            ("Ctrl+Shift+L",),
            is_enabled=lambda context: image_source(context.document) is not None,
        ),
        Action("starter", "Make a &starter network for the data", lambda context: context.files.starters.rebuild()),
        Action("pretrained", "Use a pre&trained network", lambda context: context.files.starters.use_pretrained()),
        Action("load_weights", "&Load weights from a model…", load_weights.choose_model),
        Action("match_parameters", "&Match a parameter count…", parameter_matching.match_parameters),
        Action("reread", "&Read the data again", on_document(Document.read_again), ("Ctrl+Shift+R",)),
        None,
        *needing_canvas(
            Action("group", "&Group into a block", on_document(block_edits.group), ("Ctrl+G",)),
            Action("ungroup", "&Ungroup", on_document(block_edits.ungroup), ("Ctrl+Shift+G",)),
            Action("enter", "Go &inside the block", on_document(block_edits.enter), ("Alt+Down",)),
            Action("leave", "Go back &out", on_document(block_edits.leave), ("Alt+Up",)),
            Action("copy_block", "Make an &editable copy", on_document(block_edits.take_copy)),
        ),
        Action("keep_block", "Save the bloc&k to my library", on_document(block_edits.keep_in_library)),
        Action("prune_blocks", "Remove unused &blocks", on_document(block_edits.remove_unused)),
    ),
    "&Arrange": canvas_actions.ARRANGE,
    "&Train": (
        Action(
            "train",
            "&Train, pause or resume",
            lambda context: resuming.press_main_button(context.document, context.session),
            ("F5", "Ctrl+Return"),
        ),
        Action("step", "St&ep", lambda context: resuming.step(context.document, context.session), ("F6",)),
        Action(
            "stop",
            "&Stop",
            lambda context: context.session.controller.stop(),
            ("Shift+F5",),
            is_enabled=lambda context: context.session.state.active,
        ),
        Action(
            "restart", "&Restart with new weights", lambda context: context.session.controller.restart(), ("Ctrl+R",)
        ),
        Action(
            "go_on",  # Preferences keep a changed key under this name.
            "Resu&me with the same weights",
            lambda context: resuming.resume(context.document, context.session),
            ("Ctrl+F5",),
        ),
        Action(
            "rewind",
            "Rewi&nd to an earlier step…",
            _choose_checkpoint,
            is_enabled=lambda context: bool(context.session.state.run and context.session.state.run.folder),
        ),
        Action("keep_training", "Train &until I stop it", endless_training.keep_training, ("Ctrl+Shift+F5",)),
        None,
        Submenu("S&peed", tuple(map(_speed, SPEEDS)), exclusive=True),
        Submenu("&Device", (*map(_device, DEVICES), _CLUSTER), exclusive=True),
        Action("rate_up", "R&aise the learning rate", on_document(step_learning_rate, 1), ("Ctrl+]",)),
        Action("rate_down", "Lo&wer the learning rate", on_document(step_learning_rate, -1), ("Ctrl+[",)),
        None,
        Action("find_rate", "&Learning-rate finder", lambda context: context.navigator.views.experiment.start("rate")),
        Action("overfit", "&Overfit one batch", lambda context: context.navigator.views.experiment.start("batch")),
        Action("cross_validate", "&Cross-validate…", studies.cross_validate),
        Action("sweep", "H&yperparameter sweep…", studies.sweep, ("Ctrl+Shift+W",)),
        Action("ablate", "A&blation study…", studies.ablate, ("Ctrl+Shift+H",)),
        None,
        Action(
            "live",
            "L&ive editing",
            lambda context: context.session.live_edits.set_enabled(context.commands["live"].isChecked()),
            checked=True,
        ),
    ),
    "&View": (*canvas_actions.VIEW, None, *window_actions.VIEW),
    "&Window": window_actions.WINDOW,
    "&Help": (
        Action("manual", "Ma&nual", lambda context: context.shell.show_manual(), ("Shift+F1",), on_welcome_page=True),
        Action(
            "help",
            "&Help for this node or view",
            lambda context: context.shell.show_help(),
            ("F1",),
            on_welcome_page=True,
        ),
        None,
        Action(
            "commands",
            "Find a &command…",
            lambda context: context.shell.open_command_palette(),
            ("F3", "Ctrl+Shift+K"),
            on_welcome_page=True,
        ),
        Action("gestures", "&Mouse and keys", lambda context: show_gestures(context.parent), on_welcome_page=True),
        Action("about", "&About Gradwire", lambda context: show_about(context.parent), on_welcome_page=True),
    ),
}
MENUS: Entries = tuple(Submenu(*menu) for menu in _MENUS.items())
