"""Turning strokes or a sketch into an image like those of the data: as large, as thick, and in the same place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...nodes.runtime.inputs.images import Pixels

Strokes = Sequence[Sequence[tuple[float, float]]]

_FINE_SIDE = 168
_SMALL_SIDE = 16
"""Up to this size, images leave no margin around their figures."""
_PEN_SHARES = (0.04, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35)
"""Of the drawing's height."""


def _thickness(ink: NDArray[Any]) -> float:
    """Area over half the outline, which for strokes is their width."""
    framed = np.pad(ink, 1)
    outline = np.hypot(np.diff(framed, axis=0)[:, 1:], np.diff(framed, axis=1)[1:]).sum()
    return float(2 * ink.sum() / max(outline, 1e-9))


def _centre(ink: NDArray[Any]) -> NDArray[Any]:
    """Of mass, as y and x from the image's corner."""
    return np.asarray((np.indices(ink.shape) * ink).sum(axis=(1, 2)) / max(ink.sum(), 1e-9) + 0.5)


def _extent(ink: NDArray[Any]) -> list[int]:
    return [int(np.ptp(places)) + 1 if places.size else 0 for places in np.nonzero(ink > 0.25)]


def _paper(greys: NDArray[Any]) -> float:
    return float(np.median(greys[..., [0, -1]]))


def _is_plain(inks: NDArray[Any]) -> bool:
    """Whether the left and right edges are mostly bare, which those of photographs are not."""
    return bool(np.mean(np.abs(inks[..., [0, -1]]) < 0.15) > 0.75)


