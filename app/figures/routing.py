"""The wires between placed rows. They run level or upright, and never through a card or a label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from .diagram import Flow
from .drawing import MUTED, Drawing, Point
from .rows import Edge, Item, Rows
from .text_metrics import elided, width_of

WIRE = "#4a5262"
_LABEL, _LEADING, _LONGEST = 8.5, 10, 130
_TRACK, _EDGE, _BESIDE, _SPACING = 7, 10, 5, 14
_MAX_SORTED = 40


def _lines(flow: Flow) -> list[tuple[str, bool]]:
    """A flow's label, and whether each line is a name."""
    return [(elided(text, _LABEL, _LONGEST), named) for text, named in ((flow.name, True), (flow.shape, False)) if text]


def _flow_width(flow: Flow) -> float:
    return max((width_of(text, _LABEL) + _BESIDE for text, _ in _lines(flow)), default=0)


def _entry_label(edge: Edge) -> str:
    return elided(edge.end.label, _LABEL, _LONGEST) if edge.end else ""


def _entry_width(edge: Edge) -> float:
    return width_of(label, _LABEL) + _BESIDE + 2 if (label := _entry_label(edge)) else 0


def _outlets(item: Item) -> dict[Flow, list[Edge]]:
    found = defaultdict[Flow, list[Edge]](list)
    for edge in item.below:
        found[edge.flow].append(edge)
    return found


def _labelled_at_once(edges: list[Edge]) -> bool:
    """Whether a flow's label stands under its card. Otherwise there is more room beside the next row."""
    return len(edges[0].upper.below) == len(edges) or any(edge.end for edge in edges)


def _exit_width(edges: list[Edge]) -> float:
    return _flow_width(edges[0].flow) if _labelled_at_once(edges) else 0


def _bears_label(item: Item) -> bool:
    source = item.above[0].upper if item.passing else None
    return bool(source and source.card and item.passing and not _labelled_at_once(_outlets(source)[item.passing]))


def min_width(item: Item) -> float:
    """Return the width that a card needs for its wires and their labels to fit side by side."""
    sides = ([_exit_width(edges) for edges in _outlets(item).values()], [_entry_width(edge) for edge in item.above])
    return max((sum(side) + _SPACING * len(side) + _EDGE for side in sides if len(side) > 1), default=0)


def reserve(row: list[Item]) -> None:
    """Settle the room that each item needs, once the cards have their widths."""
    first_card = next((item.place for item in row if item.card), 0)
    for item in row:
        if item.card:
            labels = [*map(_exit_width, _outlets(item).values()), *map(_entry_width, item.above)]
            item.left, item.right = item.width / 2, max([item.width / 2, *labels])
        elif item.passing:
            outer = _flow_width(item.passing) if _bears_label(item) else 0
            inner = max(map(_entry_width, item.below))
            item.left, item.right = (outer, inner) if item.place < first_card else (inner, outer)
            item.height = _LEADING * len(_lines(item.passing)) if _bears_label(item) else 0


def _spread(item: Item, wishes: Sequence[float], labels: Sequence[float]) -> list[float]:
    """Places along a card's edge, in order and as near the wishes as the labels to their right allow."""
    inset = min(_EDGE, item.width / 2)
    xs, least = list[float](), item.x - item.width / 2 + inset
    for wish, label in zip(wishes, labels, strict=True):
        xs.append(max(wish, least))
        least = xs[-1] + label + _SPACING
    most = min(item.x + item.width / 2 - inset, item.x + item.right - labels[-1])
    for place in reversed(range(len(xs))):
        xs[place] = min(xs[place], most)
        most = xs[place] - labels[place - 1] - _SPACING
    return xs


@dataclass(eq=False)
class _Net:
    """A flow within the gap between two rows. If it is not straight, it has a level track there."""

    top: float
    bottoms: list[float]
    track: int = -1

    @property
    def span(self) -> tuple[float, float]:
        return min(self.top, *self.bottoms), max(self.top, *self.bottoms)

    def cost_above(self, other: _Net) -> int:
        """Crossings, and far worse, running along one another."""
        crossings = sum(other.span[0] < x < other.span[1] for x in self.bottoms)
        if self.span[0] < other.top < self.span[1]:
            crossings += 1
        return crossings + 100 if any(abs(x - other.top) < 4 for x in self.bottoms) else crossings


