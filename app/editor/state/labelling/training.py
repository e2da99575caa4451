"""Training on the labels as they are now, with a starter network if the graph has none."""

from __future__ import annotations

from PySide6.QtCore import QObject, Signal

from ....authoring.starters.pretrained_offer import pretrained_offer
from ...widgets.timers import repeating_timer
from ..document import Document
from ..run_session import RunSession
from ..starters import Starters
from .labels import Labels


class LabelTraining(QObject):
    """Brings the network up to date with the labels, and starts a run once the data has been read."""

    changed = Signal()

    def __init__(self, document: Document, session: RunSession, starters: Starters, labels: Labels) -> None:
        super().__init__(labels)
        self._document, self._session, self._starters, self._labels = document, session, starters, labels
        self._waiting = repeating_timer(self, self._start_once_read, 30)
        document.replaced.connect(self.stop)

    @property
    def is_preparing(self) -> bool:
        """Whether a run is to start once the data has been read."""
        return self._waiting.isActive()

    @property
    def lacks_network(self) -> bool:
        """Whether the graph has nothing but its data node."""
        return len(self._document.graph.nodes) == 1

    @property
    def offers_pretrained(self) -> bool:
        """Whether a pretrained network is likely to do better than what would be trained."""
        is_offered = pretrained_offer(self._document.analysis) is not None
        return not self._labels.images.table and (self.lacks_network or is_offered)

    @property
    def has_enough_labels(self) -> bool:
        """Whether there are two classes, and an image to spare for validation."""
        counts = [count for label, count in self._labels.counts.items() if label and count]
        return bool(self._labels.images.why_read_only) or (len(counts) > 1 and max(counts) > 1)

    def update_graph(self) -> None:
        """Have the graph read the labels, and give it a starter network if it can have its first."""
        self._document.reanalyze()
        if self.lacks_network and self.has_enough_labels and not self.is_preparing:
            self._starters.rebuild()

    def start(self, *, pretrained: bool) -> None:
        """Train from new weights. A starter that the user has not edited is first made anew for these labels."""
        self._document.reanalyze()
        if pretrained:
            self._starters.use_pretrained()
        elif self.lacks_network:
            self._starters.rebuild()
        else:
            self._starters.refit()
        self._waiting.start()
        self.changed.emit()

    def stop(self) -> None:
        """Give up starting a run."""
        self._waiting.stop()
        self.changed.emit()

    def _start_once_read(self) -> None:
        document = self._document
        if document.background.busy_with("starter") or document.analysis.waiting:
            return
        document.reanalyze()  # The user may have gone on labelling.
        if not document.analysis.waiting:
            self._waiting.stop()
            if not self.lacks_network:  # Otherwise the starter has failed, and has said why.
                self._session.controller.restart()
            self.changed.emit()
