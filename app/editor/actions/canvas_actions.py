"""The actions that work on the canvas, and its context menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from ....nodes.document import detach
from ..canvas.annotations import COLORS
from ..canvas.geometry import GRID
from ..canvas.gestures import Cut, Reroute
from ..state import block_edits
from ..state.node_switches import toggle_setting
from ..state.problem_fixes import fixes_for
from ..widgets.search_popup import SearchResult, among
from . import add_nodes, arrange, clipboard, navigate
from .action import Action, Entries, Submenu, needing_canvas, on_document
from .card_settings import choose_main_setting
from .context import ActionContext

_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_EDGES = {"left edges": (0, 0), "top edges": (1, 0), "middles": (1, 0.5), "bottom edges": (1, 1)}


def _on_canvas(run: Callable[..., object], *arguments: object) -> Callable[[ActionContext], object]:
    return lambda context: run(context.canvas, *arguments)


def _select_all(context: ActionContext) -> None:
    graph = context.document.place.graph
    context.document.select(graph.nodes, annotations=graph.annotations)


def _take_out(context: ActionContext) -> None:
    document, graph = context.document, context.document.place.graph
    if any(graph.wires_at(name) for name in document.selected):
        document.do_here("detach", detach(graph, document.selected))
    else:
        document.refused.emit("Select a node that has wires first.")


def _fix(context: ActionContext) -> None:
    document = context.document
    if fixes := fixes_for(document, document.current) if document.current else []:
        context.search_popup.open("Choose a fix", among([SearchResult(*fix) for fix in fixes]), width=480)
    else:
        document.refused.emit("Select a node whose problem has a fix. F8 lists the problems.")


def _set_snapping(context: ActionContext) -> None:
    context.canvas.snap_to_grid = context.commands["snapping"].isChecked()


def _each_direction(
    name: str, text: str, modifier: str, run: Callable[[int, int], Callable[[ActionContext], object]]
) -> Entries:
    return tuple(
        Action(f"{name}_{key.lower()}", f"{text} {key.lower()}", run(*way), (modifier + key,), on_canvas=True)
        for key, way in _DIRECTIONS.items()
    )


EDIT: Entries = needing_canvas(
    Action("cut", "Cu&t", on_document(clipboard.cut), ("Ctrl+X",), on_canvas=True),
    Action("copy", "&Copy", on_document(clipboard.copy), ("Ctrl+C",), on_canvas=True),
    Action("paste", "&Paste", _on_canvas(clipboard.paste), ("Ctrl+V",), on_canvas=True),
    Action("duplicate", "Dupl&icate", _on_canvas(clipboard.duplicate), ("Shift+D",)),
    Action("delete", "&Delete", lambda context: context.document.delete_selection(), ("Del", "Backspace")),
    Action(
        "break",
        "Delete without reconnectin&g",
        lambda context: context.document.delete_selection(heal=False),
        ("Shift+Del",),
    ),
    None,
    Action(
        "settings", "Change s&ettings", lambda context: context.navigator.focus_settings(), ("Return",), on_canvas=True
    ),
    Action("rename", "Re&name", _on_canvas(navigate.rename), ("F2",), on_canvas=True),
    Action("replace", "Rep&lace with…", add_nodes.replace_selected, ("R",)),
    Action("fix", "Fi&x the problem…", _fix, ("Ctrl+.",)),
    Action("bypass", "&Bypass", on_document(toggle_setting, "bypass"), ("M", "Ctrl+B")),
    Action("freeze", "&Freeze", on_document(toggle_setting, "frozen"), ("Shift+F",)),
    None,
    Action("find", "Find a n&ode…", navigate.find, ("Ctrl+F",)),
    Action("select_all", "Select &all", _select_all, ("Ctrl+A", "A")),
    Submenu(
        "&Select",
        (
            *_each_direction("select", "Go", "", lambda *way: _on_canvas(navigate.step, way)),
            None,
            *_each_direction(
                "extend", "Extend the selection", "Shift+", lambda *way: _on_canvas(navigate.step, way, True)
            ),
        ),
    ),
)
GRAPH: Entries = (
    Action("search", "&Add a node…", add_nodes.search, ("Tab", "Shift+A"), on_canvas=True, needs_canvas=True),
    Action("search_palette", "Search the &palette", lambda context: context.navigator.search_palette(), ("Ctrl+K",)),
    Submenu(
        "&Wires",
        needing_canvas(
            Action("wire", "&Wire to…", navigate.wire_selected, ("W",)),
            Action("unwire", "&Remove a wire…", navigate.unwire_selected, ("Shift+W",)),
            Action("take_out", "De&tach from the chain", _take_out, ("Shift+X",)),
            None,
            Action("cut_wires", "&Cut wires with a stroke", lambda context: context.canvas.arm(Cut), ("X",)),
            Action("reroute", "&Add reroute points with a stroke", lambda context: context.canvas.arm(Reroute)),
            Action("straighten", "Remove reroute &points", on_document(arrange.straighten)),
        ),
    ),
    Action(
        "describe",
        "&Describe the graph",
        lambda context: context.canvas.text_editor.edit_description(),
        needs_canvas=True,
    ),
    None,
)
ARRANGE: Entries = needing_canvas(
    Action("tidy", "&Tidy the layout", _on_canvas(arrange.tidy), ("L",)),
    Submenu(
        "&Align",
        (
            *(
                Action(f"align_{edge.split()[0]}", f"Align {edge}", _on_canvas(arrange.align, *line), keys)
                for (edge, line), keys in zip(_EDGES.items(), (("Shift+Q",), ("Q",), (), ()), strict=True)
            ),
            None,
            Action("spread_across", "Distribute horizontally", _on_canvas(arrange.distribute, 0)),
            Action("spread_down", "Distribute vertically", _on_canvas(arrange.distribute, 1)),
        ),
    ),
    Submenu(
        "&Move",
        (
            Action(
                "pick_up", "Move with the pointer", lambda context: context.canvas.start_move(), ("G",), on_canvas=True
            ),
            *_each_direction("move", "Move", "Ctrl+", lambda x, y: _on_canvas(arrange.nudge, (x * GRID, y * GRID))),
        ),
    ),
    Action("snap", "&Snap to the grid", _on_canvas(arrange.snap, GRID), ("Shift+S",)),
    Action("snapping", "Snap while &dragging", _set_snapping, checked=False),
    None,
    Action("collapse", "&Collapse or expand", _on_canvas(arrange.collapse), ("H",)),
    Action("frame", "Add a &frame", _on_canvas(arrange.add_annotation, "frame"), ("Ctrl+J",)),
    Action("note", "Add a &note", _on_canvas(arrange.add_annotation, "note"), ("N",)),
    Submenu(
        "Co&lour",
        tuple(Action(f"tint_{name}", f"Colour it {name}", on_document(arrange.tint, name)) for name in COLORS),
    ),
)
VIEW: Entries = needing_canvas(
    Action("fit", "&Fit the graph", lambda context: context.canvas.fit(), ("F",)),
    Action("fit_selection", "Fit the &selection", _on_canvas(navigate.fit_selection), ("Z",)),
    Action("zoom_in", "Zoom &in", lambda context: context.canvas.zoom_by(1.25), ("Ctrl++", "Ctrl+=")),
    Action("zoom_out", "Zoom &out", lambda context: context.canvas.zoom_by(0.8), ("Ctrl+-",)),
    None,
    Action(
        "minimap",
        "&Minimap",
        lambda context: context.canvas.minimap.set_enabled(context.commands["minimap"].isChecked()),
        checked=True,
    ),
    Action(
        "slopes",
        "&Gradients on the wires",
        lambda context: context.canvas.scene.show_gradients(context.commands["slopes"].isChecked()),
        checked=False,
    ),
)


def _menu_entries(context: ActionContext) -> str:
    """Return the names of the actions that suit the selection, with | for a separator."""
    document = context.document
    if document.selected:
        block = "enter copy_block ungroup" if document.current and block_edits.opens(document, document.current) else ""
        fix = "fix |" if document.selected[-1] in context.canvas.scene.quick_fixes.fixes else ""
        several = "align_top align_left tidy" if len(document.selected) > 1 else ""
        return (
            f"{fix} search replace wire take_out | rename bypass freeze collapse ablate | "
            f"{block} group frame {several} | cut copy duplicate delete | help"
        )
    if document.selected_wire:
        return "search straighten delete"
    if document.selected_annotations:
        return f"rename | {' '.join(f'tint_{name}' for name in COLORS)} | cut copy duplicate delete"
    return "search note frame paste | cut_wires select_all find | tidy fit"


def _show_menu(context: ActionContext, on_screen: QPoint) -> None:
    menu = QMenu(context.canvas)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for name in _menu_entries(context).split():
        menu.addAction(menu.addSeparator() if name == "|" else context.commands[name])
    menu.popup(on_screen)


def connect_canvas(context: ActionContext) -> None:
    """Answer the canvas's requests for the node search, a card's list of values, and the context menu."""
    context.canvas.search_requested.connect(partial(add_nodes.search, context))
    context.canvas.setting_requested.connect(partial(choose_main_setting, context))
    context.canvas.menu_requested.connect(partial(_show_menu, context))
