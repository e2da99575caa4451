"""Tidying: nodes in columns, each after all that feed it, with the columns wrapped into bands like lines of text.

A wire that would pass under a card runs in a gutter between two lanes of cards instead.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from ..runtime.progress import report_progress
from .cards import GAP, WIDTH, Box, box_of, frame_around, frame_members
from .edits import Annotate, Batch, MoveNode, SetPoints
from .graph import Edit, Graph, Position, Wire

_COLUMN, _GUTTER, _TRACK = WIDTH + GAP, 34, 12
_STAGE = "Tidying"
USUAL_VIEW = 1000, 520

Cell = tuple[int, int]
"""A column and a lane."""


def _parts(graph: Graph, order: list[str]) -> dict[str, int]:
    """Number the connected components, and return each node's number."""
    found: dict[str, int] = {}
    for number, first in enumerate(order):
        waiting = [first]
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name] = number
                waiting += [wire.source for wire in graph.incoming[name].values()]
                waiting += [wire.target for wire in graph.outgoing[name]]
    return found


def _columns(graph: Graph) -> list[list[str]]:
    """Unconnected parts follow one another, the longest first."""
    order, depths = graph.ordered(), dict[str, int]()
    for name in order:
        depths[name] = max((depths[wire.source] + 1 for wire in graph.incoming[name].values()), default=0)
    for name in order:
        if not graph.incoming[name] and graph.outgoing[name]:
            depths[name] = min(depths[wire.target] for wire in graph.outgoing[name]) - 1
    parts: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, part in _parts(graph, order).items():
        parts[part][depths[name]].append(name)
    place = {name: index for index, name in enumerate(graph.nodes)}
    return [
        sorted(part[depth], key=place.__getitem__)
        for part in sorted(parts.values(), key=len, reverse=True)
        for depth in sorted(part)
    ]


def _lanes(graph: Graph, columns: list[list[str]], exits: dict[Wire, int]) -> dict[str, int]:
    """A node stays in the lane of the highest that feeds it from nearby, or takes the next one that is free."""
    lanes: dict[str, int] = {}
    for index, column in enumerate(columns):
        report_progress(_STAGE, len(columns) + index, 3 * len(columns))
        near, wishes = set(columns[index - 1]), {}
        for name in column:
            wires = [wire for wire in graph.incoming[name].values() if wire.source in near]
            wishes[name] = min(((not wires, lanes[wire.source], exits[wire]) for wire in wires), default=(True, 0, 0))
        lane = -1
        for name in sorted(column, key=wishes.__getitem__):
            lanes[name] = lane = max(lane + 1, wishes[name][1])
    return lanes


def _band_width(depths: list[int], view: Position) -> int:
    """Return how many columns a band should have to fit the view best. `depths` are the columns' numbers of lanes."""

    def zoom(width: int) -> float:
        lanes = sum(max(depths[start : start + width]) for start in range(0, len(depths), width))
        bands = math.ceil(len(depths) / width)
        # Each band is harder to follow, so it has to earn its place.
        return min(view[0] / (width * _COLUMN + GAP), view[1] / (lanes * 175 + 50), 0.9) * 0.88 ** min(bands, 3)

    counts = {round(1.1**step) for step in range(round(math.log(len(depths), 1.1)) + 1)}
    return max(sorted({math.ceil(len(depths) / count) for count in counts}, reverse=True), key=zoom)


@dataclass(frozen=True)
class _Run:
    """The level part of a wire, in the gutter above a lane."""

    gutter: int
    start: float
    end: float


def _run(source: Cell, target: Cell, low: bool, taken: set[Cell]) -> _Run | None:
    """Route a wire through a gutter, or return None if it can go directly. A `low` wire leaves its card's foot."""
    (first, upper), (last, lower) = source, target
    if last <= first:
        return _Run(lower if lower > upper else upper + 1, first * _COLUMN + WIDTH - 8, last * _COLUMN + 8)
    lanes = range(min(upper, lower), max(upper, lower) + 1)
    if not any((column, lane) in taken for column in range(first + 1, last) for lane in lanes):
        return None
    gutter = lanes[-1] + 1 if low and lower <= upper else lanes[-1]
    return _Run(gutter, (first + 1) * _COLUMN, last * _COLUMN - GAP)


