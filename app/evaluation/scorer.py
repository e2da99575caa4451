"""Scoring a trained model on a file or a folder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.heads import Outputs
from ...engine.metrics.estimates import Estimate
from ...engine.metrics.table import Metrics
from ...engine.training import Inference
from ...nodes.data import ImageSource, read_samples
from ...nodes.data.history.learned import learned_samples
from ...nodes.data.history.row_history import RowHistory
from ...nodes.data.labelling.overrides import LabelOverrides
from ...nodes.data.memory.given import MemoryData
from ...nodes.data.splitting.duplicates import with_copies_grouped
from ...nodes.lowering import source_of
from ...nodes.runtime.new_rows.rows import NewRows
from ...nodes.runtime.progress import report_progress
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.tables.options import ReadOptions
from ...nodes.runtime.wording import listed
from ...nodes.storage.file_names import real_path
from ...nodes.storage.strict_json import without_nan
from ..formatting import estimate_text
from ..models.loaded_model import LoadedModel
from ..models.model_file import TrainedModel, validations_of
from ..models.weights.priors import learned_rows_of
from ..runs.scoring import as_best_of, chose_the_weights, independent_tries, score_samples, without_verdict
from .prediction_job import ports_read_by
from .registry import evaluation_of
from .results import FileScores
from .simpler.training_data import whole_training_part


def _run_on_finite(inference: Inference, rows: NewRows) -> tuple[Outputs, Samples, list[str]]:
    """The outputs and their samples, without those whose prediction overflows, and a notice of any such."""
    samples, on_progress = rows.samples, partial(report_progress, "Scoring")
    results, finite = inference.run(samples, on_progress=on_progress), np.ones(len(samples), bool)
    for name, values in results.items():
        if name.endswith(":prediction"):
            finite &= np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
    if finite.all():
        return results, samples, []
    names = listed((samples.card(row).name for row in np.flatnonzero(~finite)[:5].tolist()), 5)
    notice = f"The prediction is not finite for {int((~finite).sum()):,} of {len(samples):,} rows ({names})"
    if not finite.any():
        raise GradwireError(f"{notice}. Check those rows for values far outside the training data's range.")
    samples = samples.only(finite)
    return inference.run(samples, on_progress=on_progress), samples, [f"{notice}, so they cannot be scored."]


@dataclass(frozen=True)
class ScoredRows:
    """The rows of a file that can be scored, with the network's outputs on them."""

    samples: Samples
    results: Outputs
    unscored: int
    notices: list[str]


class Scorer:
    """Scores one loaded model on files."""

    def __init__(self, model: TrainedModel, loaded: LoadedModel) -> None:
        self._model, self._loaded = model, loaded
        self._inference: Inference | None = None

    @cached_property
    def _history(self) -> RowHistory | None:
        return learned_rows_of(self._model)

    def _learned(self, samples: Samples) -> NDArray[np.bool_]:
        return learned_samples(samples, self._history) if self._history else np.zeros(len(samples), bool)

    def _allowing_for_choice(self, scores: Metrics, samples: Samples) -> Metrics:
        """Widen the interval as the run's own was, if the samples chose the model's epoch."""
        if self._history and chose_the_weights(samples, self._history):
            return as_best_of(scores, validations_of(self._model))
        return scores

    def _own_labels(self, data: Path | MemoryData) -> LabelOverrides | None:
        """The labels that the user has given, if these are the images that the model was trained from."""
        source = source_of(self._model.graph, learns=False)
        if isinstance(data, MemoryData) or not isinstance(source, ImageSource) or not source.labels_path:
            return None
        is_own = str(data) == source.path or real_path(data) == real_path(source.path)
        return source.overrides(self._model.schema) if is_own else None

    def run(self, data: Path | MemoryData, sheet: str) -> ScoredRows:
        """Run the model on the labelled rows of a table, of which `sheet` may name a sheet, or on images."""
        network, precision = self._loaded.network, self._loaded.analysis.training.precision
        ports, options = ports_read_by(network.graph), ReadOptions(sheet=sheet)
        rows = read_samples(data, self._model.schema, ports, precision, options, overrides=self._own_labels(data))
        self._inference = self._inference or self._loaded.inference(network.graph, len(rows.samples))
        results, samples, notices = _run_on_finite(self._inference, rows)
        samples = with_copies_grouped(samples, self._model.schema, self._history)
        return ScoredRows(samples, results, len(rows.usable) - len(samples), rows.notices + notices)

    def held_out(self, rows: ScoredRows) -> tuple[NDArray[np.bool_], float]:
        """Mark the rows that the model was not trained on. Also gives the number of tries that they picked it from."""
        is_new = ~self._learned(rows.samples)
        if self._history and self._history.numbers_copies:
            is_new &= ~whole_training_part(rows.samples, self._history)
        if is_new.any() and self._history and chose_the_weights(rows.samples.only(is_new), self._history):
            return is_new, independent_tries(validations_of(self._model))
        return is_new, 1.0

    def score(self, rows: ScoredRows) -> tuple[FileScores, list[str]]:
        """Score the model on the rows that `run` has given. Also returns the notices."""
        assert self._inference is not None
        network, samples, results, notices = self._loaded.network, rows.samples, rows.results, list(rows.notices)
        metrics = score_samples(self._inference.run, samples, network.heads, network.main_head, results)
        metrics = self._allowing_for_choice(metrics, samples)
        if task := network.task(network.main_head):
            metrics |= evaluation_of(task, network, results, samples).details()
        learned = self._learned(samples)
        if learned.any():
            metrics = without_verdict(metrics)
            notices.append(f"The model was trained on {int(learned.sum()):,} of these {len(samples):,} rows.")
        if learned.any() and not learned.all():
            unlearned = samples.only(~learned)
            others = score_samples(self._inference.run, unlearned, network.heads, network.main_head)
            metrics["unlearned"] = others = self._allowing_for_choice(others, unlearned)
            if "estimate" in others:
                notices[-1] += f" {estimate_text('On the others,', Estimate.from_data(others['estimate']))}"
        position = self._model.state.position
        scores = {
            "rows": len(samples),
            "unscored": rows.unscored,
            "learned": int(learned.sum()) if self._history and not self._history.numbers_copies else None,
            **without_nan(metrics),
            "checkpoint": {"step": position.step, "epoch": position.epoch + 1 if position.consumed else position.epoch},
        }
        return cast(FileScores, scores), notices
