"""The actions that arrange the window and move about in it."""

from __future__ import annotations

from functools import partial

from ..panels.navigator import PARTS
from ..panels.workbench import Mode
from ..state.activities import ACTIVITIES, Activity
from ..widgets.text import menu_text
from ..widgets.theme import choose_theme, chosen_theme
from .action import Action, Entries, Submenu
from .context import ActionContext
from .windows import OpenWindow

_DOCKS = PARTS[1:5]
_THEMES = {"system": "&System", "dark": "&Dark", "light": "&Light"}
_VIEWS = (
    *("Rows", "Costs", "Curves", "Activations", "Weights", "Gradients"),
    *("Evaluation", "Samples", "Try it", "Runs", "Study"),
)
_FORMS = {".png": "as PNG…", ".svg": "as SVG…", ".pdf": "as PDF…", ".csv": "as CSV…"}


def _theme(name: str, text: str) -> Action:
    def run(context: ActionContext) -> None:
        choose_theme(name)
        context.preferences.choose("theme", name)

    return Action(
        f"theme_{name}",
        text,
        run,
        is_checked=lambda context: chosen_theme() == name,
        on_welcome_page=True,
    )


def _view(title: str) -> Action:
    return Action(f"view_{title.lower().replace(' ', '_')}", title, lambda context: context.navigator.show_view(title))


def _activity(place: int, activity: Activity) -> Action:
    return Action(
        f"activity_{activity.name}",
        activity.title,
        lambda context: context.navigator.show_activity(activity),
        (f"Alt+{place}",),
        is_checked=lambda context: context.navigator.views.activity is activity,
    )


def _mode(mode: Mode, text: str, *keys: str) -> Action:
    return Action(
        mode.name.lower(),
        text,
        lambda context: context.navigator.workbench.toggle_mode(mode),
        keys,
        is_checked=lambda context: context.navigator.workbench.mode is mode,
    )


def _save_view(side: str, suffix: str) -> Action:
    return Action(
        f"save_{side}_{suffix[1:]}",
        f"{side.capitalize()} {_FORMS[suffix]}",
        lambda context: getattr(context.navigator.views, side).save_menu.save(suffix),
        is_enabled=lambda context: getattr(context.navigator.views, side).isVisible(),
    )


def _go_to(place: int, name: str) -> Action:
    return Action(
        f"focus_{name}", f"&{name.capitalize()}", lambda context: context.navigator.focus_part(name), (f"Ctrl+{place}",)
    )


def _show(name: str) -> Action:
    return Action(
        f"show_{name}",
        f"&{name.capitalize()}",
        lambda context: context.navigator.workbench.toggle_dock(name),
        is_checked=lambda context: not context.navigator.workbench.docks[name].isHidden(),
    )


def _float(name: str) -> Action:
    return Action(
        f"float_{name}",
        f"&{name.capitalize()}",
        lambda context: context.navigator.workbench.reveal(name).toggle_floating(),
        is_checked=lambda context: context.navigator.workbench.docks[name].isFloating(),
    )


def _move(name: str) -> Action:
    return Action(
        f"move_{name}", f"&{name.capitalize()}", lambda context: context.navigator.workbench.reveal(name).move_across()
    )


def _switch_to(other: OpenWindow) -> Action:
    return Action(
        "",
        menu_text(other.document.name if other.shows_document else "Welcome"),
        lambda context: other.come_forward(),
        is_checked=lambda context: context.document is other.document,
        on_welcome_page=True,
    )


def _next_window(context: ActionContext) -> None:
    windows = context.window_list.windows
    index = [window.document for window in windows].index(context.document)
    windows[(index + 1) % len(windows)].come_forward()


VIEW: Entries = (
    Action("problems", "List the pro&blems", lambda context: context.navigator.show_problems(), ("F8",)),
    Submenu("Activit&y", tuple(_activity(*item) for item in enumerate(ACTIVITIES, start=1)), exclusive=True),
    Submenu("Go &to view", tuple(map(_view, _VIEWS))),
    Submenu(
        "Sa&ve the view",
        (*map(partial(_save_view, "left"), _FORMS), *map(partial(_save_view, "right"), _FORMS)),
    ),
    Action("next_sample", "&Next sample", lambda context: context.session.watch.step_sample(1), ("Alt+Right",)),
    Action("previous_sample", "&Previous sample", lambda context: context.session.watch.step_sample(-1), ("Alt+Left",)),
    None,
    Submenu("T&heme", tuple(_theme(*item) for item in _THEMES.items()), exclusive=True),
)
WINDOW: Entries = (
    _mode(Mode.CANVAS_ALONE, "&Canvas only", "Ctrl+Space", "F11"),
    _mode(Mode.VIEWS_ALONE, "&Enlarge the views to the whole window", "F12"),
    _mode(Mode.LARGE_VIEWS, "&Large views under the canvas", "Shift+F11"),
    Submenu("&Show", tuple(map(_show, _DOCKS))),
    Submenu("&Float", tuple(map(_float, _DOCKS))),
    Submenu("&Move to the other side", tuple(map(_move, _DOCKS))),
    Action("reset_layout", "&Reset the panels", lambda context: context.navigator.workbench.reset()),
    None,
    Submenu("&Go to", tuple(_go_to(*item) for item in enumerate(PARTS, start=1))),
    Action("focus_next", "Go to the &next panel", lambda context: context.navigator.cycle_focus(1), ("F7",)),
    Action(
        "focus_previous", "Go to the &previous panel", lambda context: context.navigator.cycle_focus(-1), ("Shift+F7",)
    ),
    None,
    Submenu(
        "S&witch to",
        (
            None,
            Action(
                "next_window",
                "&Next window",
                _next_window,
                ("Ctrl+F6",),
                on_welcome_page=True,
            ),
        ),
        dynamic=lambda context: list(map(_switch_to, context.window_list.windows)),
    ),
)
