"""Adding nodes by search: on their own, after the selected one, on a wire, or in another's place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPointF, QRectF, QSizeF

from ...nodes import document as edits
from ...nodes.declaration import NodeType
from ...nodes.document import Batch, Edit, Graph
from ...nodes.document.cards import HEADER, WIDTH
from ..api.shorthand import typed_settings
from .chaining import add_next, attach, free_place, input_for, next_source
from .matching import rank_of
from .picker import Choice
from .places import PortAddress
from .theme import family_color

if TYPE_CHECKING:
    from .window import Window

Kinds = Mapping[str, type[NodeType]]
Fits = Callable[[str], bool]
Chosen = Callable[[str, dict[str, Any]], object]
"""Gets one of the document's offered types, and the settings that were typed."""

_WIDTH = 400


def _search(kinds: Kinds, chosen: Chosen, fits: Fits, query: str) -> list[Choice]:
    """Among equally good matches, those that fit come first."""
    words, found = query.split(), []
    for order, (key, kind) in enumerate(kinds.items()):
        readings = [
            (closeness, -count, order, key, settings)
            for count in range(bool(words), min(len(words), 4) + 1)
            if (closeness := rank_of(kind, " ".join(words[:count])))
            and (settings := typed_settings(kind, words[count:])) is not None
        ]
        found += sorted(readings, key=lambda one: one[:2])[:1]
    return [
        Choice(
            kinds[key].title,
            partial(chosen, key, settings),
            _detail(kinds[key], settings) if fits(key) else "does not fit here",
            kinds[key].help()[0],
            tint=family_color(kinds[key].family),
        )
        for *_, key, settings in sorted(found, key=lambda one: (one[0][0], not fits(one[3]), *one[:3]))
    ]


def _detail(kind: type[NodeType], settings: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        return "×".join(map(str, value)) if isinstance(value, list) else str(value)

    return ", ".join(f"{name.replace('_', ' ')} {written(value)}" for name, value in settings.items()) or kind.family


def _ask(window: Window, prompt: str, kinds: Kinds, chosen: Chosen, point: QPointF, fits: Fits = bool) -> None:
    if window.document.may_edit_here():
        canvas = window.canvas
        canvas.setFocus()
        at = canvas.mapTo(window, canvas.from_scene(point).toPoint())
        window.picker.open(prompt, partial(_search, kinds, chosen, fits), at, width=_WIDTH)


def search(window: Window, point: QPointF | None = None, port: PortAddress | None = None) -> None:
    """With a `port`, among the nodes that fit it."""
    canvas, document = window.canvas, window.document
    kinds, source = document.offered(), port or next_source(canvas)
    if point is None:
        point = canvas.pointer
        card = canvas.board.frame(document.selected[-1]) if document.selected else None
        covered = QRectF(point, QSizeF(_WIDTH, _WIDTH) / canvas.zoom).adjusted(-30, -30, 0, 0)
        if card and (card.intersects(covered) or not canvas.underMouse()):
            point = card.bottomLeft() + QPointF(24, 34) / canvas.zoom

    @cache
    def fits(key: str) -> bool:
        return source is None or input_for(canvas, source, kinds[key], {}) is not None

    if port is None:
        after = f"Add after {document.selected[-1]}" if document.selected else "Add a node, such as dense 64 relu"
        prompt = "Add on this wire" if document.selected_wire else after
        _ask(window, prompt, kinds, lambda key, settings: add_next(canvas, key, point, settings), point, fits)
        return
    if port.is_output:
        kinds = {key: kind for key, kind in kinds.items() if fits(key)}
    else:
        kinds = {key: kind for key, kind in kinds.items() if kind().output_ports()}
    corner = round(point.x() - WIDTH * (not port.is_output)), round(point.y() - HEADER / 2 - 1)
    prompt = f"Add {'after' if port.is_output else 'before'} {port.node}"
    _ask(window, prompt, kinds, partial(attach, canvas, port, free_place(canvas, corner)), point)


def replace_selected(window: Window) -> None:
    document, names = window.document, window.document.selected

    def chosen(key: str, settings: dict[str, Any]) -> None:
        (brought, type_name), new = document.obtain(key), list[str]()

        def steps(graph: Graph) -> Iterator[Edit]:
            for name in names:
                edit, new_name = edits.exchange(graph, name, type_name, settings)
                new.append(new_name)
                yield edit

        if document.do_here("replace", Batch((brought, edits.Steps(steps)))):
            document.select(new)

    if not names:
        document.refused.emit("Select the node to replace first.")
        return
    family = window.canvas.board.nodes[names[-1]].family
    kinds = dict(sorted(document.offered().items(), key=lambda item: item[1].family != family))
    prompt = f"Replace {names[0] if len(names) == 1 else f'{len(names)} nodes'} with"
    _ask(window, prompt, kinds, chosen, window.canvas.board.frame(names[-1]).bottomLeft() + QPointF(24, 34))
