"""Adding nodes by search: on their own, after the selected one, on a wire, or in another's place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSizeF

from ....nodes import document as edits
from ....nodes.document import UNSET, Batch, Edit, Graph, SetSetting
from ....nodes.document.cards import HEADER, WIDTH
from ...authoring.automatic_settings import automatic_settings
from ...authoring.shorthand import typed_settings
from ..canvas.node_placement import add_next, attach, free_place, input_for, next_source
from ..state.catalog import CatalogItem
from ..state.places import PortAddress
from ..widgets.search_popup import SearchResult
from ..widgets.theme import family_color
from .context import ActionContext

Items = Mapping[str, CatalogItem]
Fits = Callable[[str], bool]
Chosen = Callable[[str, dict[str, Any]], object]
"""Gets one of the document's offered items, and the settings that were typed."""

_WIDTH = 400


def _search(items: Items, chosen: Chosen, fits: Fits, query: str) -> list[SearchResult]:
    """Return the items that match a query, which may end in settings. Among equals, those that fit come first."""
    words, found = query.split(), []
    for order, (key, item) in enumerate(items.items()):
        matches = []
        # The first words of the query are the name, and the rest are settings.
        for count in range(1 if words else 0, min(len(words), 4) + 1):
            closeness = item.rank(" ".join(words[:count]))
            if closeness and (settings := typed_settings(item.kind, words[count:])) is not None:
                matches.append((closeness, -count, order, key, settings))
        if matches:
            found.append(min(matches, key=lambda one: one[:2]))
    return [
        SearchResult(
            items[key].title,
            partial(chosen, key, settings),
            _detail(items[key], settings) if fits(key) else "does not fit here",
            items[key].about,
            tint=family_color(items[key].kind.family),
        )
        for *_, key, settings in sorted(found, key=lambda one: (one[0][0], not fits(one[3]), *one[:3]))
    ]


def _detail(item: CatalogItem, settings: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        return "×".join(map(str, value)) if isinstance(value, list) else str(value)

    return ", ".join(f"{name.replace('_', ' ')} {written(value)}" for name, value in settings.items()) or item.category


def _ask(context: ActionContext, prompt: str, items: Items, chosen: Chosen, point: QPointF, fits: Fits = bool) -> None:
    if context.document.may_edit_here():
        canvas = context.canvas
        canvas.setFocus()
        at = canvas.mapTo(context.parent, canvas.from_scene(point).toPoint())
        context.search_popup.open(prompt, partial(_search, items, chosen, fits), at, width=_WIDTH)


def search(context: ActionContext, point: QPointF | None = None, port: PortAddress | None = None) -> None:
    """Open the search for a node to add at a point of the scene. With a `port`, list only the nodes that fit it."""
    canvas, document = context.canvas, context.document
    items, source = document.offered(), port or next_source(canvas.scene)
    if point is None:
        point = canvas.pointer
        card = canvas.scene.node_rect(document.selected[-1]) if document.selected else None
        covered = QRectF(point, QSizeF(_WIDTH, _WIDTH) / canvas.zoom).adjusted(-30, -30, 0, 0)
        if card and (card.intersects(covered) or not canvas.underMouse()):
            point = card.bottomLeft() + QPointF(24, 34) / canvas.zoom

    @cache
    def fits(key: str) -> bool:
        return source is None or input_for(canvas.scene, source, items[key].kind, {}) is not None

    if port is None:
        after = f"Add after {document.selected[-1]}" if document.selected else "Add a node, such as dense 64 relu"
        prompt = "Add on this wire" if document.selected_wire else after
        _ask(context, prompt, items, lambda key, settings: add_next(canvas.scene, key, point, settings), point, fits)
        return
    if port.is_output:
        items = {key: item for key, item in items.items() if fits(key)}
    else:
        items = {key: item for key, item in items.items() if item.kind().output_ports()}
    left = point.x() if port.is_output else point.x() - WIDTH
    corner = round(left), round(point.y() - HEADER / 2 - 1)
    prompt = f"Add {'after' if port.is_output else 'before'} {port.node}"
    _ask(context, prompt, items, partial(attach, canvas.scene, port, free_place(canvas.scene, corner)), point)


def replace_selected(context: ActionContext) -> None:
    """Open the search for a type of node to put in the place of each selected one."""
    document, names = context.document, context.document.selected

    def chosen(key: str, settings: dict[str, Any]) -> None:
        (brought, type_name), new = document.obtain(key), list[str]()
        sample = document.offered()[key].sample

        def steps(graph: Graph) -> Iterator[Edit]:
            for name in names:
                edit, new_name = edits.replace_node(graph, name, type_name, settings)
                new.append(new_name)
                yield edit
                if sample:
                    yield edits.configure(
                        graph, new_name, sample.changes_from(graph.nodes[new_name].settings) | settings
                    )
                for setting in sorted(automatic_settings(type_name, graph.nodes[new_name].settings)):
                    yield SetSetting(new_name, setting, UNSET, automatic=True)

        if document.do_here("replace", Batch((brought, edits.LazyBatch(steps)))):
            document.select(new)

    if not names:
        document.refused.emit("Select the node to replace first.")
        return
    family = context.canvas.scene.nodes[names[-1]].family
    items = dict(sorted(document.offered().items(), key=lambda entry: entry[1].kind.family != family))
    prompt = f"Replace {names[0] if len(names) == 1 else f'{len(names)} nodes'} with"
    _ask(context, prompt, items, chosen, context.canvas.scene.node_rect(names[-1]).bottomLeft() + QPointF(24, 34))
