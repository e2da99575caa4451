"""Drawing one panel: its columns side by side, each with its frames, wires and cards."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...nodes.declaration import Family
from ...nodes.document.cards import Box
from .card_styles import DETAIL, CardStyle
from .columns import CardColumn, columns_of
from .diagram import Frame, Panel
from .drawing import MUTED, Bounds, Drawing
from .routing import Routes, min_width, reserve
from .rows import Item, Rows, place_across, rows_of
from .text_metrics import width_of, wrapped

_COMMON_WIDTH, _COLUMNS_APART = (96, 180), 26
_FRAME_MARGIN = 7
_FRAME_COLORS = {
    "blue": ("#f4f8fd", "#9db9d9"),
    "green": ("#f4faf6", "#9cc4aa"),
    "yellow": ("#fefbf0", "#d5c184"),
    "orange": ("#fef7f2", "#deb196"),
    "pink": ("#fdf5f9", "#dca4c0"),
    "violet": ("#f9f7fd", "#b7aad8"),
}


@dataclass(eq=False)
class _Framed:
    """A frame's part in a column. Its title stands to the left of one of its cards."""

    frame: Frame
    items: list[Item]
    depth: int = 1
    """Counting itself and the frames within it."""
    title: list[str] = field(default_factory=list)
    bearer: Item | None = None
    title_left: float = 0

    def take_room(self) -> None:
        self.bearer = min(self.items, key=lambda item: (item.rank, item.place))
        self.title = wrapped(self.frame.title, DETAIL, 90, 2, bold=True)
        self.bearer.left += max((width_of(line, DETAIL, True) + 8 for line in self.title), default=0)
        self.title_left = self.bearer.left
        for item in self.items:
            item.left, item.right = item.left + _FRAME_MARGIN, item.right + _FRAME_MARGIN


def _size(rows: Rows, faces: dict[str, CardStyle]) -> None:
    """Layers share one width, which makes a stack calm."""
    cards = [item for row in rows for item in row if item.card]
    stacked = {item for item in cards if faces[item.card].card.form in ("layer", "block")}
    for item in cards:
        item.width, item.height = max(faces[item.card].width, min_width(item)), faces[item.card].height
    common = min(max([_COMMON_WIDTH[0], *(item.width for item in stacked)]), _COMMON_WIDTH[1])
    for item in stacked:
        if item.above or len(rows[item.rank]) == 1 or faces[item.card].card.family is Family.DATA:
            item.width = max(item.width, common)
    for row in rows:
        reserve(row)


def _attempt(column: CardColumn, frames: list[Frame], tagged: list[Frame]) -> Drawing | Frame:
    """Draw a column, or return a frame that cannot be drawn around its own cards alone."""
    rows = rows_of(column)
    items = {item.card: item for row in rows for item in row if item.card}
    faces = {
        name: CardStyle(card, tuple(f"in {frame.title}" for frame in tagged if name in frame.cards and frame.title))
        for name, card in column.cards.items()
    }
    _size(rows, faces)
    framed = [_Framed(frame, [item for name, item in items.items() if name in frame.cards]) for frame in frames]
    framed = sorted((one for one in framed if one.items), key=lambda one: len(one.items))
    margins, reaches = dict[int, tuple[float, float]](), dict[_Framed, list[tuple[float, float]]]()
    for place, one in enumerate(framed):
        one.depth += max((inner.depth for inner in framed[:place] if set(inner.items) <= set(one.items)), default=0)
        one.take_room()
        reaches[one], room = [(item.left, item.right) for item in one.items], _FRAME_MARGIN * one.depth
        first, last = min(item.rank for item in one.items), max(item.rank for item in one.items)
        margins[first] = max(room, margins.get(first, (0, 0))[0]), margins.get(first, (0, 0))[1]
        margins[last] = margins.get(last, (0, 0))[0], max(room, margins.get(last, (0, 0))[1])
    place_across(rows)
    routes = Routes(rows, margins, {one.bearer for one in framed if one.bearer})

    def card_bounds(item: Item) -> Bounds:
        y = routes.middle(item)
        return item.x - item.width / 2, y - item.height / 2, item.x + item.width / 2, y + item.height / 2

    drawing, drawn = Drawing(), dict[_Framed, Bounds]()
    for one in reversed(framed):
        assert one.bearer
        room, sides = _FRAME_MARGIN * one.depth, list(zip(one.items, reaches[one], strict=True))
        bounds = (
            min(item.x - left for item, (left, _) in sides),
            min(routes.tops[item.rank] for item in one.items) - room,
            max(item.x + right for item, (_, right) in sides),
            max(routes.tops[item.rank] + routes.heights[item.rank] for item in one.items) + room,
        )
        others = [card_bounds(item) for item in items.values() if item not in one.items]
        others += [box for outer, box in drawn.items() if not set(one.items) <= set(outer.items)]
        if any(Box(*bounds).meets(Box(*other)) for other in others):
            return one.frame
        drawn[one] = bounds
        drawing.box(bounds, *_FRAME_COLORS.get(one.frame.color, ("#fafafb", "#b9bfca")), 6, 0.7)
        for place, line in enumerate(one.title):
            y = routes.middle(one.bearer) + 3 + 10.5 * (place - (len(one.title) - 1) / 2)
            drawing.write((one.bearer.x - one.title_left, y), line, DETAIL, MUTED, bold=True)
    routes.draw(drawing)
    for name, item in items.items():
        faces[name].draw(drawing, card_bounds(item))
    return drawing


def panel_drawing(panel: Panel, numbers: Iterator[int]) -> Drawing:
    """Draw a panel. `numbers` label the joints between its columns."""
    drawing, left = Drawing(), 0.0
    if not panel.cards:
        drawing.write((0, 0), "It has no nodes.", DETAIL, MUTED, italic=True)
    for column in columns_of(panel, numbers) if panel.cards else ():
        frames, tagged = list(panel.frames), list[Frame]()
        found = _attempt(column, frames, tagged)
        while isinstance(found, Frame):
            frames.remove(found)
            tagged.append(found)
            found = _attempt(column, frames, tagged)
        found = found.cropped()
        drawing.place(found, left, 0)
        left += found.width + _COLUMNS_APART
    return drawing.cropped()
