"""Which row each card is in, and breaking a long panel into columns."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate

from .diagram import FigureCard, Flow, Panel, WireEnd

_LONGEST = 13
"""Rows of a panel that is left whole."""


@dataclass
class CardColumn:
    """The cards of one column of a panel, with their rows (`ranks`) and wires."""

    cards: dict[str, FigureCard] = field(default_factory=dict)
    ranks: dict[str, int] = field(default_factory=dict)
    flows: list[Flow] = field(default_factory=list)

    def add(self, name: str, card: FigureCard, rank: int) -> None:
        """Put a card in a row."""
        self.cards[name], self.ranks[name] = card, rank


def _ranks(panel: Panel) -> dict[str, int]:
    """Assign each card its row. One that nothing feeds stands just above its first use. Unconnected parts follow each
    other.
    """
    after, before = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for flow in panel.flows:
        for end in flow.ends:
            after[flow.source].append(end.card)
            before[end.card].append(flow.source)
    ranks: dict[str, int] = {}
    for name in panel.cards:
        ranks[name] = max((ranks[other] + 1 for other in before[name]), default=0)
    for name in reversed(panel.cards):
        # Moving down shortens more wires than it lengthens.
        if len(after[name]) >= max(len(before[name]), 1):
            ranks[name] = min(ranks[other] for other in after[name]) - 1
    parts, seen = list[list[str]](), set[str]()
    for first in (name for name in panel.cards if name not in seen):
        seen.add(first)
        part = [first]
        parts.append(part)
        for name in part:
            fresh = [other for other in dict.fromkeys((*before[name], *after[name])) if other not in seen]
            seen.update(fresh)
            part += fresh
    top = 0
    for part in sorted(parts, key=len, reverse=True):
        if len(part) == 1 and panel.cards[part[0]].form == "port" and top:  # It stays beside the other inputs.
            continue
        places = {rank: top + place for place, rank in enumerate(sorted({ranks[name] for name in part}))}
        ranks |= {name: places[ranks[name]] for name in part}
        top += len(places)
    return ranks


def _cuts(panel: Panel, ranks: dict[str, int]) -> list[int]:
    """Choose the rows at which a new column begins: about evenly apart, and where few wires and frames are cut."""
    rows = max(ranks.values()) + 1
    if rows <= _LONGEST:
        return []
    spans = [(ranks[flow.source], max(ranks[end.card] for end in flow.ends)) for flow in panel.flows]
    spans += [(min(held), max(held)) for held in ([ranks[name] for name in frame.cards] for frame in panel.frames)]
    changes = [0] * (rows + 1)
    for first, last in spans:
        changes[first + 1] += 1
        changes[last + 1] -= 1
    cut, count = list(accumulate(changes)), max(2, round(math.sqrt(0.35 * rows)))
    evenly = [round(rows * place / count) for place in range(1, count)]
    return [min(range(at - 2, at + 3), key=lambda rank: (cut[rank], abs(rank - at))) for at in evenly]


def columns_of(panel: Panel, numbers: Iterator[int]) -> list[CardColumn]:
    """Break a panel into columns. A wire between two columns ends in a joint, labelled with the next of `numbers`."""
    ranks = _ranks(panel)
    cuts = _cuts(panel, ranks)
    columns = [CardColumn() for _ in range(len(cuts) + 1)]
    places = {name: sum(rank >= cut for cut in cuts) for name, rank in ranks.items()}
    for name, card in panel.cards.items():
        columns[places[name]].add(name, card, ranks[name])
    for flow in sorted(panel.flows, key=lambda flow: ranks[flow.source]):
        ends = defaultdict[int, list[WireEnd]](list)
        for end in flow.ends:
            ends[places[end.card]].append(end)
        own, near = columns[places[flow.source]], ends.pop(places[flow.source], [])
        if ends:
            joint = FigureCard(str(next(numbers)), "joint")
            name = f"/{joint.title}"  # No node can have it.
            own.add(name, joint, ranks[flow.source] + 1)
            near.append(WireEnd(name, is_target=all(end.is_target for far in ends.values() for end in far)))
            for place, far in ends.items():
                columns[place].add(name, joint, min(ranks[end.card] for end in far) - 1)
                columns[place].flows.append(replace(flow, source=name, ends=far))
        own.flows.append(replace(flow, ends=near))
    return columns
