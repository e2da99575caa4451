"""The wires between placed rows. They run level or upright, and never through a card or a label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from .diagram import Flow
from .drawing import MUTED, Drawing, Point
from .rows import Item, Link, Rows
from .text_metrics import elided, width_of

WIRE = "#4a5262"
_LABEL, _LEADING, _LONGEST = 8.5, 10, 130
_TRACK, _EDGE, _BESIDE, _SPACING = 7, 10, 5, 14
_MOST_SORTED = 40


def _lines(flow: Flow) -> list[tuple[str, bool]]:
    """A flow's label, and whether each line is a name."""
    return [(elided(text, _LABEL, _LONGEST), named) for text, named in ((flow.name, True), (flow.shape, False)) if text]


def _flow_width(flow: Flow) -> float:
    return max((width_of(text, _LABEL) + _BESIDE for text, _ in _lines(flow)), default=0)


def _entry_label(link: Link) -> str:
    return elided(link.end.label, _LABEL, _LONGEST) if link.end else ""


def _entry_width(link: Link) -> float:
    return width_of(label, _LABEL) + _BESIDE + 2 if (label := _entry_label(link)) else 0


def _outlets(item: Item) -> dict[Flow, list[Link]]:
    found = defaultdict[Flow, list[Link]](list)
    for link in item.below:
        found[link.flow].append(link)
    return found


def _labelled_at_once(links: list[Link]) -> bool:
    """Whether a flow's label stands under its card. Otherwise there is more room beside the next row."""
    return len(links[0].upper.below) == len(links) or any(link.end for link in links)


def _exit_width(links: list[Link]) -> float:
    return _flow_width(links[0].flow) if _labelled_at_once(links) else 0


def _bears_label(item: Item) -> bool:
    source = item.above[0].upper if item.passing else None
    return bool(source and source.card and item.passing and not _labelled_at_once(_outlets(source)[item.passing]))


