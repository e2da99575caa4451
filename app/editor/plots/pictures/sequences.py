"""A series with its forecast, and a text with its words tinted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtGui import QFontMetricsF

from .....nodes.numerals import number_text
from ....inspection.pictures import Picture
from ...charts import Axis, Band, ChartLayer, ChartSpec, ColorScale, Image, Line, PointLabels, Rule
from ...charts.colors import blend
from ...widgets.theme import font
from .options import ACROSS, BAR_WIDTH, DOWN, PictureOptions

_WORD_SIZES = (13, 12, 11, 10, 9)
_WORD_GAP, _WORD_PADDING, _LINE_PADDING = 3, 8, 9
_HISTORY_IN_HORIZONS, _MIN_HISTORY = 3, 36


def lines_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a series' past, or its forecast after its history. The last known step is 0."""
    curves = dict(zip(picture.names, picture.values.T, strict=False))
    xs = np.arange(len(picture.values)) * picture.skip[0] + 1
    if "past" in curves:
        past = Line(xs - xs[-1], curves["past"], name="past", color="validation")
        return ChartSpec("Past", Axis("Step", whole=True), Axis("z-score"), [past], shared_x=True)
    layers: list[ChartLayer] = []
    if picture.beneath is not None:
        history = picture.beneath[-max(_HISTORY_IN_HORIZONS * len(xs), _MIN_HISTORY) :]
        layers.append(Rule(x=0, dashed=True, color="faint", pickable=False))
        layers.append(Line(np.arange(len(history)) + 1 - len(history), history, name="history", color="muted"))
    if (curves["low"] != curves["high"]).any():
        layers.append(Band(xs, curves["low"], curves["high"], name="interval", opacity=0.24))
    if np.isfinite(curves["true"]).any():
        layers.append(Line(xs, curves["true"], name="true", color="validation"))
    layers.append(Line(xs, curves["predicted"], name="predicted"))
    return ChartSpec("Forecast", Axis("Steps ahead", whole=True), Axis(picture.quantity), layers, shared_x=True)


def _flow(words: Sequence[str], size: int, width: int) -> list[tuple[int, int, int]]:
    """Break words into lines. Returns each one's line, left edge and width."""
    metrics, boxes, line, left = QFontMetricsF(font(size)), [], 0, 0
    for word in words:
        taken = min(math.ceil(metrics.horizontalAdvance(word)) + _WORD_PADDING, width)
        if left + taken > width:
            line, left = line + 1, 0
        boxes.append((line, left, taken))
        left += taken + _WORD_GAP
    return boxes


def words_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a text in the largest letters that fit. Saliency tints each word, and unknown words are grey."""
    words, is_tinted = picture.names or ("",), picture.kind == "words"
    values = picture.values if picture.names else np.zeros(1)
    has_bar = is_tinted and options.width > 3 * BAR_WIDTH
    width = max(int(options.width) - (BAR_WIDTH if has_bar else 0), 40)
    for size in _WORD_SIZES:
        boxes, pitch = _flow(words, size, width), size + _LINE_PADDING + _WORD_GAP
        if (boxes[-1][0] + 1) * pitch <= options.height:
            break
    # The word under each pixel, or -1.
    owners = np.full(((boxes[-1][0] + 1) * pitch, width), -1)
    for place, (line, left, taken) in enumerate(boxes):
        owners[line * pitch : (line + 1) * pitch - _WORD_GAP, left : left + taken] = place

    def describe(index: int) -> str:
        place = int(owners.flat[index])
        fact = f"Saliency: {number_text(float(values[place]), 2)}" if is_tinted else f"Token id: {values[place]}"
        return "\n".join([words[place], fact, *(["Not in the vocabulary"] if place in picture.unknown else [])])

    colors = [blend("canvas", "validation", 0.55), "canvas", blend("canvas", "accent", 0.55)]
    tints = np.append(values if is_tinted else np.zeros(len(words)), np.nan)[owners]
    scale = ColorScale(-1, 1, colors, "Saliency", bar=has_bar)
    layers: list[ChartLayer] = [Image(tints, scale, ((0, width), (0, len(owners))), describe=describe)]
    for is_unknown, tint in ((False, "text"), (True, "faint")):
        places = [place for place in range(len(words)) if (place in picture.unknown) == is_unknown]
        xs = [boxes[place][1] + boxes[place][2] / 2 for place in places]
        ys = [(boxes[place][0] + 0.5) * pitch - _WORD_GAP / 2 for place in places]
        layers.append(PointLabels(xs, ys, [words[place] for place in places], size=size, color=tint))
    rows = [("token", "saliency" if is_tinted else "id"), *zip(words, values.tolist(), strict=True)]
    y_axis = replace(DOWN, span=(0, max(len(owners), options.height)))
    return ChartSpec("Word saliency" if is_tinted else "Text", ACROSS, y_axis, layers, table=lambda: rows)
