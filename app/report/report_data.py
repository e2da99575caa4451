"""What there is to tell: the run, its weights, the data and the scores. Any of them may be missing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...engine.errors import GradwireError
from ...engine.metrics.table import Metrics
from ...nodes.data import PreparedData, Source, describe, prepare
from ...nodes.data.splitting.holdout import AllLearned
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, analyze
from ...nodes.runtime.progress import Cancelled
from ...nodes.storage import paths
from ..authoring.graph_diff import changes
from ..data_paths.folder_names import paths_in, with_clean_texts, without_folders
from ..evaluation.chart_data import ChartData, SamplePrediction
from ..evaluation.registry import evaluation_of
from ..formatting import capitalized
from ..models.loading import read_model
from ..models.model_file import TrainedModel, validations_of
from ..models.onnx_import.adaptation import awaits_data
from ..models.weights.priors import prior_of, scoring_prior
from ..runs.checkpoints import leading_to
from ..runs.data_match import run_data
from ..runs.latest_run import latest_run
from ..runs.lookup import find_run
from ..runs.relinking import is_data_gone
from ..runs.run_folder import RunFolder
from ..runs.scoring import as_best_of, score_samples

_WORST, _MAX_CHANGES = 12, 5
_STATES = {
    "running": "is still training. This report shows its latest checkpoint.",
    "interrupted": "was interrupted. This report shows its last checkpoint.",
    "stopped": "was stopped before its end.",
    "diverged": "diverged. The scores are those of its best weights before that.",
    "failed": "failed. This report shows its last checkpoint.",
}


@dataclass
class ReportData:
    """All that a report can tell of a graph, its data and a run."""

    name: str
    source: Path | None
    graph: Graph
    analysis: Analysis
    run: RunFolder | None
    model: TrainedModel | None
    cautions: list[str]
    """What a reader must know before all else."""
    with_data: bool = False
    """Whether the page may show rows, or values of single cells."""
    data: PreparedData | None = None
    data_fault: str = ""
    data_changed: bool = False
    scores: dict[str, Metrics] = field(default_factory=dict)
    """The scores on each part of the data."""
    headline: str = "loss"
    charts: ChartData | None = None
    worst: list[SamplePrediction] = field(default_factory=list)

    def without_folders(self, text: str) -> str:
        """Cut the paths in a message down to their last names."""
        places = [str(place.absolute()) for place in (self.source, self.run.path if self.run else None) if place]
        return without_folders(text, [*paths_in(self.graph), *places])


def _made(run: RunFolder, model: TrainedModel) -> bool:
    """Whether one of a run's checkpoints has just these weights."""
    with suppress(GradwireError):
        for point in leading_to(run):
            if point.step == model.state.position.step and point.folder.path == run.path:
                return read_model(point.file).has_same_weights(model)
    return False


def _maker_of(model: TrainedModel, source: Path | None) -> RunFolder | None:
    """Runs lie beside their graph, which is most likely near the model or in the working folder."""
    folders = [Path.cwd(), *(source.absolute().parents[:2] if source else ())]
    parents = [
        *(found for folder in dict.fromkeys(folders) for found in folder.glob("*.runs")),
        paths.runs_folder(None),
    ]
    runs = [run for parent in parents for run in RunFolder.all_in(parent)]
    if source and source.absolute().parent.name == "checkpoints":
        runs.append(RunFolder.leniently(source.absolute().parents[1]))
    runs.sort(key=lambda run: ("replays" not in run.record, str(run.record.get("started"))), reverse=True)
    return next((run for run in runs if run.state != "unreadable" and _made(run, model)), None)


def _latest_run(graph: Graph, source: Path | None) -> RunFolder | None:
    """A run that diverged is worth a report too."""
    latest = latest_run(graph, source, diverged_too=True)
    return latest.folder if latest else None


def _best_of(run: RunFolder) -> TrainedModel | None:
    for name in ("best", "last"):
        with suppress(GradwireError):
            return read_model(run.checkpoint(name))
    return None


def _analysis(graph: Graph, model: TrainedModel | None) -> Analysis:
    """A model knows its shapes even if the data is gone."""
    with suppress(GradwireError):
        if model:
            return model.analyze(graph)
    return analyze(graph, describe)


def _data_of(report: ReportData, source: Source) -> PreparedData:
    """The data as the run split it or, if it has changed or there is no run, with the learned rows in training."""
    precision, model = report.analysis.training.precision, report.model
    if model is None:
        return prepare(source, precision)
    if report.run:
        fingerprint = report.run.fingerprint(model.state.position.edits) or ""
        if data := run_data(source, precision, prior_of(model, "same"), fingerprint):
            return data
    return prepare(source, precision, scoring_prior(model))