def _assign_tracks(nets: list[_Net]) -> int:
    bent = sorted((net for net in nets if net.span[1] - net.span[0] > 0.01), key=lambda net: net.top)
    order: list[_Net] = []
    for net in bent:
        rises = [other.cost_above(net) - net.cost_above(other) for other in order[:_MAX_SORTED]]
        costs = list(accumulate(rises, initial=0))
        order.insert(costs.index(min(costs)), net)
    for place, net in enumerate(order):
        low, high = net.span
        met = (other.track for other in order[:place] if other.span[0] < high + 8 and low - 8 < other.span[1])
        net.track = max(met, default=-1) + 1
    return max((net.track + 1 for net in order), default=0)


class Routes:
    """Routes the wires between placed rows, which also sets each row's height on the page.

    `margins` are the room that frames need above and below a row. Cards in `closed` take no wire from the left.
    """

    def __init__(self, rows: Rows, margins: Mapping[int, tuple[float, float]], closed: set[Item]) -> None:
        self.rows, self._closed = rows, closed
        self._starts: dict[Edge, float] = {}
        self._stops: dict[Edge, float] = {}
        self._side_exits: set[Edge] = set()
        self._side_entries: set[Edge] = set()
        self._claimed = defaultdict[int, list[tuple[float, float]]](list)
        self._levels: dict[Edge, float] = {}
        self._label_tops: list[float] = []
        self._arrow_tops = [0.0]
        self.heights = [max(item.height for item in row) for row in rows]
        self.tops = [0.0]
        for item in (item for row in rows for item in row):
            self._enter(item)
            self._leave(item)
        for rank in range(len(rows) - 1):
            self._bridge(rank, margins.get(rank, (0, 0))[1], margins.get(rank + 1, (0, 0))[0])

    def middle(self, item: Item) -> float:
        """Return the y of an item's centre."""
        return self.tops[item.rank] + self.heights[item.rank] / 2

    def _claim_side(self, item: Item, x: float, edge: Edge, label: float = 0) -> bool:
        """Take the way from a card's side to `x`, if it is free. Only the outermost wire may, or it would cross."""
        reach = item.right if x > item.x else item.left
        if abs(x - item.x) < max(reach + 8, item.width / 2 + label + 12) or (x < item.x and item in self._closed):
            return False
        others = (
            [self._starts[one] for one in item.above] if edge.lower is item else [one.lower.x for one in item.below]
        )
        if x not in (min(others), max(others)):
            return False
        low, high = (item.x + 1, x + 8) if x > item.x else (x - 8, item.x - 1)
        taken = [
            (other.x - other.left, other.x + other.right) if other.card or _bears_label(other) else (other.x, other.x)
            for other in self.rows[item.rank]
            if other is not item and not (other.passing is edge.flow and abs(other.x - x) < 0.01)
        ]
        if any(left < high and low < right for left, right in (*taken, *self._claimed[item.rank])):
            return False
        self._claimed[item.rank].append((low, high))
        return True

    def _leave(self, item: Item) -> None:
        outlets = []
        for edges in _outlets(item).values():
            if item.card and not _labelled_at_once(edges) and self._claim_side(item, edges[0].lower.x, edges[0]):
                self._side_exits.add(edges[0])
                self._starts[edges[0]] = edges[0].lower.x
            else:
                outlets.append((min((edge.lower.x for edge in edges), key=lambda x: abs(x - item.x)), edges))
        outlets.sort(key=lambda outlet: outlet[0])
        xs = [item.x] * len(outlets)
        if len(outlets) > 1:
            xs = _spread(item, [wish for wish, _ in outlets], [_exit_width(edges) for _, edges in outlets])
        self._starts |= {edge: x for x, (_, edges) in zip(xs, outlets, strict=True) for edge in edges}

    def _enter(self, item: Item) -> None:
        edges = sorted(item.above, key=lambda edge: abs(self._starts[edge] - item.x))
        for edge in edges[1:]:
            alone = edge.upper.passing or len(_outlets(edge.upper)[edge.flow]) == 1
            if alone and self._claim_side(item, self._starts[edge], edge, _entry_width(edge)):
                self._side_entries.add(edge)
                self._stops[edge] = self._starts[edge]
        edges = sorted((edge for edge in edges if edge not in self._side_entries), key=self._starts.__getitem__)
        if edges:
            wishes = [self._starts[edge] for edge in edges]
            xs = _spread(item, wishes, list(map(_entry_width, edges)))
            self._stops |= zip(edges, [item.x] if len(edges) == 1 and xs != wishes else xs, strict=True)

    def _bridge(self, rank: int, below: float, above: float) -> None:
        """From the top, a gap holds the flows' labels, the tracks, and the arrows with their labels."""
        outlets = [edges for item in self.rows[rank] for edges in _outlets(item).values()]
        nets = [_Net(self._starts[edges[0]], [self._stops[edge] for edge in edges]) for edges in outlets]
        tracks = _assign_tracks(nets)
        lines = max(
            (len(_lines(edges[0].flow)) for edges in outlets if edges[0].upper.card and _labelled_at_once(edges)),
            default=0,
        )
        named = any(_entry_label(edge) for edges in outlets for edge in edges if edge not in self._side_entries)
        y = self.tops[rank] + self.heights[rank] + below + 4
        self._label_tops.append(y)
        y += max(_LEADING * lines, 3)
        for net, edges in zip(nets, outlets, strict=True):
            self._levels |= dict.fromkeys(edges, y + _TRACK * net.track + 4)
        if named:
            arrow = 15
        elif tracks:
            arrow = 10
        else:
            arrow = 7 if lines else 9
        y = y + _TRACK * tracks + arrow
        self._arrow_tops.append(y)
        self.tops.append(y + above)

    def _points(self, last: Edge) -> list[Point]:
        """Of the whole wire that ends with this edge."""
        edges = [last]
        while edges[-1].upper.passing:
            edges.append(edges[-1].upper.above[0])
        source, target, x = edges[-1].upper, last.lower, self._starts[edges[-1]]

        def side(item: Item, x: float) -> list[Point]:
            return [(item.x + item.width / (2 if x > item.x else -2), self.middle(item)), (x, self.middle(item))]

        points = side(source, x) if edges[-1] in self._side_exits else [(x, self.middle(source) + source.height / 2)]
        for edge in reversed(edges):
            if abs(self._stops[edge] - x) > 0.01:
                points += [(x, self._levels[edge]), (self._stops[edge], self._levels[edge])]
                x = self._stops[edge]
        if last in self._side_entries:
            return points + side(target, x)[::-1]
        return [*points, (x, self.middle(target) - target.height / 2)]

    def _label(self, drawing: Drawing, flow: Flow, x: float, top: float, to_right: bool) -> None:
        for place, (text, named) in enumerate(_lines(flow)):
            at = x + (_BESIDE if to_right else -_BESIDE), top + 7.5 + _LEADING * place
            drawing.write(at, text, _LABEL, MUTED, "start" if to_right else "end", italic=named)

    def draw(self, drawing: Drawing) -> None:
        """Draw all wires and their labels."""
        for upper, row in pairwise(self.rows):
            first_card = next((item.place for item in row if item.card), 0)
            for edges in (edges for item in upper if item.card for edges in _outlets(item).values()):
                edge, lower = edges[0], edges[0].lower
                if _labelled_at_once(edges):
                    self._label(drawing, edge.flow, self._starts[edge], self._label_tops[edge.upper.rank], True)
                else:
                    top = self.middle(lower) - lower.height / 2
                    self._label(drawing, edge.flow, lower.x, top, lower.place >= first_card)
            for edge in (edge for item in row if item.card for edge in item.above):
                points = self._points(edge)
                drawing.arrow(points, WIRE, bool(edge.end and edge.end.is_target))
                (x, y), label, item = points[-1], _entry_label(edge), edge.lower
                if edge not in self._side_entries:
                    drawing.write((x + _BESIDE + 1, self._arrow_tops[item.rank] - 4), label, _LABEL, MUTED, italic=True)
                elif x > item.x:
                    drawing.write((x + 10, y - 4), label, _LABEL, MUTED, italic=True)
                else:
                    drawing.write((x - 10, y - 4), label, _LABEL, MUTED, "end", italic=True)
