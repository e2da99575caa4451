"""A picture as a list of shapes and texts, from which every format is written. A unit is 1/96 of an inch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .text_metrics import single_line, width_of

Point = tuple[float, float]
Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Anchor = Literal["start", "middle", "end"]

INK, MUTED, WHITE = "#1b1f29", "#505868", "#ffffff"
DASH = 4.0, 3.0
_ROUND = 0.5523
"""How far towards a corner the handles of a curve lie that makes a quarter of a circle."""


@dataclass(frozen=True)
class Shape:
    """A path of lines and curves. An empty `fill` or `stroke` means none."""

    start: Point
    steps: Sequence[Sequence[Point]]
    """One point for a line, and three for a cubic curve."""
    closed: bool = False
    fill: str = ""
    stroke: str = ""
    weight: float = 1.0
    dashed: bool = False

    def moved(self, across: float, down: float) -> Shape:
        """Return a translated copy."""
        steps = [[(x + across, y + down) for x, y in step] for step in self.steps]
        return replace(self, start=(self.start[0] + across, self.start[1] + down), steps=steps)

    @property
    def bounds(self) -> Bounds:
        """The bounding box of all points, including the handles of curves."""
        xs, ys = zip(self.start, *(point for step in self.steps for point in step), strict=True)
        return min(xs), min(ys), max(xs), max(ys)


@dataclass(frozen=True)
class Text:
    """One line of text, anchored at `x`."""

    x: float
    y: float
    """The height of the baseline."""
    text: str
    size: float
    color: str = INK
    anchor: Anchor = "start"
    bold: bool = False
    italic: bool = False

    def moved(self, across: float, down: float) -> Text:
        """Return a translated copy."""
        return replace(self, x=self.x + across, y=self.y + down)

    @property
    def width(self) -> float:
        """The estimated width."""
        return width_of(self.text, self.size, self.bold)

    def left(self, width: float) -> float:
        """Return the left edge that the text has at this width."""
        return self.x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]

    @property
    def bounds(self) -> Bounds:
        """The estimated bounding box."""
        width = self.width
        left = self.left(width)
        return left, self.y - 0.76 * self.size, left + width, self.y + 0.22 * self.size


def _toward(start: Point, end: Point, distance: float) -> Point:
    share = distance / (math.dist(start, end) or 1)
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _rounded(points: Sequence[Point], radius: float) -> list[Sequence[Point]]:
    """The steps from the first point to just past the last corner."""
    steps: list[Sequence[Point]] = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        reach = min(radius, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        handles = (_toward(corner, end, reach * (1 - _ROUND)) for end in (before, after))
        curve = [[_toward(corner, before, reach)], [*handles, _toward(corner, after, reach)]]
        steps += curve if reach else [[corner]]
    return steps


@dataclass
class Drawing:
    """A list of shapes and texts, with methods that add to it."""

    marks: list[Shape | Text] = field(default_factory=list)
    """Later ones cover earlier ones."""
    width: float = 0
    height: float = 0

    def box(
        self, bounds: Bounds, fill: str, stroke: str = "", radius: float = 0, weight: float = 1, dashed: bool = False
    ) -> None:
        """Add a rectangle, whose corners are rounded by `radius`."""
        left, top, right, bottom = bounds
        corners = [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        steps = _rounded(corners, radius)
        self.marks.append(Shape(steps[0][0], steps[1:], True, fill, stroke, weight, dashed))

    def line(
        self, points: Sequence[Point], stroke: str, weight: float = 1, radius: float = 0, dashed: bool = False
    ) -> None:
        """Add a polyline, whose corners are rounded by `radius`."""
        self.marks.append(
            Shape(points[0], [*_rounded(points, radius), [points[-1]]], False, "", stroke, weight, dashed)
        )

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        """Add a filled polygon."""
        self.marks.append(Shape(points[0], [[point] for point in points[1:]], True, fill))

    def dot(self, centre: Point, radius: float, fill: str, stroke: str = "") -> None:
        """Add a circle."""
        x, y = centre
        self.box((x - radius, y - radius, x + radius, y + radius), fill, stroke, radius)

    def arrow(self, points: Sequence[Point], color: str, dashed: bool = False) -> None:
        """Add a polyline with an arrowhead at its last point."""
        tip = points[-1]
        x, y = base = _toward(tip, points[-2], 5.5)
        across, down = (tip[1] - y) / 2.2, (x - tip[0]) / 2.2
        self.line([*points[:-1], base], color, radius=5, dashed=dashed)
        self.polygon([tip, (x + across, y + down), (x - across, y - down)], color)

    def write(
        self,
        at: Point,
        text: str,
        size: float,
        color: str = INK,
        anchor: Anchor = "start",
        *,
        bold: bool = False,
        italic: bool = False,
    ) -> None:
        """Add a line of text with its baseline at `at`, unless it is blank."""
        if text := single_line(text):
            self.marks.append(Text(*at, text, size, color, anchor, bold, italic))

    def place(self, other: Drawing, left: float, top: float) -> None:
        """Add all of another drawing, translated."""
        self.marks += [mark.moved(left, top) for mark in other.marks]

    def cropped(self, margin: float = 0) -> Drawing:
        """Return a copy that starts at the origin, and is as large as its contents and the margin."""
        lefts, tops, rights, bottoms = zip(*[mark.bounds for mark in self.marks] or [(0, 0, 0, 0)], strict=True)
        left, top = math.floor(min(lefts) - margin), math.floor(min(tops) - margin)
        found = Drawing([], math.ceil(max(rights) + margin) - left, math.ceil(max(bottoms) + margin) - top)
        found.place(self, -left, -top)
        return found
