"""The pages that follow the selected node: its activations, its weights and its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ...api.diagnosing import Histogram
from ...api.watching import Picture
from ...api.watching.explaining import GRAD_CAM, SALIENCY
from ...wording import capitalized
from ..document import Document
from ..panels.widgets import ElidedLabel, Picker, button, column, row
from ..trainer import Trainer
from .picture_view import PictureView

_HISTOGRAM = "Histogram"
_SIZES = "beside that at the loss"


class WatchingPage(QWidget):
    """The worker works for it only while it is in view."""

    name: str
    _shown: object = None

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        for signal in (trainer.changed, document.selection_changed):
            signal.connect(self._refresh_if_shown)
        trainer.cleared.connect(self._clear)

    def _clear(self) -> None:
        for view in self.findChildren(PictureView):
            view.present()
        self._shown = None

    def showEvent(self, event: QShowEvent) -> None:
        self._trainer.show_page(self.name, True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._trainer.show_page(self.name, False)

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def absence(self, what: str) -> str:
        """Why the watched node has nothing to show, if that is so."""
        node, trainer = self._trainer.watched, self._trainer
        if trainer.activations is None or node is None:
            return f"Train, and select a node to see {what}."
        return "" if trainer.in_run(node) else f"{node} is not in this run as it is now."

    def histograms(self, kind: str) -> Sequence[Histogram]:
        examined = self._trainer.examined
        return examined.histograms.get(kind, ()) if examined and examined.node == self._trainer.watched else ()


class ActivationsPage(WatchingPage):
    name = "activations"

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document, trainer)
        self.view = self.figure = PictureView()
        self.views, self.caption = Picker("View"), ElidedLabel()
        self.previous = button("‹", partial(trainer.turn_sample, -1), "flat", "The previous validation sample")
        self.next = button("›", partial(trainer.turn_sample, 1), "flat", "The next validation sample")
        column(self, 4, row(None, 16, self.caption, self.previous, self.next, 4, self.views, 8), self.view).setStretch(
            2, 1
        )
        self.views.textActivated.connect(lambda view: trainer.look(view=view, layer=document.current))
        self.view.pixel_chosen.connect(lambda down, across: trainer.look(pixel=(down, across)))

    @property
    def heading(self) -> str:
        return " · ".join(filter(None, (self.caption.text(), self.views.currentText())))

    def refresh(self) -> None:
        trainer, seen, node = self._trainer, self._trainer.activations, self._trainer.watched
        for arrow in (self.previous, self.next):
            arrow.setVisible(seen is not None and not seen.placeholder)
        if (hint := self.absence("what it computes")) or not seen or not node:
            self.view.present(hint=hint)
            self.caption.setText("")
            self.views.offer((), 0)
        elif seen.node == node and seen.detail:
            over_time, views = trainer.watch.view == _HISTOGRAM, (*seen.views, _HISTOGRAM)
            kind = self._document.type_of(node)
            self.view.family = kind.family if kind else None
            self.view.present(None if over_time else seen.detail, self.histograms(self.name) if over_time else ())
            self.views.offer(views, views.index(_HISTOGRAM if over_time else seen.view))
            shown = seen.detail.values.shape[-1]
            part = f" ({shown} of {seen.detail.total:,})" if shown < seen.detail.total else ""
            given = "a typical sample" if seen.placeholder else f"sample {seen.sample + 1}: {seen.truth}"
            sample = "your sample" if seen.attempt and not seen.trouble else given
            of_all = (
                over_time or seen.detail.kind in ("points", "gallery") or seen.view in ("Generated", "Over the plane")
            )
            self.caption.setText(
                "The whole network"
                if seen.view == "Boundary" and not over_time
                else node
                if of_all
                else capitalized(sample)
                if seen.view in (GRAD_CAM, SALIENCY)
                else f"{node}{part} · {sample}"
            )


class WeightsPage(WatchingPage):
    name = "weights"

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document, trainer)
        self.view, self.over_time = PictureView(), PictureView("Their histogram over time")
        row(self, self.view, self.over_time)

    def refresh(self) -> None:
        seen, node, hint = self._trainer.activations, self._trainer.watched, self.absence("its weights")
        if hint or (seen and seen.node == node):
            picture = None if hint or not seen else seen.weights
            self.view.title = node or ""
            self.view.present(picture, hint=hint or f"{node} has no weights.")
            self.over_time.present(histograms=self.histograms(self.name))
            self.over_time.setVisible(picture is not None and not (seen and seen.placeholder))


class GradientsPage(WatchingPage):
    name = "gradients"

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document, trainer)
        self.sizes, self.over_time = PictureView("Size, on a log scale"), PictureView()
        row(self, self.sizes, self.over_time)

    def refresh(self) -> None:
        examined, node, prefix = self._trainer.examined, self._trainer.watched, self._document.place.prefix
        lacks_data = bool(self._trainer.stored and not self._trainer.stored.has_data)
        if self._shown != (shown := (id(examined), prefix, lacks_data)):
            costs, sizes = self._document.analysis.costs, dict[str, float]()
            for (path, _), size in examined.wires.items() if examined else ():
                if (
                    path.startswith(prefix)
                    and "/" not in (name := path.removeprefix(prefix))
                    and path in costs
                    and costs[path].parameters
                ):
                    sizes[name] = max(size, sizes.get(name, 0.0))
            picture = Picture("sizes", np.array(list(sizes.values())), 0, tuple(sizes), note=_SIZES) if sizes else None
            hint = "Train to see how much gradient reaches each layer."
            self.sizes.present(picture, hint="Gradients need the training data." if lacks_data else hint)
        cost = self._document.analysis.costs.get(node or "")
        self.over_time.title = f"{node}, of its {'weights' if cost and cost.parameters else 'output'}"
        self.over_time.present(histograms=self.histograms(self.name), hint=f"No gradient reaches {node}.")
        self.over_time.setVisible(bool(examined and not self.absence("")))
        self._shown = shown
