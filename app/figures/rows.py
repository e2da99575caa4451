"""Cards in rows from top to bottom, ordered so that few wires cross and placed so that many are straight.

A wire that passes a row has a place of its own in it, so that nothing is ever drawn over it.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from statistics import median

from .columns import CardColumn
from .diagram import Flow, WireEnd

_SWEEPS, _MAX_SWAPPED = 6, 12
_STARTS, _MAX_RESTARTED = 10, 80
_APART, _WIRES_APART = 16, 11


@dataclass(eq=False)
class Item:
    """A card, or the place where a flow passes."""

    rank: int
    card: str = ""
    passing: Flow | None = None
    above: list[Edge] = field(default_factory=list)
    below: list[Edge] = field(default_factory=list)
    place: int = 0
    x: float = 0
    width: float = 0
    height: float = 0
    left: float = 0
    right: float = 0
    """How far from `x` it needs room, with its labels."""


@dataclass(eq=False)
class Edge:
    """The part of a wire between one row and the next."""

    upper: Item
    lower: Item
    flow: Flow
    end: WireEnd | None = None


Rows = list[list[Item]]


def _connect(upper: Item, lower: Item, flow: Flow, end: WireEnd | None = None) -> None:
    edge = Edge(upper, lower, flow, end)
    upper.below.append(edge)
    lower.above.append(edge)


def _numbered(row: list[Item]) -> list[Item]:
    for place, item in enumerate(row):
        item.place = place
    return row


def _first_rows(column: CardColumn) -> Rows:
    """The further a wire goes, the further to the right it runs, so that skips nest."""
    top = min(column.ranks.values())
    items = {name: Item(rank - top, name) for name, rank in column.ranks.items()}
    for flow in sorted(column.flows, key=lambda flow: max(column.ranks[end.card] for end in flow.ends)):
        upper = items[flow.source]
        for end in sorted(flow.ends, key=lambda end: items[end.card].rank):
            while upper.rank + 1 < items[end.card].rank:
                lower = Item(upper.rank + 1, passing=flow)
                _connect(upper, lower, flow)
                upper = lower
            _connect(upper, items[end.card], flow, end)
    by_rank = defaultdict[int, list[Item]](list)
    for item in items.values():
        by_rank[item.rank].append(item)
    rows: Rows = [_numbered(by_rank[0])]
    for rank in range(1, max(by_rank) + 1):
        fed = [edge.lower for item in rows[-1] for edge in item.below]
        rows.append(_numbered(list(dict.fromkeys([*fed, *by_rank[rank]]))))
    return rows


def _crossings(row: list[Item]) -> int:
    """Among the edges below a row."""
    seen, count = list[int](), 0
    for item in row:
        places = [edge.lower.place for edge in item.below]
        count += sum(len(seen) - bisect_right(seen, place) for place in places)
        for place in places:
            insort(seen, place)
    return count


def _sweep(rows: Rows, downwards: bool) -> None:
    for row in rows if downwards else reversed(rows):
        wishes = {
            item: sum((edge.upper if downwards else edge.lower).place for edge in edges) / len(edges)
            for item in row
            if (edges := item.above if downwards else item.below)
        }
        moving = iter(sorted(wishes, key=wishes.__getitem__))
        row[:] = _numbered([next(moving) if item in wishes else item for item in row])


def _swap_neighbors(row: list[Item]) -> None:
    def crossed(left: Item, right: Item) -> int:
        above = sum(one.upper.place > other.upper.place for one in left.above for other in right.above)
        return above + sum(one.lower.place > other.lower.place for one in left.below for other in right.below)

    for place in range(len(row) - 1 if len(row) <= _MAX_SWAPPED else 0):
        if crossed(row[place + 1], row[place]) < crossed(row[place], row[place + 1]):
            row[place : place + 2] = row[place + 1], row[place]
            _numbered(row)


def rows_of(column: CardColumn) -> Rows:
    """Arrange a column's cards and passing wires in rows, ordered by barycentre sweeps so that few wires cross."""
    rows, random = _first_rows(column), Random(0)
    best, fewest = [list(row) for row in rows], sum(map(_crossings, rows))
    for turn in range(2 * _SWEEPS * (_STARTS if sum(map(len, rows)) <= _MAX_RESTARTED else 1)):
        if not fewest:
            break
        if turn and not turn % _SWEEPS:  # Sweeps soon get stuck.
            for row in rows:
                row.sort(key=lambda _: random.random())
                _numbered(row)
        _sweep(rows, downwards=bool(turn % 2))
        for row in rows:
            _swap_neighbors(row)
        if (count := sum(map(_crossings, rows))) < fewest:
            best, fewest = [list(row) for row in rows], count
    return list(map(_numbered, best))


def _strands(rows: Rows) -> list[list[Item]]:
    """Group items that stand exactly above one another.

    The longest chains of cards go first, and no two strands cross.
    """
    before, after = dict[Item, int](), dict[Item, int]()
    for item in (item for row in rows for item in row):
        before[item] = (1 if item.card else 0) + max((before[edge.upper] for edge in item.above), default=0)
    for item in (item for row in reversed(rows) for item in row):
        after[item] = (1 if item.card else 0) + max((after[edge.lower] for edge in item.below), default=0)

    def urgency(edge: Edge) -> tuple[int, int]:
        cards = sum(1 for end in (edge.upper, edge.lower) if end.card)
        return {2: 0, 0: 1, 1: 2}[cards], -before[edge.upper] - after[edge.lower]

    strands = {item: [item] for row in rows for item in row}
    for row in rows:
        taken: list[Edge] = []
        for edge in sorted((edge for item in row for edge in item.below), key=urgency):
            if all((edge.upper.place - one.upper.place) * (edge.lower.place - one.lower.place) > 0 for one in taken):
                taken.append(edge)
                strands[edge.upper].append(edge.lower)
                strands[edge.lower] = strands[edge.upper]
    return [strand for item, strand in strands.items() if strand[0] is item]


def place_across(rows: Rows) -> None:
    """Give each item its `x`, once it knows the room that it needs."""
    strands = _strands(rows)
    number = {item: place for place, strand in enumerate(strands) for item in strand}
    lefts, rights = ([list[tuple[int, float]]() for _ in strands] for _ in range(2))
    for left, right in (pair for row in rows for pair in pairwise(row)):
        distance = left.right + right.left + (_APART if left.card or right.card else _WIRES_APART)
        lefts[number[right]].append((number[left], distance))
        rights[number[left]].append((number[right], distance))
    unmet, xs = list(map(len, lefts)), [0.0] * len(strands)
    order = [place for place, count in enumerate(unmet) if not count]
    for place in order:
        for other, distance in rights[place]:
            xs[other], unmet[other] = max(xs[other], xs[place] + distance), unmet[other] - 1
            if not unmet[other]:
                order.append(other)
    for place in (*reversed(order), *order) * _SWEEPS:
        ends = [
            number[end]
            for item in strands[place]
            for edge in (*item.above, *item.below)
            for end in (edge.upper, edge.lower)
        ]
        wish = median([xs[other] for other in ends if other != place] or [xs[place]])
        wish = max([wish, *(xs[other] + distance for other, distance in lefts[place])])
        xs[place] = min([wish, *(xs[other] - distance for other, distance in rights[place])])
    for item, place in number.items():
        item.x = xs[place]
