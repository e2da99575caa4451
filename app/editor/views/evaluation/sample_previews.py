"""The samples behind what the pointer is on, which are fetched from the worker as it moves."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from ....evaluation.chart_data import SamplePrediction, Selection
from ....worker import messages

_MOST_KEPT = 200


class SamplePreviews(QObject):
    """At most one question is under way, so a quick sweep of the pointer does not pile them up."""

    arrived = Signal()

    def __init__(self, send: Callable[[messages.PreviewSamples], None]) -> None:
        super().__init__()
        self._send = send
        self._about: tuple[str, str, int] | None = None
        self._known: dict[messages.PreviewSamples, list[SamplePrediction]] = {}
        self._wanted: Selection | None = None
        self._is_waiting = False

    def set_evaluation(self, answer: messages.Evaluated | None) -> None:
        """From now on, give the samples of this answer."""
        charts = answer.charts if answer else None
        self._about = (answer.request.part, charts.task.name, answer.step) if answer and charts else None
        self._known, self._is_waiting = {}, False
        self._ask()

    def request(self, selection: Selection | None) -> None:
        self._wanted = selection
        self._ask()

    def samples(self, selection: Selection) -> list[SamplePrediction]:
        """None of them, until they have come."""
        return self._known.get(messages.PreviewSamples(*self._about, selection), []) if self._about else []

    def receive(self, event: messages.SamplesPreviewed) -> None:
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
