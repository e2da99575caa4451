"""What a chart shows, as plain data. All positions are in the data's own units, and all text is plain text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....nodes.numerals import number_text

Span = tuple[float, float]
Color = str | int
"""The name of one of the theme's colours or node families, `#rrggbb`, or the number of a class."""

# Samples of viridis, by van der Walt and Smith (CC0).
VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")
SIGNED = ("validation", "canvas", "accent")
GREY = ("#000000", "#ffffff")


def percent_text(share: float) -> str:
    """Write a fraction as a percentage, such as `12.5 %`."""
    return f"{number_text(100 * share)} %"


def span_of(values: ArrayLike, margin: float = 0.04) -> Span:
    """Return the range of the finite values, widened at each end by a fraction of its length. It is never empty."""
    known = np.asarray(values, float).reshape(-1)
    known = known[np.isfinite(known)]
    if not known.size:
        return -1.0, 1.0
    low, high = float(known.min()), float(known.max())
    if high - low > 1e-9 * abs(high):
        return low - margin * (high - low), high + margin * (high - low)
    reach = 0.04 * abs(high) or 1.0
    return low - reach, high + reach


@dataclass(frozen=True)
class Axis:
    """One axis of a chart: its title, range, scale and ticks."""

    title: str = ""
    span: Span | None = None
    """The range in view until the user zooms. By default it holds all layers that are switched on."""
    log: bool = False
    names: Sequence[str] = ()
    """Categories, at 0, 1, 2 and so on. As many are written as have room, and zooming shows the others."""
    name_share: float = 0.34
    """The most of the chart's width that the names on a vertical axis may take."""
    ticks: Sequence[tuple[float, str]] = ()
    """Fixed positions with their texts."""
    text: Callable[[float], str] | None = None
    """Writes a value, for ticks and under the pointer."""
    whole: bool = False
    """Whether only whole numbers get ticks."""
    inverted: bool = False
    visible: bool = True
    grid: bool | None = None
    """By default, only a vertical axis of numbers has grid lines."""
    titled_on_screen: bool = True
    """False where the controls beside the chart name the axis. A saved chart always has the title."""

    def value_text(self, value: float) -> str:
        """Write a value as this axis does: as the name of its category, or as a number."""
        if self.names:
            return self.names[min(max(round(value), 0), len(self.names) - 1)]
        return self.text(value) if self.text else number_text(value)


@dataclass(frozen=True, eq=False, kw_only=True)
class ChartLayer:
    """What all kinds of layer have in common. Later layers are drawn over earlier ones."""

    name: str = ""
    """Its entry in the legend, which switches all layers of that name off and on together."""
    color: Color = "accent"
    opacity: float = 1.0
    pickable: bool = True
    """Whether it answers the pointer and is part of the chart's numbers. False for decoration."""
    saved: bool = True
    """Whether a saved picture has it. False for the mark on what is selected."""
    describe: Callable[[int], str] | None = None
    """The text under the pointer for an element, by its index, in place of its coordinates."""
    picture: Callable[[int], NDArray[np.uint8] | None] | None = None
    """Grey or RGB pixels to show beside that text."""
    key: object = None
    """Anything by which the view knows this layer in a `Hit`."""


@dataclass(frozen=True, eq=False)
class Line(ChartLayer):
    """A line through points. It is broken where a value is missing."""

    xs: ArrayLike
    ys: ArrayLike
    width: float = 1.5
    dashed: bool = False
    markers: bool = False


@dataclass(frozen=True, eq=False)
class Band(ChartLayer):
    """The area between two lines."""

    xs: ArrayLike
    low: ArrayLike
    high: ArrayLike


@dataclass(frozen=True, eq=False)
class Points(ChartLayer):
    """A scatter plot."""

    xs: ArrayLike
    ys: ArrayLike
    size: float = 6.0
    hollow: bool = False
    interval: tuple[ArrayLike, ArrayLike] | None = None
    """The lower and upper ends of vertical error bars."""
    labels: Sequence[str] = ()
    """A name for each point, under the pointer and in the table."""
    draggable: bool = False
    """If so, dragging a point makes the chart send `dragged` and `dropped`, and does not pan."""


