"""The Try it tab: the user's own sample, what the network makes of it, and why."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QWidget

from .....nodes.runtime.labels import label_indices
from ....inspection.try_it import InputForm, UserSample
from ....inspection.watcher import Activations
from ...charts import Chart
from ...charts.scrolling_bars import ScrollingBarChart
from ...plots.contributions import contributions_chart
from ...plots.forecast import forecast_chart
from ...plots.picture_chart import PictureChart
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.combo_boxes import ComboBox, CompactComboBox
from ...widgets.containers import DynamicBox, ScrollPage
from ...widgets.controls import ElidedLabel, LineEdit, button, hint_label, sample_arrows, set_role
from ...widgets.dialogs import ask_path
from ...widgets.layouts import column, row
from ...widgets.text import tooltip
from ..live_page import LivePage
from .drawing_pad import DrawingPad

_IMAGES = "Images (*.png *.jpg *.jpeg *.bmp *.gif *.tif *.tiff *.webp);;All files (*)"
_MAX_FIELDS, _WIDEST_NAME = 200, 124
_GENERATED = "This network makes its output from random numbers, so there is no input to try."
_UNTRAINED = "Train, and then try a sample of your own here."
_NO_EFFECT = "Change a cell to see its effect, compared with the prediction for typical values."
_NO_SERIES = "A forecast needs past values. Drop a file with a series on the window, and choose Score it."

Field = LineEdit | ComboBox | QPlainTextEdit


class TryItPage(LivePage):
    """Takes a sample as a drawing, a file or fields, and shows its prediction with an explanation."""

    name = "try"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.fields: dict[str, Field] = {}
        self._attempt: UserSample | None = None
        self._filled: object = None
        self.pad, self._form, self._cells = DrawingPad(), DynamicBox(), ScrollPage()
        self._cells.fill(self._form, margins=(4, 4))
        self._cells.setMinimumWidth(170)
        self._cells.setAccessibleName("Your sample")
        self.given = PictureChart("As it is read")
        self.prediction = PictureChart("Prediction")
        self.explained = PictureChart()
        self.forecast, self.contributions = Chart("The forecast"), ScrollingBarChart("Column contributions")
        self.previous, self.next = sample_arrows(session.watch.step_sample)
        self.caption, self.ways = ElidedLabel(), CompactComboBox("Explanation")
        self.choose = button("Picture…", self._choose_file, "link", "Try an image file")
        self.reset = button("Clear", self._reset, "link", "Go back to the original sample")
        self._hint = hint_label(_UNTRAINED)
        self._body = QWidget()
        self._why = QWidget()
        column(self._why, self.given, self.explained, self.contributions)
        self._views = row(None, 12, self.pad, self._cells, self.prediction, self.forecast, self._why)
        self._views.setContentsMargins(0, 0, 0, 6)
        for part, share in ((self.pad, 4), (self._cells, 6), (self.forecast, 11)):
            self._views.setStretchFactor(part, share)
        header = row(None, 16, self.caption, self.choose, self.reset, self.previous, self.next, self.ways, 8, spacing=6)
        column(self._body, 4, header, 2, self._views, grow=self._views)
        column(self, self._hint, self._body)
        self._body.hide()  # With all its parts at once it would widen the window.
        self.pad.drawn.connect(lambda: self._try(strokes=tuple(map(tuple, self.pad.strokes)), file=None))
        self.ways.textActivated.connect(lambda way: session.watch.update(explanation=way))
        document.replaced.connect(self._reset)

    @property
    def takes_image(self) -> bool:
        """Whether the page is visible and the network's input is an image."""
        return bool(self.isVisible() and self._offered and self._offered.takes_image)

    @property
    def _offered(self) -> InputForm | None:
        plan, activations = self._session.state.plan, self._session.state.activations
        return plan.form if plan and not (activations and activations.generated) else None

    def showEvent(self, event: QShowEvent) -> None:
        self._session.watch.update(attempt=self._attempt)
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self._attempt = self._session.watch.request.attempt
        self._session.watch.update(attempt=None)
        super().hideEvent(event)

    def try_file(self, file: Path) -> None:
        """Make an image file the sample."""
        self.pad.clear()
        self._try(file=file, strokes=None)

    def _choose_file(self) -> None:
        if file := ask_path(self, "Choose a picture", Path.cwd(), _IMAGES):
            self.try_file(file)

    def _try(self, **changes: Any) -> None:
        self._session.watch.update(attempt=replace(self._session.watch.request.attempt or UserSample(), **changes))

    def _reset(self) -> None:
        self._attempt = None
        self._session.watch.update(attempt=None)

    def _enter(self, name: str, text: str) -> None:
        self._try(cells={**(self._session.watch.request.attempt or UserSample()).cells, name: text})

    def _field(self, form: InputForm, name: str) -> Field:
        if name in form.texts:
            text = QPlainTextEdit(placeholderText="Type something", tabChangesFocus=True)
            text.setProperty("role", "entry")
            text.textChanged.connect(lambda: self._enter(name, text.toPlainText()))
            return text
        if categories := form.columns[name]:
            choice = ComboBox(["", *categories])
            choice.setMinimumWidth(60)
            choice.textActivated.connect(partial(self._enter, name))
            return choice
        entry = LineEdit()
        entry.textEdited.connect(partial(self._enter, name))
        return entry

    def _make_fields(self, form: InputForm | None) -> list[QGridLayout]:
        self.fields = {name: self._field(form, name) for name in list(form.columns)[:_MAX_FIELDS]} if form else {}
        self._filled, grid = None, QGridLayout()
        grid.setVerticalSpacing(4)
        for place, (name, field) in enumerate(self.fields.items()):
            field.setAccessibleName(name)
            field.setToolTip(tooltip(name))
            if isinstance(field, QPlainTextEdit) and len(self.fields) == 1:
                grid.addWidget(field, place, 0, 1, 2)
            else:
                title = ElidedLabel(text=name)
                grid.addWidget(title, place, 0)
                title.ensurePolished()
                title.setMinimumWidth(min(title.fontMetrics().horizontalAdvance(name) + 2, _WIDEST_NAME))
                grid.addWidget(field, place, 1)
        grid.setColumnStretch(1, 1)
        return [grid]

    def _fill(self, cells: dict[str, str]) -> None:
        for name, field in self.fields.items():
            with QSignalBlocker(field):
                if isinstance(field, ComboBox):
                    offered = [field.itemText(place) for place in range(field.count())]
                    field.setCurrentIndex(max(int(label_indices([cells.get(name, "")], offered)[0]), 0))
                elif isinstance(field, LineEdit):
                    field.setText(cells.get(name, ""))
                    field.setCursorPosition(0)
                else:
                    field.setPlainText(cells.get(name, ""))

    def _show_contributions(self, activations: Activations) -> None:
        found = None if activations.error else activations.contributions
        if found and (found.references or any(one.effect for one in found.columns)):
            self.contributions.set_source(partial(contributions_chart, found), len(found.columns))
        else:
            self.contributions.set_source(None, hint=_NO_EFFECT if found else "")

    def _place_prediction(self, is_image: bool, has_columns: bool) -> None:
        """An image stands after the one that it was made from, and is as large."""
        views = self._views
        if is_image != (views.indexOf(self.prediction) > views.indexOf(self._why)):
            views.removeWidget(self.prediction)
            views.insertWidget(-1 if is_image else views.indexOf(self.forecast), self.prediction)
        if is_image:
            share = 5
        elif self.takes_image:
            share = 4
        else:
            share = 5 if has_columns else 8
        views.setStretchFactor(self.prediction, share)

    def _show_charts(self, activations: Activations) -> None:
        if activations is self._shown:
            return
        self._shown = activations
        has_columns = activations.contributions is not None
        self.given.setVisible(self.takes_image or not (self.fields or activations.generated or activations.forecast))
        self.prediction.setVisible(activations.forecast is None)
        self.forecast.setVisible(activations.forecast is not None)
        self.explained.setVisible(activations.explained is not None)
        self.contributions.setVisible(has_columns)
        self._why.setVisible(not all(part.isHidden() for part in (self.given, self.explained, self.contributions)))
        is_image = bool(activations.prediction and activations.prediction.kind == "image")
        self._place_prediction(is_image, has_columns)
        self._views.setStretchFactor(self._why, 9 if has_columns else 5)
        self.prediction.title = "Generated" if activations.generated else "Prediction"
        self.explained.title = activations.explanation
        pictures = activations.given, activations.prediction, activations.explained
        for chart, picture in zip((self.given, self.prediction, self.explained), pictures, strict=True):
            chart.set_picture(None if activations.error else picture)
        self.forecast.set_source(partial(forecast_chart, activations.forecast) if activations.forecast else None)
        self._show_contributions(activations)

    def refresh(self) -> None:
        session, activations = self._session, self._session.state.activations
        if session.watch.request.layer != self._document.current:
            session.watch.update(layer=self._document.current)
        plan = session.state.plan
        lacks_series = bool(activations and activations.placeholder and plan and plan.form is None)
        waiting = "Opening the weights…" if session.state.has_weights else _UNTRAINED
        self._hint.setText(_NO_SERIES if lacks_series else waiting)
        self._hint.setVisible(activations is None or lacks_series)
        self._body.setVisible(bool(activations and activations.prediction) and not lacks_series)
        if not activations or not activations.prediction or not plan:
            return
        form, attempt = self._offered, session.watch.request.attempt
        self._form.show_for(form, partial(self._make_fields, form))
        if attempt is None and self.pad.strokes:
            self.pad.clear()
        if self._filled is None or (attempt is None and self._filled != activations.cells):
            self._fill(activations.cells | dict(attempt.cells if attempt else {}))
        self._filled = activations.cells if attempt is None else attempt
        has_others = not activations.placeholder and not activations.generated
        self.pad.setVisible(self.takes_image)
        self.choose.setVisible(self.takes_image)
        self._cells.setVisible(bool(self.fields))
        self.reset.setVisible(attempt is not None)
        self.previous.setVisible(has_others)
        self.next.setVisible(has_others)
        self._show_charts(activations)
        self.ways.offer(activations.explanations, activations.explanation)
        self._show_caption(activations, form)

    def _show_caption(self, activations: Activations, form: InputForm | None) -> None:
        if activations.attempt:
            subject = "Your sample"
        elif activations.placeholder:
            subject = "Typical values" if self.fields and not (form and form.texts) else "An empty sample"
        else:
            subject = f"Validation sample {activations.sample + 1}: {activations.truth}"
        run = self._session.state.run
        if run and run.opened and not activations.step:
            weights = f"weights of {run.opened}"
        else:
            weights = f"best weights, step {activations.step:,}" if activations.best else f"step {activations.step:,}"
        caption = f"{activations.remark or subject} · {weights}"
        self.caption.set_text_and_tip(_GENERATED if activations.generated else activations.error or caption)
        set_role(self.caption, "warning" if activations.error or activations.remark else "muted")