def _read_data(report: ReportData) -> None:
    if (source := report.analysis.source) is None:
        report.data_fault = "No data node leads to a loss."
        return
    try:
        report.data = _data_of(report, source)
    except Cancelled:
        raise
    except AllLearned:
        report.data_fault = "The data has changed, and all of its rows may have been used in training."
        report.cautions.append(f"{report.data_fault} So its description and the samples are missing.")
        return
    except GradwireError as error:
        # Other errors may quote a cell.
        is_harmless = report.with_data or awaits_data(report.graph) or is_data_gone(report.graph)
        report.data_fault = str(error) if is_harmless else "The data cannot be read. `gradwire check` says why."
        if not awaits_data(report.graph):
            report.cautions.append("The data cannot be read, so its description and the samples are missing.")
        return
    if (run := report.run) and report.data.fingerprint not in (line.get("data") for line in (run.record, *run.edits())):
        report.data_changed = True
        report.cautions.append(
            f"The data has changed since {run.title} trained on it. The scores are the recorded ones, and no samples "
            "are shown, since today's validation rows may have been trained on."
        )


def _take_record(report: ReportData, run: RunFolder, model: TrainedModel | None) -> None:
    """Its scores are those of its best weights, and so of no other model."""
    report.headline = run.record.get("headline") or "loss"
    best = _best_of(run) if model else None
    if model is None or (best and best.state.position.step == model.state.position.step and _made(run, model)):
        report.scores = {part: run.record[part] for part in ("validation", "test") if run.record.get(part)}


def _score(report: ReportData, model: TrainedModel, data: PreparedData) -> None:
    record = report.run.record if report.run else {}
    device = "numpy" if record.get("device") == "numpy" else "auto"
    loaded = model.load(device, record.get("threads"))
    network = loaded.network
    inference = loaded.inference(network.graph, len(data.validation))
    results = inference.run(data.validation)
    if "estimate" not in report.scores.get("validation", {}):
        scores = score_samples(inference.run, data.validation, network.heads, network.main_head, results)
        validations = validations_of(model)
        if report.run and not model.members_chose:
            validations = len(report.run.history().validation["loss"].steps)
        report.scores["validation"] = as_best_of(scores, validations)
    # Test data is kept for the end, so that it cannot steer a run.
    is_over = record.get("state", "finished") == "finished"
    if data.test and is_over and "estimate" not in report.scores.get("test", {}):
        report.scores["test"] = score_samples(inference.run, data.test, network.heads, network.main_head)
    if task := network.task(network.main_head):
        evaluation = evaluation_of(task, network, results, data.validation)
        report.headline, report.charts = task.headline, evaluation.charts(float(results[f"{task.name}:loss"]))
        if report.with_data:
            report.worst = evaluation.worst(_WORST)[0]


def collect_report_data(
    name: str,
    graph: Graph,
    given: TrainedModel | None,
    source: Path | None,
    wanted: Path | None,
    *,
    untrained: bool = False,
    with_data: bool = False,
) -> ReportData:
    """Find the run, read its data and score its weights.

    The run is the one that is `wanted`, or else the one that made the `given` model, or else the graph's latest.
    `source` is the file of the graph or the model. `untrained` passes over the graph's runs, and `with_data` lets the
    page show rows.
    """
    if wanted:
        run: RunFolder | None = find_run(wanted, source)
    elif given:
        run = _maker_of(given, source)
    else:
        run = None if untrained else _latest_run(graph, source)
    model, cautions = given, list[str]()
    if awaits_data(graph):
        cautions.append("This network was imported and has no data, so there are no curves, scores or samples.")
    elif run is None:
        cautions.append(
            "The run that made this model was not found, so there are no curves, findings or command. "
            "Name its folder with --run."
            if given
            else "This graph has not been trained, so there are no curves, scores or samples."
        )
    elif (state := run.state) in _STATES:
        cautions.append(f"{capitalized(run.title)} {_STATES[state]}")
    if run and given and wanted and not _made(run, given):
        cautions.append(f"No checkpoint of {run.title} has this model's weights. The curves may be another model's.")
    if run and not given:
        trained, model = run.latest_graph(), _best_of(run)
        if found := [change.text for change in changes(trained, graph)]:
            listed = "; ".join(found if len(found) <= _MAX_CHANGES else [*found[:_MAX_CHANGES], "and more"])
            cautions.append(f"This is the graph as {run.title} trained it. The current graph differs: {listed}.")
        if model is None:
            cautions.append(f"{capitalized(run.title)} has no checkpoint that can be read, so no samples are shown.")
        graph = with_clean_texts(trained)
    report = ReportData(name, source, graph, _analysis(graph, model), run, model, cautions, with_data)
    _read_data(report)
    if run:
        _take_record(report, run, given)
    if model and report.data and not report.data_changed:
        try:
            _score(report, model, report.data)
        except Cancelled:
            raise
        except GradwireError as error:
            cautions.append(f"The weights could not be scored here. {error}")
    report.cautions = list(map(report.without_folders, report.cautions))
    return report
