"""Every action, declared once for the menus, the keys and the toolbar."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...export.formats import FORMATS
from ..panels.toolbar import DEVICES, speed_command
from ..shell.keys_dialog import KeysDialog
from ..state import block_edits, run_operations
from ..state.run_controller import SPEEDS
from ..widgets.text import folder_text, menu_text
from . import canvas_actions, lesson, load_weights, parameter_matching, studies, window_actions
from .action import Action, Entries, Submenu, needing_canvas
from .export import Exporter
from .help import show_about, show_gestures

if TYPE_CHECKING:
    from ..shell.window import Window


def _choose_checkpoint(window: Window) -> None:
    window.show_view("Curves")
    window.views.curves.rewind.setChecked(True)


def _recent(path: Path) -> Action:
    text = menu_text(f"{path.name} in {folder_text(path.parent)}")
    return Action("", text, lambda window: window.files.open_recent(path), anywhere=True)


def _export(to: str) -> Action:
    return Action(f"export_{to}", f"{FORMATS[to].title}…", lambda window: Exporter(window).export(to))


def _device(name: str) -> Action:
    return Action(
        f"device_{name}",
        DEVICES[name][1],
        lambda window: window.controller.set_device(name),
        ticked=lambda window: window.controller.device == name and not window.controller.scheduler,
    )


_CLUSTER = Action(
    "device_cluster",
    "Cluster: on a Dask worker…",
    studies.choose_cluster,
    ticked=lambda window: bool(window.controller.scheduler),
)


def _speed(name: str) -> Action:
    return Action(
        speed_command(name),
        name,
        lambda window: window.controller.set_speed(name),
        ticked=lambda window: window.controller.speed == name,
    )


def _rebind(window: Window) -> None:
    dialog = KeysDialog(window, window.window_manager.keymap, window.window_manager.keys_changed)
    dialog.exec()
    dialog.deleteLater()


_MENUS: dict[str, Entries] = {
    "&File": (
        Action("new", "&New", lambda window: window.files.new(), ("Ctrl+N",), anywhere=True),
        Action(
            "templates", "New from &template…", lambda window: window.show_templates(), ("Ctrl+Shift+N",), anywhere=True
        ),
        Action("from_data", "New from &data…", lambda window: window.files.new_from_data(), ("Ctrl+D",), anywhere=True),
        Action(
            "from_folder",
            "New from a &folder…",
            lambda window: window.files.new_from_data(folder=True),
            ("Ctrl+Shift+D",),
            anywhere=True,
        ),
        Action("download", "Down&load data…", lambda window: window.files.download(), anywhere=True),
        Action("new_window", "New w&indow", lambda window: window.open_another(), ("Ctrl+T",), anywhere=True),
        None,
        Action("open", "&Open…", lambda window: window.files.open(), ("Ctrl+O",), anywhere=True),
        Submenu(
            "Open &recent",
            (
                None,
                Action(
                    "clear_recent",
                    "&Clear the list",
                    lambda window: window.window_manager.clear_recent(),
                    possible=lambda window: bool(window.window_manager.preferences.get("recent", [])),
                    anywhere=True,
                ),
            ),
            listed=lambda window: list(map(_recent, window.window_manager.recent)),
        ),
        Action(
            "recover", "Reco&ver unsaved work", lambda window: window.recovery_offer.offer(asked=True), anywhere=True
        ),
        None,
        Action("save", "&Save", lambda window: window.files.save(), ("Ctrl+S",)),
        Action("save_as", "Save &as…", lambda window: window.files.save_as(), ("Ctrl+Shift+S",)),
        None,
        Action(
            "save_best",
            "Save &model, best on validation…",
            lambda window: window.files.save_model(best=True),
            ("Ctrl+E",),
        ),
        Action(
            "save_present",
            "Save model as it is no&w…",
            lambda window: window.files.save_model(best=False),
            ("Ctrl+Shift+E",),
        ),
        Submenu("E&xport", tuple(map(_export, FORMATS))),
        Action("predict", "&Predict a file…", lambda window: window.files.predict(), ("Ctrl+P",)),
        Action(
            "predict_folder", "Predict a fold&er…", lambda window: window.files.predict(folder=True), ("Ctrl+Shift+P",)
        ),
        Action(
            "forecast",
            "&Forecast past the last row…",
            lambda window: window.files.forecast(),
            possible=lambda window: window.files.series is not None,
        ),
        None,
        Action("close", "&Close the window", lambda window: window.close(), ("Ctrl+W",), anywhere=True),
        Action("quit", "&Quit", lambda window: window.window_manager.quit(), ("Ctrl+Q",), anywhere=True),
    ),
    "&Edit": (
        Action(
            "undo",
            "&Undo",
            lambda window: window.document.history.undo(),
            ("Ctrl+Z",),
            possible=lambda window: window.document.history.canUndo(),
        ),
        Action(
            "redo",
            "&Redo",
            lambda window: window.document.history.redo(),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            possible=lambda window: window.document.history.canRedo(),
        ),
        None,
        *canvas_actions.EDIT,
        None,
        Action("keys", "Change the &keys…", _rebind, ("Ctrl+,",), anywhere=True),
    ),
    "&Graph": (
        *canvas_actions.GRAPH,
        Action("starter", "Make a &starter network for the data", lambda window: window.files.starters.rebuild()),
        Action("pretrained", "Use a pre&trained network", lambda window: window.files.starters.use_pretrained()),
        Action("load_weights", "&Load weights from a model…", load_weights.choose_model),
        Action("match_parameters", "&Match a parameter count…", parameter_matching.match_parameters),
        Action("reread", "&Read the data again", lambda window: window.document.read_again(), ("Ctrl+Shift+R",)),
        None,
        *needing_canvas(
            Action("group", "&Group into a block", lambda window: block_edits.group(window.document), ("Ctrl+G",)),
            Action("ungroup", "&Ungroup", lambda window: block_edits.ungroup(window.document), ("Ctrl+Shift+G",)),
            Action("enter", "Go &inside the block", lambda window: block_edits.enter(window.document), ("Alt+Down",)),
            Action("leave", "Go back &out", lambda window: block_edits.leave(window.document), ("Alt+Up",)),
            Action("copy_block", "Take an &editable copy", lambda window: block_edits.take_copy(window.document)),
        ),
        Action("keep_block", "&Keep the block in my library", lambda window: block_edits.keep(window.document)),
        Action("prune_blocks", "Remove unused &blocks", lambda window: block_edits.remove_unused(window.document)),
    ),
    "&Arrange": canvas_actions.ARRANGE,
    "&Train": (
        Action(
            "train",
            "&Train, pause or resume",
            lambda window: run_operations.press_main_button(window.document, window.controller),
            ("F5", "Ctrl+Return"),
        ),
        Action("step", "St&ep", lambda window: run_operations.step(window.document, window.controller), ("F6",)),
        Action(
            "stop",
            "&Stop",
            lambda window: window.controller.stop(),
            ("Shift+F5",),
            possible=lambda window: window.controller.active,
        ),
        Action("restart", "&Restart with new weights", lambda window: window.controller.restart(), ("Ctrl+R",)),
        Action(
            "go_on",  # Preferences keep a changed key under this name.
            "Resu&me with the same weights",
            lambda window: run_operations.resume(window.document, window.controller),
            ("Ctrl+F5",),
        ),
        Action(
            "rewind",
            "Rewi&nd to an earlier step…",
            _choose_checkpoint,
            possible=lambda window: bool(window.controller.run and window.controller.run.folder),
        ),
        Action("keep_training", "Train &until I stop it", lesson.keep_training, ("Ctrl+Shift+F5",)),
        None,
        Submenu("S&peed", tuple(map(_speed, SPEEDS)), exclusive=True),
        Submenu("&Device", (*map(_device, DEVICES), _CLUSTER), exclusive=True),
        Action("rate_up", "R&aise the learning rate", lambda window: window.toolbar.turn_rate(1), ("Ctrl+]",)),
        Action("rate_down", "Lo&wer the learning rate", lambda window: window.toolbar.turn_rate(-1), ("Ctrl+[",)),
        None,
        Action("find_rate", "Find a &learning rate", lambda window: window.views.experiment.start("rate")),
        Action("overfit", "&Overfit one batch", lambda window: window.views.experiment.start("batch")),
        Action("cross_validate", "&Cross-validate…", studies.cross_validate),
        Action("sweep", "Sweep the setti&ngs…", studies.sweep, ("Ctrl+Shift+W",)),
        Action("ablate", "Does this &help?", studies.ablate, ("Ctrl+Shift+H",)),
        None,
        Action(
            "live",
            "L&ive editing",
            lambda window: window.controller.set_live(window.commands["live"].isChecked()),
            checked=True,
        ),
    ),
    "&View": (*canvas_actions.VIEW, None, *window_actions.VIEW),
    "&Window": window_actions.WINDOW,
    "&Help": (
        Action(
            "commands",
            "Find a &command…",
            lambda window: window.menus.open_palette(),
            ("F3", "Ctrl+Shift+K"),
            anywhere=True,
        ),
        Action("gestures", "&Mouse and keys", show_gestures, ("F1",), anywhere=True),
        Action("about", "&About Gradwire", show_about, anywhere=True),
    ),
}
MENUS: Entries = tuple(Submenu(*menu) for menu in _MENUS.items())
