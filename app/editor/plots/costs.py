"""The Costs tab: each node's share of a step's time and of the memory."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...api.checking import node_memory
from ...api.watching import Picture
from ..document import Document
from ..panels.widgets import row
from ..trainer import Trainer
from .activations import WatchingPage
from .picture_view import PictureView


def _largest_first(shares: Mapping[str, float]) -> Picture | None:
    order = sorted((name for name in shares if shares[name]), key=lambda name: -shares[name])
    return Picture("shares", np.array([shares[name] for name in order]), 0, tuple(order)) if order else None


class CostsPage(WatchingPage):
    name = "costs"

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document, trainer)
        self.time, self.memory = PictureView("Share of a step's time"), PictureView("Share of the memory")
        row(self, self.time, self.memory)
        document.analyzed.connect(self._refresh_if_shown)

    def refresh(self) -> None:
        document, trainer = self._document, self._trainer
        if self._shown == (shown := (id(trainer.examined), id(document.analysis), document.place.prefix)):
            return
        self._shown, paths = shown, {name: document.place.prefix + name for name in document.place.graph.nodes}
        times = {name: trainer.time_share(path) for name, path in paths.items()}
        times["optimiser"] = (
            trainer.examined.time_shares.get("", 0.0) if trainer.examined and not document.place.prefix else 0.0
        )
        self.time.present(_largest_first(times), hint="Train to see where the time goes.")
        held = {path: sum(kinds.values()) for path, kinds in node_memory(document.analysis).items()}
        total = sum(count for path, count in held.items() if "/" not in path) or 1
        self.memory.present(_largest_first({name: held.get(path, 0) / total for name, path in paths.items()}))
