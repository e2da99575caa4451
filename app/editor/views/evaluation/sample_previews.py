"""The samples behind what the pointer is on, which are fetched from the worker as it moves."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from ....evaluation.chart_data import SamplePrediction, Selection
from ....worker import messages

_MAX_KEPT = 200


class SamplePreviews(QObject):
    """Fetches and caches a few samples of each cell or point that the pointer comes to.

    At most one request is under way, so a quick sweep of the pointer does not pile them up.
    """

    arrived = Signal()

    def __init__(self, send: Callable[[messages.PreviewSamples], None]) -> None:
        super().__init__()
        self._send = send
        self._about: tuple[str, str, int] | None = None
        self._known: dict[messages.PreviewSamples, list[SamplePrediction]] = {}
        self._wanted: Selection | None = None
        self._is_waiting = False

    def set_evaluation(self, answer: messages.Evaluated | None) -> None:
        """Empty the cache, and from now on fetch the samples of this evaluation."""
        charts = answer.charts if answer else None
        self._about = (answer.request.part, charts.task.name, answer.step) if answer and charts else None
        self._known, self._is_waiting = {}, False
        self._ask()

    def request(self, selection: Selection | None) -> None:
        """Fetch a selection's samples, unless they are cached. `arrived` is sent when they come."""
        self._wanted = selection
        self._ask()

    def samples(self, selection: Selection) -> list[SamplePrediction]:
        """Return a selection's samples, or an empty list until they have come."""
        return self._known.get(messages.PreviewSamples(*self._about, selection), []) if self._about else []

    def receive(self, event: messages.SamplesPreviewed) -> None:
        """Cache the samples that the worker has sent."""
        if len(self._known) > _MAX_KEPT:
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
