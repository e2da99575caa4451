"""A curve that grows, and the few hundred points of it that are worth drawing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = tuple[NDArray[Any], NDArray[Any]]


class Series:
    def __init__(self) -> None:
        self._points = np.empty((2, 1024))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def steps(self) -> NDArray[Any]:
        return self._points[0, : self._count]

    @property
    def values(self) -> NDArray[Any]:
        return self._points[1, : self._count]

    def extend(self, last_step: int, values: NDArray[Any] | list[float]) -> None:
        """Add the values of consecutive steps."""
        end = self._count + len(values)
        if end > self._points.shape[1]:
            self._points = np.pad(self._points, ((0, 0), (0, end)))
        self._points[:, self._count : end] = np.arange(last_step - len(values), last_step) + 1, values
        self._count = end

    def peaks(self, buckets: int) -> Points:
        """The lowest and highest value of each bucket, so that no spike is lost."""
        if self._count <= 2 * buckets:
            return self.steps, self.values
        starts = np.arange(buckets) * self._count // buckets
        extremes = np.minimum.reduceat(self.values, starts), np.maximum.reduceat(self.values, starts)
        return np.repeat(self.steps[starts], 2), np.stack(extremes, axis=1).reshape(-1)

    def smoothed(self, points: int) -> Points:
        """Means over a window that is centred, so that it does not lag, and a thirtieth of the curve wide."""
        centres = np.unique(np.linspace(0, self._count - 1, min(points, self._count)).astype(int))
        reach = np.minimum(centres // 4, max(self._count // 60, 4))
        starts, stops = centres - reach, np.minimum(centres + reach + 1, self._count)
        means = [self.values[start:stop].mean() for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
        return self.steps[centres], np.array(means)
