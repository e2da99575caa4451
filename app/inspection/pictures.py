"""Values as the window draws them."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...nodes.data import DataReport
from ...nodes.declaration import IMAGE, SEQUENCE, WireType
from ...nodes.runtime.cards import SamplePlot
from ...nodes.runtime.sample_kinds.base import SampleKind
from ...nodes.runtime.sample_kinds.registry import sample_kind

Kind = Literal[
    "image",
    "maps",
    "bars",
    "classes",
    "numbers",
    "points",
    "text",
    "lines",
    "steps",
    "matrix",
    "filters",
    "gallery",
    "boundary",
    "heat",
    "words",
    "shares",
    "sizes",
    "kernels",
    "map",
    "attention",
]

OF_SEQUENCES = ("text", "lines", "steps")

NO_CLASS = -1
"""In place of a point's class, where the target is a number or has several labels."""

BRACKETS_NOTE = "Tokens in brackets are not in the vocabulary."

DETAIL = {"maps": 128, "bars": 512, "side": 64}
THUMBNAIL = {"maps": 3, "bars": 32, "side": 32}
_CARD_CHARACTERS = 300


@dataclass(frozen=True)
class Example:
    """A validation sample, as it is shown beside a point that stands for it."""

    place: int
    """The sample number under which it is watched."""
    text: str
    pixels: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Slider:
    """One entry of an autoencoder's code, with the range that it has in the data."""

    entry: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Picture:
    """Something to draw, such as what a node gives for one sample."""

    kind: Kind
    values: NDArray[Any]
    """By kind:

    maps: height×width×channels. image, filters: a stack of such. gallery: stacks of images, one below the other.
    lines, steps: steps×features. matrix: rows×columns. points: rows of x, y and class.
    boundary: height×width×classes, or ×1 for a number. heat: height×width, from 0 to 1. map: height×width.
    attention: heads×queries×keys. Otherwise a row.
    """
    total: int
    """How many channels or units there are, shown or not."""
    names: tuple[str, ...] = ()
    """Of the values, of a matrix's columns, or of classes."""
    labels: tuple[str, ...] = ()
    """Of a matrix's or gallery's rows, or of each point, filter or image."""
    beneath: NDArray[Any] | None = None
    """The image under a heat map or beside a map or kernels, the history before a forecast, or the points on a
    boundary, from 0 to 1."""
    note: str = ""
    unknown: tuple[int, ...] = ()
    """The places of the names that are words outside the vocabulary."""
    spans: tuple[tuple[float, float], ...] = ()
    """Of a boundary, across and up in the columns' own units."""
    probe: tuple[float, float] | None = None
    """Where the watched sample lies among points, or on a boundary from 0 to 1."""
    axes: tuple[str, str] = ("", "")
    """The titles of x and y."""
    quantity: str = "Activation"
    """What the values are."""
    skip: tuple[int, int] = (1, 1)
    """If the values have been thinned out, how many rows and columns each one stands for."""
    pixel: tuple[int, int] | None = None
    """The chosen row and column of a map, or of the image beside kernels."""
    receptive_field: NDArray[np.bool_] | None = None
    """The pixels of the input image that the chosen pixel of a map depends on."""
    black_and_white: tuple[float, float] | None = None
    """The values that stand for those in images. By default they are the least and the greatest."""
    threshold: float | None = None
    """Of a boundary between two classes, the second one's probability at which the decision changes."""
    examples: tuple[Example | None, ...] = ()
    """For each point, the sample that it stands for."""
    channel: int = 0
    """Which one an enlarged map is."""
    layers: tuple[str, ...] = ()
    """The paths of the network's attention layers."""
    layer: int = 0
    """Which of them this is of."""
    sliders: tuple[Slider, ...] = ()
    """The code that this was decoded from."""

    @classmethod
    def of(cls, plot: SamplePlot) -> Picture:
        """Make the picture that an input kind or a task asks for."""
        return cls(**vars(plot))

    def within(self, limits: dict[str, int]) -> Picture:
        """Cut or thin the picture to the limits of `DETAIL` or `THUMBNAIL`."""
        if self.kind == "classes":
            if len(self.values) <= limits["maps"]:
                return self
            likeliest = np.argsort(-self.values, kind="stable")[: limits["maps"]]
            return replace(self, values=self.values[likeliest], names=tuple(self.names[index] for index in likeliest))
        if self.kind in ("lines", "steps"):
            skip = math.ceil(len(self.values) / limits["bars"] / 8)
            return replace(self, values=self.values[::skip, : limits["bars"]], skip=(skip, 1))
        if self.kind in ("bars", "numbers", "text"):
            return replace(self, values=self.values[: limits["bars"]], names=self.names[: limits["bars"]])
        skip = math.ceil(max(self.values.shape[-3:-1]) / limits["side"])
        values = self.values[..., ::skip, ::skip, : limits["maps"]]
        return replace(self, values=values, names=self.names[: limits["maps"]], skip=(skip, skip))


def picture_of(wire: WireType, values: NDArray[Any], kind: SampleKind, is_image: bool = False) -> Picture:
    """Picture the values on a wire of one sample of a `kind`. With `is_image`, they are shown as an image."""
    if is_image:
        return Picture("image", values[None], values.shape[2])
    if wire.field and (plot := kind.plot(wire.field, values)):
        return Picture.of(plot)
    if wire.axes in (IMAGE, SEQUENCE):
        return Picture("maps" if wire.axes == IMAGE else "steps", values, values.shape[-1])
    names = wire.field.feature_names if wire.field else []
    return Picture("bars", values.reshape(-1), values.size, tuple(names))


def with_words(picture: Picture, words: tuple[str, ...], unknown: tuple[int, ...]) -> Picture:
    """Name the steps of a text or a sequence by these words, if it has a step for each."""
    if picture.kind not in ("text", "steps") or len(picture.values) != len(words):
        return picture
    lacking = textwrap.shorten(", ".join(dict.fromkeys(words[place] for place in unknown)), 80, placeholder=" …")
    note = f"Not in the vocabulary: {lacking}" if picture.kind == "text" else BRACKETS_NOTE
    return replace(picture, names=words, unknown=unknown, note=note if unknown else "")


def text_thumbnail(text: str) -> Picture:
    """Picture the start of a text as it was written, since its tokens may be pieces of words, in no order."""
    words = text[:_CARD_CHARACTERS].split()
    return Picture("text", np.arange(len(words)), len(words), tuple(words)).within(THUMBNAIL)


def data_thumbnail(report: DataReport | None) -> Picture | None:
    """Picture what a data node shows of itself without a run: points in the plane, some images, or a sample."""
    if report is None or report.schema is None or not report.glimpse:
        return None
    inputs, target = report.schema.inputs[0], report.schema.targets[0]
    values = np.nan_to_num(report.glimpse[inputs.port])
    if inputs.shape == (2,) and not inputs.tokens:
        classes = report.glimpse[target.port] if target.labels else np.zeros(len(values))
        return Picture("points", np.column_stack([values, classes]), 2)
    if inputs.is_picture:
        return Picture("image", values[:3], inputs.shape[2]).within(THUMBNAIL)
    if inputs.tokens and report.cards:
        return text_thumbnail(report.cards[0].facts[inputs.column])
    if plot := sample_kind(report.schema).plot(inputs, values[0]):
        return Picture.of(plot).within(THUMBNAIL)
    return Picture("bars" if len(inputs.shape) == 1 else "maps", values[0], inputs.shape[-1]).within(THUMBNAIL)
