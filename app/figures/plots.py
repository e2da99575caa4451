"""A pair of axes to draw numbers on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...nodes.numerals import number_text
from .drawing import INK, MUTED, WHITE, Drawing, Point
from .text_metrics import elided, width_of

BLUE, PALE_BLUE, ORANGE, GREY = "#1463cf", "#cfe0f6", "#c25a00", "#7c8598"
_GRID, _SIZE = "#e6e9ef", 11
_WIDEST = 1e30


def _tick_text(value: float) -> str:
    return number_text(value, 6)


class _Scale:
    """An axis that spans the finite ones of some values, with its ticks."""

    def __init__(self, values: Sequence[ArrayLike], ticks: int, margin: float, log: bool, whole: bool = False) -> None:
        self._log = log
        known = self._along(np.concatenate([np.ravel(one) for one in values]))
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
        room = margin * (high - low) if high - low > 1e-6 * abs(high) else 0.1 * abs(high) or 1
        self._low, self._high = low - room, high + room
        rough = max((self._high - self._low) / ticks, 1 if log or whole else 0)
        power = 10 ** math.floor(math.log10(rough))
        step = power * next(factor for factor in (1, 2, 5, 10) if 1.2 * factor * power >= rough)
        places = (step * count for count in range(math.ceil(self._low / step), math.floor(self._high / step) + 1))
        self.ticks = [10.0**place if log else float(f"{place:.12g}") for place in places]

    def _along(self, values: ArrayLike) -> NDArray[Any]:
        kept = np.clip(np.asarray(values, float), -_WIDEST, _WIDEST)
        return np.asarray(np.log10(np.maximum(kept, 1 / _WIDEST)) if self._log else kept)

    def shares(self, values: ArrayLike) -> NDArray[Any]:
        return np.asarray(np.clip((self._along(values) - self._low) / (self._high - self._low), 0, 1))


class Plot:
    """A pair of axes that draws into `drawing`.

    Args:
        size: The width and height of the whole plot.
        xs: Arrays whose values the x axis must span.
        ys: The same for the y axis.
        x_title: The title of the x axis.
        y_title: The title of the y axis.
        log: Whether the y axis is logarithmic.
        counts: Whether the x ticks are whole numbers.
        headroom: Extra space at the top, for `markers`.
    """

    def __init__(
        self,
        size: Point,
        xs: Sequence[ArrayLike],
        ys: Sequence[ArrayLike],
        x_title: str = "",
        y_title: str = "",
        *,
        log: bool = False,
        counts: bool = False,
        headroom: float = 0,
    ) -> None:
        self.drawing = drawing = Drawing([], *size)
        self._x = _Scale(xs, max(3, round(size[0] / 90)), 0.02, False, counts)
        self._y = _Scale(ys, max(3, round(size[1] / 50)), 0.05, log)
        self._left = 8 + max([22, *(width_of(_tick_text(tick), _SIZE) for tick in self._y.ticks)])
        self._right, self._top = size[0] - 18, (26 if y_title else 8) + headroom
        self._bottom, self._key_right = size[1] - (36 if x_title else 20), size[0] - 18
        for tick in self._y.ticks:
            y = self._at_height(tick)
            drawing.line([(self._left, y), (self._right, y)], _GRID)
            drawing.write((self._left - 6, y + 4), _tick_text(tick), _SIZE, MUTED, "end")
        drawing.line([(self._left, self._bottom), (self._right, self._bottom)], GREY)
        for tick in self._x.ticks:
            x = self._at_width(tick)
            drawing.line([(x, self._bottom), (x, self._bottom + 4)], GREY)
            middle = min(x, size[0] - width_of(_tick_text(tick), _SIZE) / 2)
            drawing.write((middle, self._bottom + 16), _tick_text(tick), _SIZE, MUTED, "middle")
        at = (self._left + self._right) / 2, size[1] - 4
        drawing.write(at, elided(x_title, _SIZE, size[0] - self._left), _SIZE, MUTED, "middle")
        y_title = elided(y_title, _SIZE + 1, 0.5 * size[0], True)
        drawing.write((0, 13), y_title, _SIZE + 1, bold=True)
        self._title_right = width_of(y_title, _SIZE + 1, True)

    def _at_width(self, x: float) -> float:
        return self._left + float(self._x.shares(x)) * (self._right - self._left)

    def _at_height(self, y: float) -> float:
        return self._bottom - float(self._y.shares(y)) * (self._bottom - self._top)

    def _runs(self, xs: ArrayLike, ys: ArrayLike) -> list[list[Point]]:
        """The stretches of finite points."""
        across = self._left + self._x.shares(xs) * (self._right - self._left)
        down = self._bottom - self._y.shares(ys) * (self._bottom - self._top)
        runs: list[list[Point]] = [[]]
        for x, y in zip(across.tolist(), down.tolist(), strict=True):
            if math.isfinite(x + y):
                runs[-1].append((x, y))
            else:
                runs.append([])
        return [run for run in runs if run]

    def line(self, xs: ArrayLike, ys: ArrayLike, color: str, weight: float = 1.6, dashed: bool = False) -> None:
        """Draw a curve, which has a gap wherever a value is NaN."""
        for run in self._runs(xs, ys):
            if len(run) > 1:
                self.drawing.line(run, color, weight, dashed=dashed)
            else:
                self.drawing.dot(run[0], 2, color)

    def dots(self, xs: ArrayLike, ys: ArrayLike, color: str, radius: float, rim: str = "") -> None:
        """Draw a scatter of points, outlined in the colour `rim` if that is given."""
        for point in (point for run in self._runs(xs, ys) for point in run):
            self.drawing.dot(point, radius, color, rim)

    def band(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike, color: str) -> None:
        """Fill the area between two curves."""
        for low, high in zip(self._runs(xs, lows), self._runs(xs, highs), strict=False):
            self.drawing.polygon([*low, *reversed(high)], color)

    def hline(self, y: float, color: str) -> None:
        """Draw a dashed horizontal line."""
        self.drawing.line([(self._left, self._at_height(y)), (self._right, self._at_height(y))], color, dashed=True)

    def markers(self, xs: Sequence[float]) -> None:
        """Draw vertical lines, numbered from 1 in the `headroom`. Those that stand close share a label."""
        groups: list[list[tuple[int, float]]] = []
        for number, x in enumerate(map(self._at_width, xs), start=1):
            self.drawing.line([(x, self._top - 2), (x, self._bottom)], MUTED, 0.7)
            if not groups or x - groups[-1][0][1] > width_of(f"{number}–{number}", 10) + 12:
                groups.append([])
            groups[-1].append((number, x))
        for group in groups:
            (first, x), last = group[0], group[-1][0]
            label = str(first) if first == last else f"{first}–{last}"
            half = max(width_of(label, 10) / 2 + 4, 7.5)
            self.drawing.box((x - half, self._top - 17, x + half, self._top - 2), INK, radius=7.5)
            self.drawing.write((x, self._top - 6), label, 10, WHITE, "middle")

    def legend(self, *entries: tuple[str, str, bool]) -> None:
        """Draw a legend, as far as it fits. Each entry is a name, a colour, and whether its line is dashed."""
        for name, color, dashed in reversed(entries):
            left = self._key_right - width_of(name, _SIZE)
            if left - 24 > self._title_right:
                self.drawing.write((left, 13), name, _SIZE, MUTED)
                self.drawing.line([(left - 16, 9), (left - 4, 9)], color, 2, dashed=dashed)
                self._key_right = left - 23
