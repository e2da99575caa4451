"""The Activations tab: the views of the selected node, and those of the whole network."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QMenu

from ....formatting import capitalized
from ....inspection.pictures import Picture
from ....inspection.saliency import GRAD_CAM, SALIENCY
from ....inspection.views import BOUNDARY, CODE, GENERATED, OUTPUT, OVER_THE_PLANE, RECONSTRUCTIONS, WALK
from ....inspection.watcher import Activations
from ...charts import Hit
from ...plots.picture_chart import PictureChart
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.combo_boxes import CompactComboBox
from ...widgets.controls import ElidedLabel, button, sample_arrows
from ...widgets.layouts import column, row
from ..live_page import LivePage
from .attention_controls import AttentionControls
from .code_controls import CodeSliders, WalkControls

_HISTOGRAM = "Histogram"
_CLICK_HINTS = {
    "points": "Click to watch this sample",
    "boundary": "Click to watch this sample",
    "maps": "Click to enlarge",
    "attention": "Click to enlarge",
    "kernels": "Click to see its kernels",
}


class ActivationsPage(LivePage):
    """Shows the chosen view of the watched node, with the controls that this view needs."""

    name = "activations"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.chart = PictureChart(quantity="Activation")
        self.views, self.caption = CompactComboBox("View"), ElidedLabel()
        self.previous, self.next = sample_arrows(session.watch.step_sample)
        self.back = button("← All maps", lambda: self._focus(channel=None), "link", "Show all maps again (Esc)")
        self.back.setStyleSheet("padding: 0 12px 0 0")
        self.channels = CompactComboBox("Channel")
        self.attention, self.code, self.walk = AttentionControls(), CodeSliders(), WalkControls()
        header = row(None, 16, self.back, self.caption, self.previous, self.next, 4, self.channels, self.views, 8)
        body = row(None, self.code, self.walk, self.chart)
        body.setStretchFactor(self.code, 2)
        body.setStretchFactor(self.chart, 3)
        self._with_attention = row(None, self.attention, body, grow=body)
        column(self, 4, header, self._with_attention, grow=self._with_attention)
        self._show_controls(None, None)

        self.views.textActivated.connect(lambda view: session.watch.update(view=view, layer=document.current))
        self.chart.sample_chosen.connect(session.watch.set_sample)
        self.chart.tile_chosen.connect(self._enlarge)
        self.chart.pixel_chosen.connect(lambda down, across: self._focus(pixel=(down, across)))
        self.chart.menu_opening.connect(self._extend_menu)
        self.channels.activated.connect(lambda channel: self._focus(channel=channel))
        self.attention.layer_chosen.connect(lambda layer: self._focus(attention_layer=layer))
        self.attention.head_chosen.connect(self.refresh)
        self.code.moved.connect(self._move_code)
        self.code.reset.connect(lambda: self._focus(code=()))
        self.walk.start_chosen.connect(session.watch.set_sample)
        self.walk.end_chosen.connect(lambda sample: self._focus(walk_to=sample))

    def _focus(self, **changes: Any) -> None:
        self._session.watch.update(focus=replace(self._session.watch.request.focus, **changes))

    def _move_code(self, entry: int, value: float) -> None:
        moved = dict(self._session.watch.request.focus.code) | {entry: value}
        self._focus(code=tuple(moved.items()))

    def _enlarge(self, tile: int, down: float, across: float) -> None:
        activations, picture = self._session.state.activations, self.chart.picture
        kind = picture.kind if picture else ""
        if kind == "attention":
            self.attention.choose_head(tile)
        elif activations and (kind == "maps" or (kind == "image" and activations.view == OUTPUT)):
            self._focus(channel=tile, pixel=(down, across))

    def _extend_menu(self, menu: QMenu, hit: Hit | None) -> None:
        activations, example = self._session.state.activations, self.chart.example_at(hit)
        if activations and example and WALK in activations.views:
            focus = replace(self._session.watch.request.focus, walk_to=example.place)
            menu.addAction("Interpolate to this sample", lambda: self._session.watch.update(view=WALK, focus=focus))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The choice of layer and head goes where the map can spare the room, so that its tokens keep their names."""
        is_narrow = self.width() < 1.6 * self.height()
        self.attention.set_horizontal(is_narrow)
        directions = QBoxLayout.Direction
        self._with_attention.setDirection(directions.TopToBottom if is_narrow else directions.LeftToRight)

    def event(self, event: QEvent) -> bool:
        """Escape leaves an enlarged map before the window takes it for something else."""
        is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
        if is_key and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self.back.isVisible():
            if event.type() == QEvent.Type.KeyPress:
                self._focus(channel=None)
            event.accept()
            return True
        return super().event(event)

    def _show_controls(self, activations: Activations | None, picture: Picture | None) -> None:
        kind = picture.kind if picture else ""
        view = activations.view if activations and picture else ""
        if activations and picture:
            if kind == "map":
                self.channels.set_choices([f"Channel {place + 1}" for place in range(picture.total)], picture.channel)
            elif kind == "attention":
                self.attention.set_layers(picture.layers, picture.layer, len(picture.values))
            elif view == CODE:
                self.code.set_sliders(picture.sliders, dict(self._session.watch.request.focus.code))
            elif view == WALK:
                request, count = self._session.watch.request, activations.sample_count
                self.walk.set_samples(request.sample % count, request.focus.walk_to % count, count)
        self.back.setVisible(kind == "map")
        self.channels.setVisible(kind == "map" and self.channels.count() > 1)
        self.attention.setVisible(kind == "attention" and self.attention.has_choices)
        self.code.setVisible(view == CODE)
        self.walk.setVisible(view == WALK)

    def _caption(self, activations: Activations, picture: Picture | None) -> tuple[str, bool]:
        """What is shown, and whether that is of the watched sample."""
        node = activations.node or ""
        if picture is None or activations.view == OVER_THE_PLANE:
            return node, False
        if activations.view in (RECONSTRUCTIONS, GENERATED):
            return f"After step {activations.step:,}", False
        if activations.attempt and not activations.error:
            sample = "your sample"
        elif activations.placeholder:
            sample = "a typical sample"
        else:
            sample = f"sample {activations.sample + 1}: {activations.truth}".removesuffix(": ")
        if activations.view in (GRAD_CAM, SALIENCY, CODE, WALK):
            return capitalized(sample), True
        if activations.view == BOUNDARY:
            return f"The whole network · {sample}", True
        if picture.kind == "attention":
            return f"{capitalized(sample)} · {picture.layers[picture.layer]}", True
        shown = picture.values.shape[-1]
        if picture.kind != "map" and shown < picture.total:
            node += f" ({shown} of {picture.total:,})"
        if activations.is_past_best:
            node += " · last weights"
        return f"{node} · {sample}", True

    def _click_hint(self, picture: Picture | None) -> str:
        if picture and picture.receptive_field is not None:
            return "Click to see its receptive field"
        return _CLICK_HINTS.get(picture.kind, "") if picture else ""

    def refresh(self) -> None:
        session, view = self._session, self.chart
        activations, node = session.state.activations, session.watch.node
        hint = self.empty_hint("what it computes")
        if hint or not activations or not node:
            view.set_picture(hint=hint)
            self.caption.setText("")
            self.views.set_choices((), 0)
            self._show_controls(None, None)
            self.previous.hide()
            self.next.hide()
        elif activations.node == node and activations.detail:
            over_time = session.watch.request.view == _HISTOGRAM
            titles = *activations.views, _HISTOGRAM
            title, picture = (_HISTOGRAM, None) if over_time else (activations.view, activations.detail)
            caption, is_of_sample = self._caption(activations, picture)
            self.caption.setText(caption)
            is_enlarged = picture is not None and picture.kind == "map"
            self.views.offer([title] if is_enlarged else titles, title)
            for arrow in (self.previous, self.next):
                arrow.setVisible(is_of_sample and not activations.placeholder and title != WALK)
            self._show_controls(activations, picture)
            kind = self._document.type_of(node)
            view.family = kind.family if kind else None
            view.head, view.all_heads = self.attention.head, self.attention.all_heads
            if picture and picture.kind == "attention" and len(picture.values) > 1:
                view.heading = f"{title}, {self.attention.heads.currentText().lower()} · {caption}"
            else:
                view.heading = f"{title} · {caption}"
            view.subject, view.click_hint = (node, title), self._click_hint(picture)
            view.set_picture(picture, self.histograms(self.name) if over_time else ())