def least_width(item: Item) -> float:
    """Return the width that a card needs for its wires and their labels to fit side by side."""
    sides = [_exit_width(links) for links in _outlets(item).values()], [_entry_width(link) for link in item.above]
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
    edge = min(_EDGE, item.width / 2)
    xs, least = list[float](), item.x - item.width / 2 + edge
    for wish, label in zip(wishes, labels, strict=True):
        xs.append(max(wish, least))
        least = xs[-1] + label + _SPACING
    most = min(item.x + item.width / 2 - edge, item.x + item.right - labels[-1])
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
        rises = [other.cost_above(net) - net.cost_above(other) for other in order[:_MOST_SORTED]]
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
        self._starts: dict[Link, float] = {}
        self._stops: dict[Link, float] = {}
        self._side_exits: set[Link] = set()
        self._side_entries: set[Link] = set()
        self._claimed = defaultdict[int, list[tuple[float, float]]](list)
        self._levels: dict[Link, float] = {}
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

    def _claim_side(self, item: Item, x: float, link: Link, label: float = 0) -> bool:
        """Take the way from a card's side to `x`, if it is free. Only the outermost wire may, or it would cross."""
        reach = item.right if x > item.x else item.left
        if abs(x - item.x) < max(reach + 8, item.width / 2 + label + 12) or (x < item.x and item in self._closed):
            return False
        others = (
            [self._starts[one] for one in item.above] if link.lower is item else [one.lower.x for one in item.below]
        )
        if x not in (min(others), max(others)):
            return False
        low, high = (item.x + 1, x + 8) if x > item.x else (x - 8, item.x - 1)
        taken = [
            (other.x - other.left, other.x + other.right) if other.card or _bears_label(other) else (other.x, other.x)
            for other in self.rows[item.rank]
            if other is not item and not (other.passing is link.flow and abs(other.x - x) < 0.01)
        ]
        if any(left < high and low < right for left, right in (*taken, *self._claimed[item.rank])):
            return False
        self._claimed[item.rank].append((low, high))
        return True

    def _leave(self, item: Item) -> None:
        outlets = []
        for links in _outlets(item).values():
            if item.card and not _labelled_at_once(links) and self._claim_side(item, links[0].lower.x, links[0]):
                self._side_exits.add(links[0])
                self._starts[links[0]] = links[0].lower.x
            else:
                outlets.append((min((link.lower.x for link in links), key=lambda x: abs(x - item.x)), links))
        outlets.sort(key=lambda outlet: outlet[0])
        xs = [item.x] * len(outlets)
        if len(outlets) > 1:
            xs = _spread(item, [wish for wish, _ in outlets], [_exit_width(links) for _, links in outlets])
        self._starts |= {link: x for x, (_, links) in zip(xs, outlets, strict=True) for link in links}

    def _enter(self, item: Item) -> None:
        links = sorted(item.above, key=lambda link: abs(self._starts[link] - item.x))
        for link in links[1:]:
            alone = link.upper.passing or len(_outlets(link.upper)[link.flow]) == 1
            if alone and self._claim_side(item, self._starts[link], link, _entry_width(link)):
                self._side_entries.add(link)
                self._stops[link] = self._starts[link]
        links = sorted((link for link in links if link not in self._side_entries), key=self._starts.__getitem__)
        if links:
            wishes = [self._starts[link] for link in links]
            xs = _spread(item, wishes, list(map(_entry_width, links)))
            self._stops |= zip(links, [item.x] if len(links) == 1 and xs != wishes else xs, strict=True)

    def _bridge(self, rank: int, below: float, above: float) -> None:
        """From the top, a gap holds the flows' labels, the tracks, and the arrows with their labels."""
        outlets = [links for item in self.rows[rank] for links in _outlets(item).values()]
        nets = [_Net(self._starts[links[0]], [self._stops[link] for link in links]) for links in outlets]
        tracks = _assign_tracks(nets)
        lines = max(
            (len(_lines(links[0].flow)) for links in outlets if links[0].upper.card and _labelled_at_once(links)),
            default=0,
        )
        named = any(_entry_label(link) for links in outlets for link in links if link not in self._side_entries)
        y = self.tops[rank] + self.heights[rank] + below + 4
        self._label_tops.append(y)
        y += max(_LEADING * lines, 3)
        for net, links in zip(nets, outlets, strict=True):
            self._levels |= dict.fromkeys(links, y + _TRACK * net.track + 4)
        if named:
            arrow = 15
        elif tracks:
            arrow = 10
        else:
            arrow = 7 if lines else 9
        y = y + _TRACK * tracks + arrow
        self._arrow_tops.append(y)
        self.tops.append(y + above)

    def _points(self, last: Link) -> list[Point]:
        """Of the whole wire that ends with this link."""
        links = [last]
        while links[-1].upper.passing:
            links.append(links[-1].upper.above[0])
        source, target, x = links[-1].upper, last.lower, self._starts[links[-1]]

        def side(item: Item, x: float) -> list[Point]:
            return [(item.x + item.width / (2 if x > item.x else -2), self.middle(item)), (x, self.middle(item))]

        points = side(source, x) if links[-1] in self._side_exits else [(x, self.middle(source) + source.height / 2)]
        for link in reversed(links):
            if abs(self._stops[link] - x) > 0.01:
                points += [(x, self._levels[link]), (self._stops[link], self._levels[link])]
                x = self._stops[link]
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
            for links in (links for item in upper if item.card for links in _outlets(item).values()):
                link, lower = links[0], links[0].lower
                if _labelled_at_once(links):
                    self._label(drawing, link.flow, self._starts[link], self._label_tops[link.upper.rank], True)
                else:
                    top = self.middle(lower) - lower.height / 2
                    self._label(drawing, link.flow, lower.x, top, lower.place >= first_card)
            for link in (link for item in row if item.card for link in item.above):
                points = self._points(link)
                drawing.arrow(points, WIRE, bool(link.end and link.end.is_target))
                (x, y), label, item = points[-1], _entry_label(link), link.lower
                if link not in self._side_entries:
                    drawing.write((x + _BESIDE + 1, self._arrow_tops[item.rank] - 4), label, _LABEL, MUTED, italic=True)
                elif x > item.x:
                    drawing.write((x + 10, y - 4), label, _LABEL, MUTED, italic=True)
                else:
                    drawing.write((x - 10, y - 4), label, _LABEL, MUTED, "end", italic=True)
