"""The samples behind what the pointer is on, which are fetched from the worker as it moves."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from ...evaluation.chart_data import SamplePrediction, Selection
from ...worker import messages

_MOST_KEPT, _LONGEST_FACT = 200, 200


def facts_of(verdict: SamplePrediction) -> list[str]:
    """A sample's cells, each on one line. A single one, such as a text, needs no name."""
    facts = {name: " ".join(value[:_LONGEST_FACT].split()) for name, value in verdict.card.facts.items()}
    return [f"{name}: {value or '–'}" if len(facts) > 1 else value for name, value in facts.items()]


def pictures_of(verdicts: list[SamplePrediction]) -> NDArray[np.uint8] | None:
    """The samples' pictures side by side, if they have any."""
    pictures = [verdict.card.picture for verdict in verdicts if verdict.card.picture is not None]
    if not pictures:
        return None
    height, width, channels = pictures[0].shape
    gap = np.full((height, 1 + height // 32, channels), 128, np.uint8)
    # A mask's picture is a pair already.
    shown = pictures[: 2 if width > 1.8 * height else None]
    return np.hstack([part for picture in shown for part in (gap, picture)][1:])


class SampleTips(QObject):
    """At most one question is under way, so a quick sweep of the pointer does not pile them up."""

    arrived = Signal()

    def __init__(self, send: Callable[[messages.PreviewSamples], None]) -> None:
        super().__init__()
        self._send = send
        self._about: tuple[str, str, int] | None = None
        self._known: dict[messages.PreviewSamples, list[SamplePrediction]] = {}
        self._wanted: Selection | None = None
        self._is_waiting = False

    def follow(self, answer: messages.Evaluated | None) -> None:
        """From now on, give the samples of this answer."""
        charts = answer.charts if answer else None
        self._about = (answer.request.part, charts.task.name, answer.step) if answer and charts else None
        self._known, self._is_waiting = {}, False
        self._ask()

    def want(self, selection: Selection | None) -> None:
        self._wanted = selection
        self._ask()

    def of(self, selection: Selection) -> list[SamplePrediction]:
        """None of them, until they have come."""
        return self._known.get(messages.PreviewSamples(*self._about, selection), []) if self._about else []

    def take(self, event: messages.SamplesPreviewed) -> None:
        if len(self._known) > _MOST_KEPT:
            self._known.clear()
        self._known[event.request], self._is_waiting = event.samples, False
        self._ask()
        self.arrived.emit()

    def _ask(self) -> None:
        if self._about is None or self._wanted is None or self._is_waiting:
            return
        request = messages.PreviewSamples(*self._about, self._wanted)
        if request not in self._known:
            self._is_waiting = True
            self._send(request)
