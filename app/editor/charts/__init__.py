"""The chart that every view uses, drawn by pyqtgraph.

A view describes what it shows as a `ChartSpec` (`spec`), and hands that to a `Chart` (`chart`). The chart adds what all
charts share: zooming and panning, values under the pointer (`hit_testing`, `tooltip`), the legend, the colour bar, and
`saving` it as a picture (`export`) or as numbers (`table`). Nothing here knows of networks or runs.

Only the `drawing` package imports pyqtgraph. It is loaded after the first frame, since that takes a third of a second.
"""

from .chart import Chart
from .hit_testing import Hit
from .spec import (
    GREY,
    SIGNED,
    VIRIDIS,
    Axis,
    Band,
    Bars,
    Boxes,
    ChartLayer,
    ChartSpec,
    Color,
    ColorScale,
    Image,
    Line,
    PointLabels,
    Points,
    Rule,
    Span,
    TipLine,
    Viewport,
    percent_text,
    span_of,
)

__all__ = [
    "GREY",
    "SIGNED",
    "VIRIDIS",
    "Axis",
    "Band",
    "Bars",
    "Boxes",
    "Chart",
    "ChartLayer",
    "ChartSpec",
    "Color",
    "ColorScale",
    "Hit",
    "Image",
    "Line",
    "PointLabels",
    "Points",
    "Rule",
    "Span",
    "TipLine",
    "Viewport",
    "percent_text",
    "span_of",
]