def _tracks(runs: dict[Wire, _Run]) -> dict[Wire, int]:
    """Wires that overlap in a gutter get tracks of their own, unless they leave one port."""
    bundles: dict[tuple[int, str, str], list[Wire]] = defaultdict(list)
    for wire, run in runs.items():
        bundles[run.gutter, wire.source, wire.source_port].append(wire)
    spans = {
        key: sorted(x for wire in wires for x in (runs[wire].start, runs[wire].end)) for key, wires in bundles.items()
    }
    ends: dict[int, list[float]] = defaultdict(list)
    found: dict[Wire, int] = {}
    for key in sorted(bundles, key=lambda key: spans[key][0]):
        report_progress(_STAGE, 2 * len(runs) + len(found), 3 * len(runs))
        own = ends[key[0]]
        track = next((track for track, end in enumerate(own) if end + GAP < spans[key][0]), len(own))
        own[track : track + 1] = [spans[key][-1]]
        found |= dict.fromkeys(bundles[key], track)
    return found


def _cells(graph: Graph, exits: dict[Wire, int], view: Position) -> dict[str, Cell]:
    columns = _columns(graph)
    lanes = _lanes(graph, columns, exits)
    width = _band_width([max(lanes[name] for name in column) + 1 for column in columns], view)
    cells, top = dict[str, Cell](), 0
    for start in range(0, len(columns), width):
        band = [(name, index) for index, column in enumerate(columns[start : start + width]) for name in column]
        used = {lane: place for place, lane in enumerate(sorted({lanes[name] for name, _ in band}))}
        cells |= {name: (index, top + used[lanes[name]]) for name, index in band}
        top += len(used)
    return cells


def _planned(plan: str) -> dict[str, Cell]:
    lanes = map(str.split, plan.strip().splitlines())
    return {name: (at, lane) for lane, names in enumerate(lanes) for at, name in enumerate(names) if name != "."}


def _frames(graph: Graph, boxes: dict[str, Box]) -> Iterator[Edit]:
    """Frames close around their nodes again, and notes that would be covered go beneath all."""
    whole = Box.around(list(boxes.values()))
    left = whole.left
    for one in graph.annotations.values():
        if one.kind == "frame" and (held := [boxes[name] for name in frame_members(graph, one)]):
            box = frame_around(held)
            yield Annotate(one.id, replace(one, position=box.corner, size=box.size))
        elif any(map(Box.at(one.position, *one.size).meets, boxes.values())):
            yield Annotate(one.id, replace(one, position=(left, whole.bottom + 2 * _GUTTER)))
            left += one.size[0] + GAP


def tidy(graph: Graph, view: Position = USUAL_VIEW, corner: Position = (0, 0), plan: str = "") -> Edit:
    """Return the edit that arranges all nodes and wires. It reports its progress, and so can be cancelled.

    Args:
        graph: The graph to arrange.
        view: The size of the view that the result should fit.
        corner: Where the top left card goes.
        plan: A fixed placement, which leaves only the wires to be routed. It has a line of node ids for each lane, with
            a dot for an empty place.
    """
    if not graph.nodes:
        return Batch(())
    heights, exits = dict[str, float](), dict[Wire, int]()
    for index, (name, node) in enumerate(graph.nodes.items()):
        report_progress(_STAGE, index, 3 * len(graph.nodes))
        heights[name] = box_of(graph, name).size[1]
        outputs = [port.name for port in graph.ports(node)[1]]
        exits |= {wire: [*outputs, wire.source_port].index(wire.source_port) for wire in graph.outgoing[name]}
    cells = _planned(plan) if plan else _cells(graph, exits, view)
    taken = set(cells.values())
    runs = {
        wire: run
        for wire in graph.wires
        if (run := _run(cells[wire.source], cells[wire.target], exits[wire] > 0, taken))
    }
    tracks, lanes = _tracks(runs), max(lane for _, lane in taken) + 1
    lane_heights, gutters = [0.0] * (lanes + 1), [0.0] * (lanes + 1)
    for name, (_, lane) in cells.items():
        lane_heights[lane] = max(lane_heights[lane], heights[name])
    for wire, run in runs.items():
        gutters[run.gutter] = max(gutters[run.gutter], _TRACK * (tracks[wire] + 1))
    has_frames = any(one.kind == "frame" for one in graph.annotations.values())
    gap = _GUTTER + 24 if has_frames else _GUTTER
    pitches = (height + gap + gutter for height, gutter in zip(lane_heights, gutters[1:], strict=False))
    tops = list(accumulate(pitches, initial=corner[1]))
    boxes = {
        name: Box.at((corner[0] + column * _COLUMN, tops[lane]), WIDTH, heights[name])
        for name, (column, lane) in cells.items()
    }
    points: dict[Wire, tuple[Position, ...]] = dict.fromkeys(graph.points, ())
    for wire, run in runs.items():
        y = tops[run.gutter] - gap + _GUTTER / 2 - _TRACK * (tracks[wire] + 0.5)
        points[wire] = (corner[0] + run.start, y), (corner[0] + run.end, y)
    moves = (MoveNode(name, box.corner) for name, box in boxes.items())
    return Batch((*_frames(graph, boxes), *moves, *(SetPoints(*item) for item in points.items())))
