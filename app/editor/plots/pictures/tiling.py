"""Many tiles of one size as a single image, so that a live chart has one item to renew."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...charts import ColorScale, Image, Line, PointLabels
from ...charts.table import table_float

_MIN_SIDE = 12
"""Smaller tiles are enlarged to about this many cells, so that a gap of one cell stays narrow beside them."""
_CAPTION_PIXELS = 17


@dataclass(frozen=True)
class ImageTiling:
    """A grid of tiles of one size. Positions are in the cells of the whole image, from its top left corner."""

    count: int
    height: int
    width: int
    columns: int
    headroom: int = 0
    """The further cells above each tile, for its caption."""

    @classmethod
    def fitted(
        cls, shape: Sequence[int], width: float, height: float, captioned: bool = False, run: int = 1
    ) -> ImageTiling:
        """The arrangement in which a stack of this shape is largest within so many pixels.

        Each `run` tiles belong together, and stay in one row.
        """
        count, tile_height, tile_width = shape[:3]
        caption = _CAPTION_PIXELS if captioned else 0

        def pixels_a_cell(tiling: ImageTiling) -> float:
            return min(width / tiling.size[1], (height - caption * tiling.rows) / tiling.size[0])

        choices = (cls(count, tile_height, tile_width, columns) for columns in range(run, count + 1, run))
        best = max(choices, key=pixels_a_cell)
        headroom = math.ceil(caption / max(pixels_a_cell(best), 0.1))
        return replace(best, headroom=min(headroom, 2 * best.zoom * tile_height))

    @property
    def rows(self) -> int:
        """The number of rows of tiles."""
        return math.ceil(self.count / self.columns)

    @property
    def zoom(self) -> int:
        """How many cells a value takes along each side."""
        return math.ceil(_MIN_SIDE / max(self.height, self.width))

    @property
    def gap(self) -> int:
        """The cells between two tiles."""
        side = max(self.height, self.width)
        # The few large cells of a small kernel would run together across a narrow gap.
        return max(1, round(side * self.zoom / (4 if side <= 5 else 12)))

    @property
    def pitch(self) -> tuple[int, int]:
        """The cells from one tile to the next, down and across."""
        return self.height * self.zoom + self.gap + self.headroom, self.width * self.zoom + self.gap

    @property
    def size(self) -> tuple[int, int]:
        """The height and width of the whole image."""
        return self.rows * self.pitch[0] - self.gap, self.columns * self.pitch[1] - self.gap

    def corner(self, tile: int) -> tuple[int, int]:
        """Return the x and y of a tile's top left corner."""
        row, column = divmod(tile, self.columns)
        return column * self.pitch[1], row * self.pitch[0] + self.headroom

    def _corners(self) -> NDArray[Any]:
        return np.array([self.corner(tile) for tile in range(self.count)], float)

    def centre(self, tile: int, row: int, column: int) -> tuple[float, float]:
        """Return the x and y of one value."""
        left, top = self.corner(tile)
        return left + (column + 0.5) * self.zoom, top + (row + 0.5) * self.zoom

    def locate(self, index: int) -> tuple[int, int, int] | None:
        """Return the tile, row and column at an element of the whole image, or None between the tiles."""
        y, x = divmod(index, self.size[1])
        tile = y // self.pitch[0] * self.columns + x // self.pitch[1]
        left, top = self.corner(tile)
        row, column = (y - top) // self.zoom, (x - left) // self.zoom
        is_inside = tile < self.count and 0 <= row < self.height and column < self.width
        return (tile, row, column) if is_inside else None

    def _joined(self, tiles: NDArray[Any]) -> NDArray[Any]:
        if tiles.ndim == 3:
            whole = np.full(self.size, np.nan, np.float32)
        else:
            whole = np.zeros((*self.size, 4), np.uint8)
            tiles = np.concatenate([tiles, np.full((*tiles.shape[:3], 1), 255, np.uint8)], axis=3)
        for place, tile in enumerate(tiles.repeat(self.zoom, 1).repeat(self.zoom, 2)):
            left, top = self.corner(place)
            whole[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
        return whole

    def image(self, tiles: NDArray[Any], scale: ColorScale | None, describe: Callable[[int, int, int], str]) -> Image:
        """Join a stack of numbers with a scale, or of RGB bytes. `describe` gets a tile, a row and a column."""

        def describe_element(index: int) -> str:
            place = self.locate(index)
            return describe(*place) if place else ""

        area = (0, self.size[1]), (0, self.size[0])
        return Image(self._joined(tiles), scale, area, describe=describe_element, key=self)

    def frames(self) -> Line:
        """Return the tiles' outlines, for those whose colours may be close to the background."""
        corners = self._corners()
        xs = corners[:, :1] + np.array([0, 1, 1, 0, 0, np.nan]) * self.width * self.zoom
        ys = corners[:, 1:] + np.array([0, 0, 1, 1, 0, np.nan]) * self.height * self.zoom
        return Line(xs.reshape(-1), ys.reshape(-1), width=1, color="faint", opacity=0.6, pickable=False)

    def captions(self, texts: Sequence[str]) -> PointLabels:
        """Return a label above each tile."""
        corners = self._corners()
        return PointLabels(corners[:, 0] + self.width * self.zoom / 2, corners[:, 1], texts, "above", color="muted")


def tile_rows(tiles: NDArray[Any], names: Sequence[str], skip: tuple[int, int]) -> Iterator[Sequence[object]]:
    """Yield the numbers of a stack of images, as a table with a row for each value."""
    yield ["tile", "row", "column", *(["value"] if tiles.shape[3] == 1 else ["red", "green", "blue"])]
    for tile, row, column in np.ndindex(*tiles.shape[:3]):
        values = [table_float(value) for value in tiles[tile, row, column].tolist()]
        yield [names[tile], row * skip[0] + 1, column * skip[1] + 1, *values]
