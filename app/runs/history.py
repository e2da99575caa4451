"""A run's curves, from the lines of its logs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...engine.metrics.table import Metrics
from ...engine.training import Stepped, Validated
from ...nodes.storage.csv_files import write_csv
from .curve import CurveData

Axis = Literal["step", "epoch", "seconds"]
Line = dict[str, Any]


def _short(values: NDArray[Any]) -> list[float]:
    return [float(f"{value:.7g}") for value in values.tolist()]


def line_of(event: Stepped | Validated) -> Line:
    """Make the line of `metrics.jsonl` for an event of the loop."""
    if isinstance(event, Validated):
        return {"step": event.step, "validation": event.metrics}
    line = {
        "step": event.step,
        "losses": _short(event.losses),
        "epoch": round(event.epochs, 6),
        "seconds": round(event.seconds, 4),
    }
    return line | ({"parts": {name: _short(values) for name, values in event.parts.items()}} if event.parts else {})


def _numbers(metrics: Metrics, prefix: str = "") -> dict[str, float]:
    found = {prefix + name: value for name, value in metrics.items() if isinstance(value, int | float)}
    for head, own in metrics.get("heads", {}).items():
        found |= _numbers(own, f"{head} ")
    return found


class History:
    """A run's curves, by name: `loss`, a metric such as `accuracy`, or either after one loss's id and a space."""

    def __init__(self) -> None:
        self.training = defaultdict[str, CurveData](CurveData)
        self.validation = defaultdict[str, CurveData](CurveData)
        self._clocks = {"epoch": CurveData(), "seconds": CurveData()}
        self.marks: list[tuple[int, str]] = []
        """What was edited after which step."""

    @property
    def last_step(self) -> int:
        """The last step that has a training loss, or 0."""
        steps = self.training["loss"].steps
        return int(steps[-1]) if len(steps) else 0

    @property
    def names(self) -> list[str]:
        """The names of all curves, the loss first."""
        return list(dict.fromkeys(["loss", *self.validation, *self.training]))

    def take(self, line: Mapping[str, Any]) -> None:
        """Add a line of `metrics.jsonl`. One that marks a resumption drops what came after its step."""
        step = line["step"]
        if "resumed" in line:
            self.cut(step)
        if "losses" in line:
            self.training["loss"].extend(step, line["losses"])
            for name, values in line.get("parts", {}).items():
                self.training[f"{name} loss"].extend(step, values)
            for axis in self._clocks.keys() & line.keys():
                self._clocks[axis].extend(step, [line[axis]])
        for name, value in _numbers(line.get("validation", {})).items():
            self.validation[name].cut(step - 1)
            self.validation[name].extend(step, [value])

    def cut(self, last_step: int) -> None:
        """Drop the values and edits after a step."""
        for series in (*self.training.values(), *self.validation.values(), *self._clocks.values()):
            series.cut(last_step)
        self.marks = [mark for mark in self.marks if mark[0] <= last_step]

    def _scale(self, axis: Axis) -> tuple[NDArray[Any], NDArray[Any]] | None:
        clock = self._clocks.get(axis)
        return (np.append(0, clock.steps), np.append(0, clock.values)) if clock else None

    def along(self, axis: Axis, steps: ArrayLike) -> NDArray[Any]:
        """Convert steps to places on an axis."""
        return np.interp(np.asarray(steps), *scale) if (scale := self._scale(axis)) else np.asarray(steps, float)

    def step_at(self, axis: Axis, place: float) -> float:
        """Convert a place on an axis to a step."""
        return float(np.interp(place, *scale[::-1])) if (scale := self._scale(axis)) else place

    def save(self, path: Path) -> None:
        """Write the curves as CSV, with a row for each step."""
        curves = {f"training {name}": series for name, series in self.training.items()}
        curves |= {f"validation {name}": series for name, series in self.validation.items()}
        steps = np.unique(np.concatenate([[], *(series.steps for series in curves.values())]))
        columns = {"step": steps.astype(int).tolist()}
        columns |= {
            axis: self.along(axis, steps).round(4).tolist() for axis in ("epoch", "seconds") if self._scale(axis)
        }
        for name, series in curves.items():
            cells = np.full(len(steps), "", object)
            cells[np.searchsorted(steps, series.steps)] = [f"{value:.7g}" for value in series.values.tolist()]
            columns[name] = cells.tolist()
        edits = defaultdict(list)
        for step, text in self.marks:
            edits[step].append(text)
        columns["edit"] = [f"then {'; '.join(edits[step])}" if step in edits else "" for step in columns["step"]]
        write_csv(path, [list(columns), *zip(*columns.values(), strict=True)])
