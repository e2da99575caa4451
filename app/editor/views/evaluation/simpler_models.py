"""The Evaluation tab's view of the network beside simpler models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtWidgets import QHeaderView, QProgressBar, QTableView, QWidget

from ....evaluation.simpler.results import SimplerModels
from ....evaluation.simpler.wording import TITLES, lead_text, metric_names, scores_by_model, verdict_sentences
from ....formatting import capitalized, metric_text, metric_title, rows_text
from ....worker import messages
from ...state.simpler_models import SimplerModelsJob
from ...widgets.controls import button, hint_label, label, paragraph
from ...widgets.layouts import column, row
from ...widgets.lists import Index, Role, TableModel, set_up_table
from ...widgets.text import tooltip
from ...widgets.text_painting import LEFT, RIGHT
from ...widgets.theme import color, font

_ROW_HEIGHT = 20
_OFFER = "Fit a linear model and boosted trees to the same training rows, to see whether the network is worth it."
_LEAD_TIP = (
    "How far the network is ahead on the headline metric, with the paired 95% interval. "
    "If that includes 0, the lead may be chance."
)
_VERDICT_TINTS = {"better": "accent", "worse": "warning"}


@dataclass(frozen=True)
class _Cell:
    text: str
    tint: str = "muted"
    tip: str = ""


def _score_text(name: str, score: float | None) -> str:
    # The R² of always giving the mean is 0 but for noise.
    return metric_text(name, round(score, 4) + 0.0 if score and name == "r2" else score)


def _lines(result: SimplerModels) -> list[list[_Cell]]:
    """A line for each metric, with the network's lead under the headline."""
    metric, by_model, lines = result["metric"], scores_by_model(result), []
    for name in metric_names(result):
        texts = [capitalized(metric_title(name)), *(_score_text(name, one.get(name)) for one in by_model.values())]
        lines.append([_Cell(text, "text" if name == metric else "muted") for text in texts])
    leads = [
        _Cell(lead_text(metric, model), _VERDICT_TINTS.get(model["verdict"] or "", "text"), _LEAD_TIP)
        for model in result["models"].values()
    ]
    lines.insert(1, [_Cell("Network’s lead (95% interval)", "text", _LEAD_TIP), _Cell(""), *leads, _Cell("")])
    return lines


class _Model(TableModel[list[_Cell]]):
    methods: Sequence[str] = ()
    """For each column, what its model is."""

    def heading(self, column: int, role: int) -> Any:
        if role == Role.TextAlignmentRole:
            return RIGHT if column else LEFT
        return tooltip(self.methods[column]) if role == Role.ToolTipRole else super().heading(column, role)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        cell = self.rows[index.row()][index.column()]
        if role == Role.DisplayRole:
            return cell.text
        if role == Role.ToolTipRole:
            return tooltip(cell.tip or self.methods[index.column()])
        if role == Role.ForegroundRole:
            return color(cell.tint)
        return self.heading(index.column(), role) if role == Role.TextAlignmentRole else None


class SimplerModelsView(QWidget):
    """Shows the verdict above a column of scores for each model. Until there is one, it offers to fit them."""

    def __init__(self, job: SimplerModelsJob) -> None:
        super().__init__()
        self._job, self._scores = job, _Model(self)
        self._answer: messages.Evaluated | None = None
        self.result: SimplerModels | None = None
        """The comparison that is shown."""
        self.verdict, self.reason = label("", "strong", wrap=True), paragraph()
        self.again = button("Compare again", self.start, "link", "The network has changed since this comparison")
        self.table = table = QTableView(showGrid=False)
        set_up_table(table, "Scores beside simpler models", _ROW_HEIGHT)
        table.setModel(self._scores)
        table.setFont(font(12))
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._shown, self._waiting = QWidget(), QWidget()
        texts = column(
            None, row(None, self.verdict, self.again, grow=self.verdict), self.reason, spacing=2, margins=(6, 0)
        )
        column(self._shown, texts, table, spacing=4, margins=(10, 0), grow=table)

        self.hint, self._bar = hint_label(), QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedWidth(180)
        self._bar.setAccessibleName("Progress of the comparison")
        self.fit, self.cancel = button("Compare", self.start, "primary"), button("Cancel", job.cancel, "link")
        controls = row(None, None, self._bar, self.cancel, self.fit, None, spacing=10)
        column(self._waiting, None, self.hint, controls, None)
        column(self, self._shown, self._waiting)
        job.changed.connect(self._refresh)
        self._refresh()

    def show_answer(self, answer: messages.Evaluated | None) -> None:
        """Show the comparison for the task and the part of this evaluation."""
        self._answer = answer
        self._refresh()

    def start(self) -> None:
        """Have the simpler models fitted."""
        if self._answer and self._answer.charts:
            self._job.start(self._answer)

    def start_if_needed(self) -> None:
        """Start, unless that is under way or there is a result to show."""
        if self.result is None and self._job.progress is None:
            self.start()

    def rows(self) -> Iterator[list[object]]:
        """Yield the unrounded scores under a header, with the network's difference from each model."""
        if (result := self.result) is None:
            return
        names, simpler = metric_names(result), {str(kind): model for kind, model in result["models"].items()}
        yield ["model", *map(metric_title, names), f"network's {metric_title(names[0])} minus it", "low", "high"]
        for kind, scores in scores_by_model(result).items():
            model = simpler.get(kind)
            difference, interval = (model["difference"], model["interval"]) if model else (None, None)
            yield [TITLES[kind], *map(scores.get, names), difference, *(interval or (None, None))]

    def _refresh(self) -> None:
        answer, compared, progress = self._answer, self._job.compared, self._job.progress
        before, self.result = self.result, None
        if answer and answer.charts and compared and compared.task.name == answer.charts.task.name and not progress:
            self.result = compared.by_part.get(answer.request.part)
            if self.result:
                self._show_texts(
                    self.result, answer.request.part, None if compared.is_current(answer) else compared.step
                )
            if self.result and self.result is not before:
                methods = (model["method"] for model in self.result["models"].values())
                self._scores.methods = ["", "", *map(capitalized, (*methods, answer.charts.baseline))]
                titles = [capitalized(TITLES[kind]) for kind in scores_by_model(self.result)]
                self._scores.fill(["", *titles], _lines(self.result))
        self._shown.setVisible(self.result is not None)
        self._waiting.setVisible(self.result is None)
        self.hint.setText(f"{progress[0]}…" if progress else self._job.error or _OFFER)
        # A single fit cannot tell how far it is, so the bar then only shows that there is work.
        self._bar.setMaximum(0 if progress and not progress[1] else 1000)
        self._bar.setValue(round(1000 * progress[1]) if progress else 0)
        for widget in (self._bar, self.cancel):
            widget.setVisible(progress is not None)
        self.fit.setVisible(progress is None)

    def _show_texts(self, result: SimplerModels, part: str, earlier_step: int | None) -> None:
        verdict, reason = verdict_sentences(result)
        self.verdict.setText(verdict)
        reason += f" All learned from the same {rows_text(result['training_rows'])}"
        reason += f", and are scored on {result['rows']:,} {part} rows."
        if earlier_step is not None:
            reason += f" The network is as it was at step {earlier_step:,}."
        self.reason.setText(reason)
        self.again.setVisible(earlier_step is not None)
