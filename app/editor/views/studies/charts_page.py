"""The Charts tab, beside a study's table."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from ...charts import Chart, ChartSpec, Hit, Viewport
from ...plots import study
from ...plots.parallel_coordinates import parallel_coordinates_chart
from ...state.study_controller import StudyController
from ...widgets.combo_boxes import CompactComboBox
from ...widgets.layouts import column, row
from .page import StudyPage

_CHARTS = {
    "sweep": {
        "Curves": study.curves_chart,
        "Parallel coordinates": parallel_coordinates_chart,
        "Score vs. size": study.size_chart,
    },
    "ablation": {"Curves": study.curves_chart, "Differences": study.differences_chart},
    "cross_validation": {"Folds": study.folds_chart, "Curves": study.curves_chart},
}


class StudyChartsPage(QWidget):
    """Shows one of the study's charts. A click on a trial selects it in the Study tab."""

    def __init__(self, study_controller: StudyController, page: StudyPage) -> None:
        super().__init__()
        self._study_controller, self._page, self.kinds = study_controller, page, CompactComboBox("Chart")
        self._studies_shown = 0
        self.kinds.setMaximumWidth(180)
        self.chart = Chart("Chart of the study")
        self.chart.set_source(self._describe, "The chart appears as the runs are scored.")
        column(self, row(None, self.kinds, None, margins=(16, 4)), self.chart, grow=self.chart)
        self.chart.clicked.connect(self._select)
        self.kinds.currentIndexChanged.connect(lambda: self.chart.redraw())
        page.selection_changed.connect(self.chart.redraw)
        study_controller.switched.connect(self._on_study_switched)
        self._on_study_switched()

    def _describe(self, viewport: Viewport) -> ChartSpec | None:
        if (results := self._study_controller.results) is None:
            return None
        selected, kind = self._page.selected, self.kinds.currentText()
        chosen = selected.candidate.number if selected and selected.candidate else None
        spec = _CHARTS[results.plan["kind"]].get(kind, study.curves_chart)(results, chosen)
        return spec and replace(spec, subject=(self._studies_shown, kind))

    def _select(self, hit: Hit) -> None:
        if hit.layer and isinstance(hit.layer.key, list):
            self._page.select(hit.layer.key[hit.index])

    def _on_study_switched(self) -> None:
        results = self._study_controller.results
        self._studies_shown += 1
        self.kinds.set_choices(list(_CHARTS[results.plan["kind"] if results else "sweep"]), 0)
        self.chart.redraw()