@dataclass(frozen=True, eq=False)
class Bars(ChartLayer):
    """A bar at each position, from `base` to its value."""

    positions: ArrayLike
    values: ArrayLike
    horizontal: bool = False
    thickness: float = 0.76
    base: float = 0.0
    interval: tuple[ArrayLike, ArrayLike] | None = None
    """The lower and upper ends of error bars."""


@dataclass(frozen=True)
class ColorScale:
    """A colour map from `low` to `high`, through evenly spaced colours."""

    low: float
    high: float
    colors: Sequence[Color] = VIRIDIS
    title: str = ""
    text: Callable[[float], str] | None = None
    power: float = 1.0
    """Below 1, small values get more of the scale."""
    bar: bool = True
    """Whether it has a colour bar. A chart shows the last that is asked for."""


@dataclass(frozen=True, eq=False)
class Image(ChartLayer):
    """Rows×columns of numbers with a `scale`, where NaN is transparent, or rows×columns×3 or 4 of bytes without one.

    Row 0 lies at the lowest y, which is the top if that axis is inverted. An element's index counts row by row.
    """

    values: NDArray[Any]
    scale: ColorScale | None = None
    area: tuple[Span, Span] | None = None
    """Its range along x and y. By default the cells are centred on 0, 1, 2 and so on."""
    smooth: bool = False

    @property
    def spans(self) -> tuple[Span, Span]:
        """The image's range along x and along y."""
        rows, columns = self.values.shape[:2]
        return self.area or ((-0.5, columns - 0.5), (-0.5, rows - 0.5))


@dataclass(frozen=True, eq=False)
class Rule(ChartLayer):
    """A line across the whole chart, at either an x or a y."""

    x: float | None = None
    y: float | None = None
    dashed: bool = False
    width: float = 1.0
    label: str = ""
    """Written beside it where the lines of the chart leave room."""


@dataclass(frozen=True, eq=False)
class Boxes(ChartLayer):
    """Outlines that mark something, each as x, y, width and height."""

    boxes: Sequence[tuple[float, float, float, float]]
    width: float = 1.5


@dataclass(frozen=True, eq=False)
class PointLabels(ChartLayer):
    """Texts at points. One that would cover an earlier one is left out until the user zooms in."""

    xs: ArrayLike
    ys: ArrayLike
    texts: Sequence[str]
    side: Literal["centre", "left", "right", "above", "below"] = "centre"
    cell: tuple[float, float] | None = None
    """A width and height in the axes' units. A text is then written only while it fits into them."""
    size: int = 11
    backed: bool = False
    """Whether the texts have a plain ground, so that lines do not run through them."""


class TipLine(NamedTuple):
    """One line of a chart's tooltip, with a swatch if it has a colour."""

    text: str
    color: Color | None = None
    series: str = ""
    """The line is left out while the series of this name is switched off."""


@dataclass(frozen=True, eq=False)
class ChartSpec:
    """The whole description of a chart: its axes, its layers, and the texts around them."""

    title: str
    """What the chart is, for the heading and name of a saved one, and for screen readers."""
    x: Axis
    y: Axis
    layers: Sequence[ChartLayer]
    caption: str = ""
    """A few words above the chart on the screen."""
    note: str = ""
    """Written in full below the chart, on the screen and in a saved one."""
    subject: object = None
    """The user's zoom, and the series that are switched off, last as long as this stays equal."""
    square: bool = False
    """Whether a unit is as long on both axes, as pictures need."""
    shared_x: bool = False
    """Whether the pointer shows all named lines and bands at its x, and not the nearest element alone."""
    readout: Callable[[float], Sequence[TipLine]] | None = None
    """Gives those lines of text for an x, in place of the drawn values."""
    follows_zoom: bool = False
    """Whether the function that made this is asked again whenever the x range changes."""
    table: Callable[[], Iterable[Sequence[object]]] | None = None
    """Gives the chart's numbers as rows under a header, in place of those of its layers."""


@dataclass(frozen=True)
class Viewport:
    """The room that a chart has, on the screen or in a file."""

    width: int
    height: int
    x_span: Span | None = None
    """The range that the user has zoomed into."""


ChartSource = ChartSpec | Callable[[Viewport], ChartSpec | None] | None
"""A function is asked again when the size or the theme changes, and for each saved picture."""


def fixed_percent_text(share: float) -> str:
    """Write a fraction as a percentage with exactly one decimal, such as `50.0 %`."""
    return f"{100 * share:.1f} %"
