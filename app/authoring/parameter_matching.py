"""Finding the value of a setting at which a graph has about so many parameters, for a fair comparison."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from ...nodes.data import DataReport, Source
from ...nodes.declaration import DataNode, LossNode
from ...nodes.document import Graph, SetSetting
from ...nodes.lowering import analyze
from ...nodes.runtime.progress import report_progress
from .graphs import copy_of

Count = Callable[[int], int | None]
"""The graph's parameters with a setting at some value, or None if that does not fit."""

_MAX_DOUBLINGS = 20
_MAX_SKIPPED = 32
"""A width may have to be a multiple of something. So many values in a row are tried before a gap is given up."""


@dataclass(frozen=True)
class SizeOption:
    """A new `value` for a node's setting, and the number of parameters that the graph would then have."""

    node: str
    setting: str
    present: int
    value: int
    parameters: int


def _bisect(count: Count, short: int, past: int, target: int) -> list[int]:
    """Bisect to the values on either side of the target.

    The count at `short` has not reached it; `past` may not fit.
    """
    below = (count(short) or 0) < target
    while abs(past - short) > 1:
        middle = (short + past) // 2
        near = (middle + way * step for step in range(_MAX_SKIPPED) for way in (-1, 1))
        value = next((one for one in near if min(short, past) < one < max(short, past) and count(one)), None)
        if value is None and (count(past) or abs(past - short) <= 2 * _MAX_SKIPPED):
            break
        if value and ((count(value) or 0) < target) == below:
            short = value
        else:
            past = value or middle
    return [value for value in (short, past) if count(value)]


def _along(count: Count, start: int, rungs: Iterable[int], target: int) -> list[int]:
    """Return the best values in one direction. The search ends where the count passes the target, diverges or stays
    level.
    """
    last, misfit, level = start, None, 0
    for value in rungs:
        if (now := count(value)) is None:
            misfit = min(misfit or value, value)
            continue
        before, misfit = count(last) or 0, None
        if (now - target) * (before - target) <= 0:
            return _bisect(count, last, value, target) if before != target else [last]
        level = level + 1 if now == before else 0
        if abs(now - target) > abs(before - target) or level == 3:
            return [last]
        last = value
    return _bisect(count, last, misfit, target) if misfit and not level else [last]


def nearest(count: Count, present: int, target: int) -> int:
    """Return the value whose count is nearest the target. Counts must be monotonic. Ties go to the value nearest
    `present`.
    """
    found = {present}
    # A width of 0 stands for the input's, and so lies outside the order.
    if start := present or next((value for value in (1, 2, 4, 8, 16, 32, 64) if count(value) is not None), 0):
        upwards = [start * 2**power for power in range(1, _MAX_DOUBLINGS)]
        downwards = [start >> power for power in range(1, start.bit_length())]
        found |= {value for rungs in (upwards, downwards) for value in _along(count, start, rungs, target)}
    return min(found, key=lambda value: (abs((count(value) or 0) - target), abs(value - present)))


def _whole_settings(graph: Graph, name: str) -> dict[str, int]:
    """A layer's main settings that are whole numbers, with their values."""
    node = graph.nodes[name]
    kind = graph.class_of(node)
    if issubclass(kind, DataNode | LossNode):
        return {}
    values = kind.parse_leniently(node.settings).model_dump(by_alias=True)
    main = {info.name: values.get(info.name) for info in kind.declared().values() if not info.section}
    return {key: value for key, value in main.items() if type(value) is int and value >= 0}


def size_options(
    graph: Graph, nodes: Iterable[str], target: int, describe: Callable[[Source], DataReport | None]
) -> list[SizeOption]:
    """Return the best value of each setting of `nodes` that brings the graph closer to `target` parameters.

    The closest come first. The graph must be free of errors.
    """
    graph = copy_of(graph)
    own = analyze(graph, describe).parameters
    settings = [(name, *setting) for name in nodes for setting in _whole_settings(graph, name).items()]

    def sized(place: int, name: str, setting: str, present: int) -> SizeOption:
        @cache
        def count(value: int) -> int | None:
            report_progress("Counting parameters", place, len(settings))
            undo = graph.apply(SetSetting(name, setting, value))
            analysis = analyze(graph, describe)
            graph.apply(undo)
            return None if analysis.errors else analysis.parameters

        value = nearest(count, present, target)
        return SizeOption(name, setting, present, value, count(value) or own)

    found = (sized(place, *setting) for place, setting in enumerate(settings))
    closer = (one for one in found if abs(one.parameters - target) < abs(own - target))
    return sorted(closer, key=lambda one: abs(one.parameters - target))