@dataclass(frozen=True)
class ImageStyle:
    """What the data's images have in common."""

    shape: tuple[int, ...]
    paper: float
    ink: float
    extent: NDArray[Any]
    centre: NDArray[Any]
    thickness: float
    min_ink: float
    """How much the lighter images hold."""
    on_paper: bool
    """Whether they are grey figures on one plain background."""

    @classmethod
    def of(cls, images: NDArray[Any]) -> ImageStyle:
        """Measure the style of some encoded images."""
        grey = images.mean(axis=3)
        paper = _paper(grey)
        ink = float(max(np.percentile(grey, (0.5, 99.5)), key=lambda level: abs(level - paper)))
        inks = ((grey - paper) / (ink - paper or 1)).clip(0, 1)
        extents = np.array(list(map(_extent, inks)))
        # The widest samples say how wide a drawing may get, and the usual height how high.
        extent = np.maximum([np.median(extents[:, 0]), np.percentile(extents[:, 1], 75)], 1)
        centre, thickness = np.median(list(map(_centre, inks)), axis=0), np.median(list(map(_thickness, inks)))
        least = float(np.percentile(inks.sum(axis=(1, 2)), 20))
        on_paper = _is_plain((grey - paper) / (ink - paper or 1)) and not np.ptp(images, axis=3).any()
        return cls(images.shape[1:], paper, ink, extent, centre, float(thickness), least, on_paper)

    @classmethod
    def assumed(cls, step: Pixels) -> ImageStyle:
        """Guess the style from the images' mean and deviation alone: centred figures, as in sets of digits."""
        shape, size = step.shape, np.array(step.shape[:2], float)
        background = 0 if step.mean < step.white / 2 else step.white
        mean_ink = max(abs(step.mean - background), 1e-6)
        # Pixels that are either paper or ink would have this contrast. Soft edges make the real one a little higher.
        contrast = min(1.25 * (mean_ink + step.scale**2 / mean_ink), step.white)
        levels = background, background - contrast if background else contrast
        paper, ink = ((level - step.mean) / step.scale for level in levels)
        coverage = mean_ink / contrast
        extent = size * ((1, 0.75) if size.max() <= _SMALL_SIDE else (0.72, 0.6))
        total_ink = coverage * float(size.prod())
        # The strokes of a digit are about twice as long as it is high.
        thickness = float(min(total_ink / (2 * extent[0]), 0.2 * extent[0]))
        on_paper = shape[2] == 1 and coverage < 1 / 3
        return cls(shape, paper, ink, extent, size / 2, thickness, 0.85 * total_ink * on_paper, on_paper)

    @property
    def _fine(self) -> int:
        return max(1, _FINE_SIDE // max(self.shape[:2]))

    def _scale(self, size: NDArray[Any], pen: float) -> NDArray[Any]:
        room, size = np.maximum(self.extent - pen, 1), np.maximum(size, 1e-9)
        return np.asarray(np.minimum(room.max() / size.max(), room / size))

    def _traced(self, strokes: Strokes, pen: float, shift: NDArray[Any]) -> NDArray[Any]:
        lines = [np.array(stroke, float)[:, ::-1] for stroke in strokes]
        low, high = np.concatenate(lines).min(axis=0), np.concatenate(lines).max(axis=0)
        fine, scale = self._fine, self._scale(high - low, pen)
        canvas = Image.new("L", (self.shape[1] * fine, self.shape[0] * fine))
        draw, width = ImageDraw.Draw(canvas), max(1, round(pen * fine))
        for line in lines:
            points = [(x, y) for y, x in (((line - (low + high) / 2) * scale + self.centre + shift) * fine).tolist()]
            draw.line(points, 255, width)
            for point in points:
                draw.circle(point, (width - 1) / 2, 255)
        return np.asarray(np.asarray(canvas.reduce(fine)) / 255)

    def _copied(self, figure: NDArray[Any], pen: float, shift: NDArray[Any]) -> NDArray[Any]:
        """The pen adds to the width that the figure's lines have."""
        fine, size = self._fine, np.array(figure.shape)
        size = np.maximum(size * self._scale(size, pen) * fine, 1).round().astype(int)
        top, left = ((self.centre + shift) * fine - size / 2).round().astype(int).tolist()
        canvas = Image.new("F", (self.shape[1] * fine, self.shape[0] * fine))
        canvas.paste(Image.fromarray(figure).resize((size[1], size[0]), Image.Resampling.BOX), (left, top))
        reach = round(pen * fine / 2)
        ink = np.pad(np.asarray(canvas), reach)
        for axis in (0, 1):
            ink = sliding_window_view(ink, 2 * reach + 1, axis).max(axis=-1)
        return np.asarray(ink.reshape(self.shape[0], fine, self.shape[1], fine).mean(axis=(1, 3)))

    def _matched(self, inked: Callable[[float, NDArray[Any]], NDArray[Any]], shares: Sequence[float]) -> NDArray[Any]:
        tried = {pen: inked(pen, np.zeros(2)) for pen in (share * float(self.extent.max()) for share in shares)}
        pen = min(tried, key=lambda pen: abs(_thickness(tried[pen]) - self.thickness))
        # A short figure, such as a plain 1, would else have less ink than any in the data.
        pen = max(pen, min(tried, key=lambda pen: abs(tried[pen].sum() - self.min_ink)))
        # Its mass goes where the data's is, as far as the frame allows.
        spare = np.maximum(np.array(self.shape[:2]) - _extent(tried[pen]), 0) / 2
        off_middle = self.centre - np.array(self.shape[:2]) / 2
        return inked(pen, (self.centre - _centre(tried[pen]) + off_middle).clip(-spare, spare) - off_middle)

    def _in_units(self, ink: NDArray[Any]) -> NDArray[Any]:
        return np.array(np.broadcast_to((self.paper + ink * (self.ink - self.paper))[..., None], self.shape))

    def draw(self, strokes: Strokes) -> NDArray[Any]:
        """Draw strokes in this style, in the units of the images that it was made from."""
        ink = self._matched(partial(self._traced, strokes), _PEN_SHARES) if strokes else np.zeros(self.shape[:2])
        return self._in_units(ink)

    def invert(self, grey: NDArray[Any]) -> NDArray[Any] | None:
        """Redraw a dark figure on light paper if the data's are light on dark, or the reverse. Otherwise None."""
        paper = _paper(grey)
        depth = float(max(grey.min() - paper, grey.max() - paper, key=abs))
        if not self.on_paper or depth * (self.ink - self.paper) >= 0:
            return None
        ink = (grey - paper) / depth
        if not _is_plain(ink):
            return None
        rows, columns = np.nonzero(ink > 0.4)
        figure = np.where(ink > 0.15, ink, 0)[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        return self._in_units(self._matched(partial(self._copied, figure.astype(np.float32)), (0, *_PEN_SHARES)))
