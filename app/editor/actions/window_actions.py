"""The actions that arrange the window and move about in it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..panels.workbench import Mode
from ..state.activities import ACTIVITIES, Activity
from ..widgets.text import menu_text
from ..widgets.theme import chosen_theme
from .action import Action, Entries, Submenu

if TYPE_CHECKING:
    from ..shell.window import Window

PARTS = ("canvas", "palette", "outline", "inspector", "views", "toolbar")

_DOCKS = PARTS[1:5]
_THEMES = {"system": "As the &system", "dark": "&Dark", "light": "&Light"}
_VIEWS = (
    *("Rows", "Costs", "Curves", "Activations", "Weights", "Gradients"),
    *("Evaluation", "Samples", "Try it", "Runs", "Study"),
)
_FORMS = {".png": "as PNG…", ".svg": "as SVG…", ".pdf": "as PDF…", ".csv": "as CSV…"}


def _theme(name: str, text: str) -> Action:
    return Action(
        f"theme_{name}",
        text,
        lambda window: window.window_manager.choose_theme(name),
        ticked=lambda window: chosen_theme() == name,
        anywhere=True,
    )


def _view(title: str) -> Action:
    return Action(f"view_{title.lower().replace(' ', '_')}", title, lambda window: window.show_view(title))


def _activity(place: int, activity: Activity) -> Action:
    return Action(
        f"activity_{activity.name}",
        activity.title,
        lambda window: window.show_activity(activity),
        (f"Alt+{place}",),
        ticked=lambda window: window.views.activity is activity,
    )


def _mode(mode: Mode, text: str, *keys: str) -> Action:
    return Action(
        mode.name.lower(),
        text,
        lambda window: window.workbench.flip_mode(mode),
        keys,
        ticked=lambda window: window.workbench.mode is mode,
    )


def _save_view(side: str, suffix: str) -> Action:
    return Action(
        f"save_{side}_{suffix[1:]}",
        f"{side.capitalize()} {_FORMS[suffix]}",
        lambda window: getattr(window.views, side).save_menu.save(suffix),
        possible=lambda window: getattr(window.views, side).isVisible(),
    )


def _go_to(place: int, name: str) -> Action:
    return Action(f"focus_{name}", f"&{name.capitalize()}", lambda window: window.go_to(name), (f"Ctrl+{place}",))


def _show(name: str) -> Action:
    return Action(
        f"show_{name}",
        f"&{name.capitalize()}",
        lambda window: window.workbench.flip_shown(name),
        ticked=lambda window: not window.workbench.docks[name].isHidden(),
    )


def _float(name: str) -> Action:
    return Action(
        f"float_{name}",
        f"&{name.capitalize()}",
        lambda window: window.workbench.reveal(name).flip_floating(),
        ticked=lambda window: window.workbench.docks[name].isFloating(),
    )


def _move(name: str) -> Action:
    return Action(f"move_{name}", f"&{name.capitalize()}", lambda window: window.workbench.reveal(name).move_across())


def _switch_to(other: Window) -> Action:
    return Action(
        "",
        menu_text(other.document.name if other.working else "Welcome"),
        lambda window: other.come_forward(),
        ticked=lambda window: window is other,
        anywhere=True,
    )


VIEW: Entries = (
    Action("problems", "List the pro&blems", lambda window: window.show_problems(), ("F8",)),
    Submenu("Activit&y", tuple(_activity(*item) for item in enumerate(ACTIVITIES, start=1)), exclusive=True),
    Submenu("Turn &to", tuple(map(_view, _VIEWS))),
    Submenu(
        "Sa&ve the view",
        (*map(partial(_save_view, "left"), _FORMS), *map(partial(_save_view, "right"), _FORMS)),
    ),
    Action("next_sample", "&Next sample", lambda window: window.controller.turn_sample(1), ("Alt+Right",)),
    Action("previous_sample", "&Previous sample", lambda window: window.controller.turn_sample(-1), ("Alt+Left",)),
    None,
    Submenu("T&heme", tuple(_theme(*item) for item in _THEMES.items()), exclusive=True),
)
WINDOW: Entries = (
    _mode(Mode.CANVAS_ALONE, "&Canvas alone", "Ctrl+Space", "F11"),
    _mode(Mode.VIEWS_ALONE, "&Enlarge the views to the whole window", "F12"),
    _mode(Mode.LARGE_VIEWS, "&Large views under the canvas", "Shift+F11"),
    Submenu("&Show", tuple(map(_show, _DOCKS))),
    Submenu("&Float", tuple(map(_float, _DOCKS))),
    Submenu("&Move to the other side", tuple(map(_move, _DOCKS))),
    Action("reset_layout", "&Reset the panels", lambda window: window.workbench.reset()),
    None,
    Submenu("&Go to", tuple(_go_to(*item) for item in enumerate(PARTS, start=1))),
    Action("focus_next", "Go to the &next part", lambda window: window.go_round(1), ("F7",)),
    Action("focus_previous", "Go to the &previous part", lambda window: window.go_round(-1), ("Shift+F7",)),
    None,
    Submenu(
        "S&witch to",
        (
            None,
            Action(
                "next_window",
                "&Next window",
                lambda window: window.window_manager.turn_from(window),
                ("Ctrl+F6",),
                anywhere=True,
            ),
        ),
        listed=lambda window: list(map(_switch_to, window.window_manager.windows)),
    ),
)
