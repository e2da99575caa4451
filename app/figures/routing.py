"""The wires between placed rows. They run level or upright, and never through a card or a label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from .diagram import Flow
from .drawing import MUTED, Drawing, Point
from .rows import Item, Rows, Segment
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


def _entry_label(segment: Segment) -> str:
    return elided(segment.end.label, _LABEL, _LONGEST) if segment.end else ""


def _entry_width(segment: Segment) -> float:
    return width_of(label, _LABEL) + _BESIDE + 2 if (label := _entry_label(segment)) else 0


def _outlets(item: Item) -> dict[Flow, list[Segment]]:
    found = defaultdict[Flow, list[Segment]](list)
    for segment in item.below:
        found[segment.flow].append(segment)
    return found


def _labelled_at_once(segments: list[Segment]) -> bool:
    """Whether a flow's label stands under its card. Otherwise there is more room beside the next row."""
    return len(segments[0].upper.below) == len(segments) or any(segment.end for segment in segments)


def _exit_width(segments: list[Segment]) -> float:
    return _flow_width(segments[0].flow) if _labelled_at_once(segments) else 0


def _bears_label(item: Item) -> bool:
    source = item.above[0].upper if item.passing else None
    return bool(source and source.card and item.passing and not _labelled_at_once(_outlets(source)[item.passing]))


def least_width(item: Item) -> float:
    """Return the width that a card needs for its wires and their labels to fit side by side."""
    sides = (
        [_exit_width(segments) for segments in _outlets(item).values()],
        [_entry_width(segment) for segment in item.above],
    )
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
        self._starts: dict[Segment, float] = {}
        self._stops: dict[Segment, float] = {}
        self._side_exits: set[Segment] = set()
        self._side_entries: set[Segment] = set()
        self._claimed = defaultdict[int, list[tuple[float, float]]](list)
        self._levels: dict[Segment, float] = {}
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

    def _claim_side(self, item: Item, x: float, segment: Segment, label: float = 0) -> bool:
        """Take the way from a card's side to `x`, if it is free. Only the outermost wire may, or it would cross."""
        reach = item.right if x > item.x else item.left
        if abs(x - item.x) < max(reach + 8, item.width / 2 + label + 12) or (x < item.x and item in self._closed):
            return False
        others = (
            [self._starts[one] for one in item.above] if segment.lower is item else [one.lower.x for one in item.below]
        )
        if x not in (min(others), max(others)):
            return False
        low, high = (item.x + 1, x + 8) if x > item.x else (x - 8, item.x - 1)
        taken = [
            (other.x - other.left, other.x + other.right) if other.card or _bears_label(other) else (other.x, other.x)
            for other in self.rows[item.rank]
            if other is not item and not (other.passing is segment.flow and abs(other.x - x) < 0.01)
        ]
        if any(left < high and low < right for left, right in (*taken, *self._claimed[item.rank])):
            return False
        self._claimed[item.rank].append((low, high))
        return True

    def _leave(self, item: Item) -> None:
        outlets = []
        for segments in _outlets(item).values():
            if (
                item.card
                and not _labelled_at_once(segments)
                and self._claim_side(item, segments[0].lower.x, segments[0])
            ):
                self._side_exits.add(segments[0])
                self._starts[segments[0]] = segments[0].lower.x
            else:
                outlets.append(
                    (min((segment.lower.x for segment in segments), key=lambda x: abs(x - item.x)), segments)
                )
        outlets.sort(key=lambda outlet: outlet[0])
        xs = [item.x] * len(outlets)
        if len(outlets) > 1:
            xs = _spread(item, [wish for wish, _ in outlets], [_exit_width(segments) for _, segments in outlets])
        self._starts |= {segment: x for x, (_, segments) in zip(xs, outlets, strict=True) for segment in segments}

    def _enter(self, item: Item) -> None:
        segments = sorted(item.above, key=lambda segment: abs(self._starts[segment] - item.x))
        for segment in segments[1:]:
            alone = segment.upper.passing or len(_outlets(segment.upper)[segment.flow]) == 1
            if alone and self._claim_side(item, self._starts[segment], segment, _entry_width(segment)):
                self._side_entries.add(segment)
                self._stops[segment] = self._starts[segment]
        segments = sorted(
            (segment for segment in segments if segment not in self._side_entries), key=self._starts.__getitem__
        )
        if segments:
            wishes = [self._starts[segment] for segment in segments]
            xs = _spread(item, wishes, list(map(_entry_width, segments)))
            self._stops |= zip(segments, [item.x] if len(segments) == 1 and xs != wishes else xs, strict=True)

    def _bridge(self, rank: int, below: float, above: float) -> None:
        """From the top, a gap holds the flows' labels, the tracks, and the arrows with their labels."""
        outlets = [segments for item in self.rows[rank] for segments in _outlets(item).values()]
        nets = [_Net(self._starts[segments[0]], [self._stops[segment] for segment in segments]) for segments in outlets]
        tracks = _assign_tracks(nets)
        lines = max(
            (
                len(_lines(segments[0].flow))
                for segments in outlets
                if segments[0].upper.card and _labelled_at_once(segments)
            ),
            default=0,
        )
        named = any(
            _entry_label(segment) for segments in outlets for segment in segments if segment not in self._side_entries
        )
        y = self.tops[rank] + self.heights[rank] + below + 4
        self._label_tops.append(y)
        y += max(_LEADING * lines, 3)
        for net, segments in zip(nets, outlets, strict=True):
            self._levels |= dict.fromkeys(segments, y + _TRACK * net.track + 4)
        if named:
            arrow = 15
        elif tracks:
            arrow = 10
        else:
            arrow = 7 if lines else 9
        y = y + _TRACK * tracks + arrow
        self._arrow_tops.append(y)
        self.tops.append(y + above)

    def _points(self, last: Segment) -> list[Point]:
        """Of the whole wire that ends with this link."""
        segments = [last]
        while segments[-1].upper.passing:
            segments.append(segments[-1].upper.above[0])
        source, target, x = segments[-1].upper, last.lower, self._starts[segments[-1]]

        def side(item: Item, x: float) -> list[Point]:
            return [(item.x + item.width / (2 if x > item.x else -2), self.middle(item)), (x, self.middle(item))]

        points = side(source, x) if segments[-1] in self._side_exits else [(x, self.middle(source) + source.height / 2)]
        for segment in reversed(segments):
            if abs(self._stops[segment] - x) > 0.01:
                points += [(x, self._levels[segment]), (self._stops[segment], self._levels[segment])]
                x = self._stops[segment]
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
            for segments in (segments for item in upper if item.card for segments in _outlets(item).values()):
                segment, lower = segments[0], segments[0].lower
                if _labelled_at_once(segments):
                    self._label(
                        drawing, segment.flow, self._starts[segment], self._label_tops[segment.upper.rank], True
                    )
                else:
                    top = self.middle(lower) - lower.height / 2
                    self._label(drawing, segment.flow, lower.x, top, lower.place >= first_card)
            for segment in (segment for item in row if item.card for segment in item.above):
                points = self._points(segment)
                drawing.arrow(points, WIRE, bool(segment.end and segment.end.is_target))
                (x, y), label, item = points[-1], _entry_label(segment), segment.lower
                if segment not in self._side_entries:
                    drawing.write((x + _BESIDE + 1, self._arrow_tops[item.rank] - 4), label, _LABEL, MUTED, italic=True)
                elif x > item.x:
                    drawing.write((x + 10, y - 4), label, _LABEL, MUTED, italic=True)
                else:
                    drawing.write((x - 10, y - 4), label, _LABEL, MUTED, "end", italic=True)
