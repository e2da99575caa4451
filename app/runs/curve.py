"""A curve that grows, and the few hundred points of it that are worth drawing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = tuple[NDArray[Any], NDArray[Any]]


class CurveData:
    """A curve of finite values at rising steps."""

    def __init__(self) -> None:
        self._points = np.zeros((2, 64))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def steps(self) -> NDArray[Any]:
        """The step of each value."""
        return self._points[0, : self._count]

    @property
    def values(self) -> NDArray[Any]:
        """The value at each step."""
        return self._points[1, : self._count]

    def extend(self, last_step: int, values: ArrayLike) -> None:
        """Add the values of consecutive steps. Those that are not finite are passed over."""
        given = np.asarray(values, float)
        known = np.flatnonzero(np.isfinite(given))
        end = self._count + len(known)
        if end >= self._points.shape[1]:
            self._points = np.pad(self._points, ((0, 0), (0, end)))
        self._points[:, self._count : end] = last_step - len(given) + 1 + known, given[known]
        self._count = end

    def cut(self, last_step: int) -> None:
        """Drop the values after a step."""
        self._count = int(np.searchsorted(self.steps, last_step, "right"))

    def _within(self, first: float, last: float) -> tuple[int, int]:
        """With a point to spare at each end, so that the line runs out of view."""
        start, stop = np.searchsorted(self.steps, (first, last)).tolist()
        return max(start - 1, 0), min(stop + 1, self._count)

    def peaks(self, buckets: int, first: float = 0, last: float = np.inf) -> Points:
        """Return the lowest and highest value of so many buckets between two steps, so that no spike is lost."""
        start, stop = self._within(first, last)
        steps, values = self.steps[start:stop], self.values[start:stop]
        if len(steps) <= 2 * buckets:
            return steps, values
        starts = np.arange(buckets) * len(steps) // buckets
        extremes = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        ends = np.append(starts[1:], len(steps)) - 1  # At a bucket's start, a spike would show before its cause.
        return np.repeat(steps[ends], 2), np.stack(extremes, axis=1).reshape(-1)

    def nearest(self, step: float) -> int:
        """Return the index of the value whose step is nearest to `step`."""
        after = min(int(np.searchsorted(self.steps, step)), self._count - 1)
        return after - 1 if after and step - self.steps[after - 1] < self.steps[after] - step else after

    def _firsts_after(self, edits: Sequence[int]) -> NDArray[np.intp]:
        return np.searchsorted(self.steps, sorted(edits), "right")

    def means_at(self, centres: NDArray[np.intp], window: int, edits: Sequence[int] = ()) -> NDArray[Any]:
        """The mean of `window` values about each of these indices.

        It is centred, so it does not lag. It never reaches across a step after which the run was edited, so an
        edit's effect shows after the edit and not before. It narrows at the start, where the loss falls fast.
        """
        bounds = np.concatenate([[0], self._firsts_after(edits), [self._count]])
        stretches = np.searchsorted(bounds, centres, "right") - 1
        reach = np.minimum(centres // 2, window // 2)
        starts = np.maximum(centres - reach, bounds[stretches])
        stops = np.minimum(centres + reach + 1, bounds[stretches + 1])
        # Each window is summed on its own: running totals would let one huge loss swamp all later ones.
        sums = np.add.reduceat(self._points[1], np.column_stack([starts, stops]).reshape(-1))[::2]
        return np.asarray(sums / (stops - starts))

    def smoothed(
        self, points: int, window: int, first: float = 0, last: float = np.inf, edits: Sequence[int] = ()
    ) -> Points:
        """Return running means at about `points` even steps, and on both sides of each edit."""
        start, stop = self._within(first, last)
        if start >= stop:
            return np.empty(0), np.empty(0)
        even, after = np.linspace(start, stop - 1, min(points, stop - start)).astype(np.intp), self._firsts_after(edits)
        centres = np.unique(np.concatenate([even, after - 1, after]).clip(start, stop - 1))
        return self.steps[centres], self.means_at(centres, window, edits)
