"""Answering the window's questions about how well a run predicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from ....engine.training import Outcome
from ..assessment import as_best_of
from ..evaluation import Evaluation
from ..steering.run import Run
from ..watching.placeholder import is_placeholder
from .messages import Evaluate, Evaluated

_LISTED = 60
_NO_DATA = (
    "The data that these weights were trained on is missing or has changed. "
    "Drop a file with labels on the window to score them on that."
)


class Judge:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._last: dict[tuple[str, int], dict[str, NDArray[Any]]] = {}

    def answer(self, request: Evaluate) -> Evaluated:
        run, best = self._run, self._run.loop.best
        if is_placeholder(run.rig.data):
            return Evaluated(request, trouble=_NO_DATA)
        heads = {head.name: head for head in run.heads(best) if head.scored}
        if not heads:
            return Evaluated(request, trouble="No loss compares a prediction with the data's target.")
        # Test rows show only after the run, so that they cannot decide when to stop it.
        is_over = run.state == "finished"
        parts = ("validation", "test") if run.rig.data.test and is_over else ("validation",)
        samples, step = run.rig.data.by_name[request.part], best.position.step if best else run.loop.step
        if (request.part, step) not in self._last:
            self._last = {(request.part, step): run.loop.results(samples, best)}
        head = heads.get(request.head or run.rig.network.main_head or "") or next(iter(heads.values()))
        evaluation = Evaluation(
            Outcome.of(head, self._last[request.part, step]), run.rig.network.targets[head.name], samples
        )
        verdicts, total = evaluation.worst(_LISTED, request.cell)
        columns = [run.rig.network.targets[name].column for name in heads]
        titles = {
            name: column if columns.count(column) == 1 else name for name, column in zip(heads, columns, strict=True)
        }
        loss = float(self._last[request.part, step][f"{head.name}:loss"])
        charts = evaluation.charts(loss, request.index, request.series)
        if request.part == "validation":
            charts = replace(charts, metrics=as_best_of(charts.metrics, run.validations))
        return Evaluated(request, charts, verdicts, total, step, best is not None, titles, parts)
