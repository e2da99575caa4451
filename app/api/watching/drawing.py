"""Turning mouse strokes into an image like those of the data: as large, as thick, and in the same place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Strokes = Sequence[Sequence[tuple[float, float]]]

_FINE_SIDE = 168
_PEN_SHARES = (0.04, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2, 0.25)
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


@dataclass(frozen=True)
class Hand:
    """What the data's images have in common."""

    shape: tuple[int, ...]
    paper: float
    ink: float
    extent: NDArray[Any]
    centre: NDArray[Any]
    thickness: float

    @classmethod
    def of(cls, images: NDArray[Any]) -> Hand:
        grey = images.mean(axis=3)
        paper = float(np.median(np.concatenate([grey[:, :, 0], grey[:, :, -1]], axis=None)))
        ink = float(max(np.percentile(grey, (0.5, 99.5)), key=lambda level: abs(level - paper)))
        inks = ((grey - paper) / (ink - paper or 1)).clip(0, 1)
        extents = np.array(list(map(_extent, inks)))
        # The widest samples say how wide a drawing may get, and the usual height how high.
        extent = np.maximum([np.median(extents[:, 0]), np.percentile(extents[:, 1], 75)], 1)
        centre, thickness = np.median(list(map(_centre, inks)), axis=0), np.median(list(map(_thickness, inks)))
        return cls(images.shape[1:], paper, ink, extent, centre, float(thickness))

    def _traced(self, strokes: Strokes, pen: float, shift: NDArray[Any]) -> NDArray[Any]:
        fine = max(1, _FINE_SIDE // max(self.shape[:2]))
        lines = [np.array(stroke, float)[:, ::-1] for stroke in strokes]
        low, high = np.concatenate(lines).min(axis=0), np.concatenate(lines).max(axis=0)
        room, size = np.maximum(self.extent - pen, 1), np.maximum(high - low, 1e-9)
        scale = np.minimum((room.max() / size.max()), room / size)
        canvas = Image.new("L", (self.shape[1] * fine, self.shape[0] * fine))
        draw, width = ImageDraw.Draw(canvas), max(1, round(pen * fine))
        for line in lines:
            points = [(x, y) for y, x in (((line - (low + high) / 2) * scale + self.centre + shift) * fine).tolist()]
            draw.line(points, 255, width)
            for point in points:
                draw.circle(point, (width - 1) / 2, 255)
        return np.asarray(np.asarray(canvas.reduce(fine)) / 255)

    def draw(self, strokes: Strokes) -> NDArray[Any]:
        """In the units of the images that it was made from."""
        ink, shift = np.zeros(self.shape[:2]), np.zeros(2)
        if strokes:
            pens = (share * float(self.extent.max()) for share in _PEN_SHARES)
            tried = {pen: self._traced(strokes, pen, shift) for pen in pens}
            pen = min(tried, key=lambda pen: abs(_thickness(tried[pen]) - self.thickness))
            # Its mass goes where the data's is, as far as the frame allows.
            spare = np.maximum(np.array(self.shape[:2]) - _extent(tried[pen]), 0) / 2
            off_middle = self.centre - np.array(self.shape[:2]) / 2
            ink = self._traced(
                strokes, pen, (self.centre - _centre(tried[pen]) + off_middle).clip(-spare, spare) - off_middle
            )
        return np.array(np.broadcast_to((self.paper + ink * (self.ink - self.paper))[..., None], self.shape))
