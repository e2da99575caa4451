"""A graph's whole figure: its panels packed onto one sheet, with a key and the user's notes beneath."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, count

from ...nodes.document import Graph
from ...nodes.lowering import Analysis
from ...nodes.numerals import counted
from ..formatting import count_text
from .card_styles import DETAIL, FAULT
from .diagram import Panel, panels_of
from .drawing import INK, MUTED, Drawing, Point
from .panels import panel_drawing
from .text_metrics import wrapped

_HEADING, _PADDING, _APART = 11.5, 12, 14
_PROPORTION = 1.5
"""The width by the height that suits the top of a page."""


class _Tile:
    """A panel under its heading."""

    def __init__(self, panel: Panel, body: Drawing, inset: bool) -> None:
        self._body, self._inset, self._heading = body, inset, Drawing()
        y, room = _PADDING - 4.0, max(body.width, 150)
        heading = " ".join(filter(None, [f"({panel.letter})" if panel.letter else "", panel.title, panel.repeats]))
        for line in wrapped(heading, _HEADING, room, 4, bold=True):
            y = y + _HEADING + 2
            self._heading.write((0, y), line, _HEADING, bold=True)
        for line in wrapped(panel.about, DETAIL, room, 3):
            y = y + DETAIL + 3
            self._heading.write((0, y), line, DETAIL, MUTED)
        self._body_top = y + 11
        content = max([body.width, *(mark.bounds[2] for mark in self._heading.marks)])
        self.width = content + _PADDING * (2 if inset else 0.5)
        self.height = self._body_top + body.height + _PADDING

    def draw(self, sheet: Drawing, left: float, top: float, width: float) -> None:
        heading_left = body_left = left
        if self._inset:
            sheet.box((left, top, left + width, top + self.height), "#fcfcfd", "#c9ced8", 7, 0.7)
            heading_left, body_left = left + _PADDING, left + (width - self._body.width) / 2
        sheet.place(self._heading, heading_left, top)
        sheet.place(self._body, body_left, top + self._body_top)


def _stacks(tiles: Sequence[_Tile], height: float) -> list[list[_Tile]]:
    """In reading order, down and then across."""
    stacks, room = list[list[_Tile]](), 0.0
    for tile in tiles:
        if tile.height > room:
            stacks.append([])
            room = height + 0.5
        stacks[-1].append(tile)
        room -= tile.height + _APART
    return stacks


def _extent(stacks: list[list[_Tile]]) -> Point:
    width = sum(max(tile.width for tile in stack) + _APART for stack in stacks) - _APART
    return width, max(sum(tile.height + _APART for tile in stack) for stack in stacks) - _APART


def _packed(tiles: Sequence[_Tile]) -> Drawing:
    """In stacks of the height at which all prints largest, and wastes the least room."""
    sums = (accumulate(tile.height + _APART for tile in tiles[start:]) for start in range(min(len(tiles), 12)))
    heights = sorted({total - _APART for totals in sums for total in totals})

    def cost(stacks: list[list[_Tile]]) -> float:
        width, height = _extent(stacks)
        return max(width, height * _PROPORTION) * math.sqrt(width * height)

    sheet, x = Drawing(), 0.0
    for stack in min((_stacks(tiles, height) for height in heights), key=cost):
        y, width = 0.0, max(tile.width for tile in stack)
        for tile in stack:
            tile.draw(sheet, x, y, width)
            y += tile.height + _APART
        x += width + _APART
    return sheet.cropped()


def _key(panels: list[Panel], analysis: Analysis, joints: bool) -> str:
    flows = [flow for panel in panels for flow in panel.flows]
    total = counted(analysis.parameters, "parameter")
    sentences = {
        f"{total}, {count_text(analysis.flops)} FLOPs per sample.": analysis.flops and not analysis.errors,
        "Boxes give their parameters at the top right.": analysis.parameters,
        "Wires give one sample's shape.": any(flow.shape for flow in flows),
        "Dashed wires carry targets.": any(end.is_target for flow in flows for end in flow.ends),
        "A wire continues at the circle with the same number.": joints,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def figure_of(graph: Graph, analysis: Analysis, name: str) -> Drawing:
    """Draw the whole figure of a graph, titled `name`."""
    panels, numbers = panels_of(graph, analysis, name), count(1)
    sheet = _packed([_Tile(panel, panel_drawing(panel, numbers), panel is not panels[0]) for panel in panels])
    paragraphs = [(_key(panels, analysis, next(numbers) > 1), MUTED)]
    if any(card.faulty for panel in panels for card in panel.cards.values()):
        paragraphs.append(("A red box has a problem, so shapes and counts after it are unknown.", FAULT))
    for panel in panels:
        paragraphs += [(f"({panel.letter}) {note}" if panel.letter else note, INK) for note in panel.notes]
    y = sheet.height + 2
    for text, color in paragraphs:
        y += 4
        for line in (line for part in text.splitlines() for line in wrapped(part, DETAIL, max(sheet.width, 220), 40)):
            y = y + DETAIL + 2.5
            sheet.write((0, y), line, DETAIL, color)
    return sheet.cropped(8)
