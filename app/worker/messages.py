"""The commands that a window sends to its worker, named in the imperative, and the events that come back."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from ...engine.training import Validated
from ...nodes.runtime.schema import Schema
from ..evaluation.chart_data import ALL_SAMPLES, ChartData, SamplePrediction, Selection
from ..evaluation.excerpt import Excerpt
from ..evaluation.importance import Importance
from ..evaluation.results import PredictResult
from ..inspection.try_it import InputForm
from ..inspection.watcher import Activations, Watch
from ..runs.checkpoints import Checkpoint
from ..runs.diagnostics.findings import Finding
from ..runs.diagnostics.layer_stats import Histogram
from ..runs.experiments import ExperimentState
from ..runs.history import History
from ..runs.result import StoredResult, TrainResult

__all__ = ["Activations", "Validated", "Watch"]


# Beginning a run


@dataclass(frozen=True)
class Start:
    """Begin a new run, ending any other."""

    graph: dict[str, Any]
    runs_folder: Path
    device: str = "auto"
    paused: bool = False
    scheduler: str | None = None
    """The address of a cluster to train on."""
    model: Path | None = None
    """A model or a bundle whose weights and preprocessing it begins with."""


@dataclass(frozen=True)
class Reopen:
    """Resume the run in a folder, or branch from a checkpoint, ending any other. The run begins paused."""

    source: Path | Checkpoint
    device: str = "auto"
    graph: dict[str, Any] | None = None
    """The run's own graph, with the new paths of data that has moved."""


@dataclass(frozen=True)
class ViewStored:
    """Use a stored run or model without training it or writing to it, ending any other run."""

    source: Path
    """A run's folder, a model or a bundle."""
    graph: dict[str, Any]
    """The graph on the canvas, which may say where the data has moved and which thresholds were chosen."""
    device: str = "auto"
    leaves_branch: bool = False
    """Whether this undoes a rewind, whose branch is then deleted if nothing has been done with it."""


@dataclass(frozen=True)
class FindData:
    """If the stored run that is in view has no data, look for it again, also where this graph reads."""

    graph: dict[str, Any]


@dataclass(frozen=True)
class Preparing:
    """The worker has reached this stage of starting or editing a run."""

    stage: str


@dataclass(frozen=True)
class Opening:
    """A stored run's curves. They are sent ahead of `Started`, since its data may take long to read."""

    history: History


@dataclass(frozen=True)
class RunPlan:
    """The facts about a run that an edit may change."""

    total_steps: int
    epochs: int
    headline: str
    """The name of the metric to show first."""
    form: InputForm | None
    stages: list[tuple[int, str]]
    """The first step and the name of each stage, if the stages run in sequence."""
    validation_rows: int = 0
    """0 if the data is not at hand."""


@dataclass(frozen=True)
class StoredInfo:
    """The facts about a run or a model that was read from disk, and has not trained since."""

    title: str
    state: str
    graph: dict[str, Any]
    schema: Schema
    has_data: bool
    model: Path | None
    """If these are a model's weights and not a run's, the file from which a new run goes on."""


@dataclass(frozen=True)
class Started:
    """A run is ready to train, or a stored one to be viewed."""

    folder: Path | None
    """None for a model that is only viewed."""
    device: str
    device_note: str
    plan: RunPlan
    history: History
    parent: tuple[str, History] | None
    """The title and curves of the run that this one branches from."""
    started: str
    """When its folder was made. A deleted run's number may come again, and this does not."""
    edits: int
    start: str = ""
    """Where its first weights came from, if they were not random."""
    opened: str = ""
    """The name of the model's file, if the run has its weights and has not trained since."""
    stored: StoredInfo | None = None


# Training


@dataclass(frozen=True)
class SetPaused:
    """Pause or unpause the run."""

    paused: bool


@dataclass(frozen=True)
class StepOnce:
    """Train on one batch, and pause."""


@dataclass(frozen=True)
class Stop:
    """End the run, and write its last checkpoint."""


@dataclass(frozen=True)
class SetPace:
    """Slow a run down to last some seconds, or to a fixed pace. It has no effect on the weights."""

    min_seconds: float = 0.0
    steps_a_second: float = 0.0

    def seconds_a_step(self, first_step: int, total_steps: int) -> float:
        """Return the least time for a step of a run that was started or resumed at `first_step`."""
        if self.steps_a_second:
            return 1 / self.steps_a_second
        # The few last steps of a run that was nearly over need not crawl.
        return self.min_seconds / max(total_steps - first_step, total_steps // 4, 1)


@dataclass(frozen=True)
class Progress:
    """The losses of the steps up to and including `step`."""

    step: int
    losses: NDArray[Any]
    samples_a_second: float
    seconds_left: float
    epoch: float
    seconds: float
    parts: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Diagnostics:
    """The findings and layer statistics of a run. The histograms are those of the watched `node`."""

    findings: list[Finding]
    wires: dict[tuple[str, str], float]
    """The gradient's norm relative to that at the loss, by node and port."""
    time_shares: dict[str, float]
    """The fraction of a step's time, by node. The optimiser's is under ""."""
    node: str | None
    histograms: dict[str, list[Histogram]]


@dataclass(frozen=True)
class Ended:
    """The run is over, and its weights can still be watched and saved."""

    result: TrainResult | StoredResult
    error: str
    findings: list[Finding]


@dataclass(frozen=True)
class Failed:
    """The run could not start or go on."""

    reason: str
    has_weights: bool = False
    details: str = ""
    """For the log: a traceback, or what a dead process last wrote."""
    checkpoint: Path | None = None
    """The weights for a new run to start from, if this one cannot go on because its data has changed."""


@dataclass(frozen=True)
class Refused:
    """A warning for the user, mostly that something besides training could not be done. The run goes on."""

    reason: str


# Live edits


@dataclass(frozen=True)
class ApplyEdit:
    """Continue the run with another graph. `before` and `after` are the nodes' marks, by path."""

    graph: dict[str, Any]
    before: dict[str, str]
    after: dict[str, str]


@dataclass(frozen=True)
class Edited:
    """The run has applied an edit at this step. `summary` describes it for the curves."""

    step: int
    summary: str
    plan: RunPlan
    edits: int
    """How many edits the run has now applied."""
    keeps_scores: bool
    """Whether the last validation still speaks for the network."""


@dataclass(frozen=True)
class EditRejected:
    """The run could not apply an edit, and keeps its graph."""

    reason: str


@dataclass(frozen=True)
class SetDecision:
    """Change the settings with which a loss turns probabilities into a class."""

    loss: str
    settings: dict[str, Any]


# Evaluation


@dataclass(frozen=True)
class Evaluate:
    """Ask for the charts and the worst samples of a part of the data, with the weights that were best on validation."""

    part: str = "validation"
    head: str | None = None
    index: int | None = None
    """The class to rank, or the target column to plot."""
    selection: Selection = ALL_SAMPLES
    """The samples to list."""
    series: str | None = None
    """The series whose forecasts to plot. By default the last."""
    window: int | None = None
    """The sample whose forecast to plot, in place of the last ones."""


@dataclass(frozen=True)
class Evaluated:
    """The answer to `Evaluate`. It has charts, or else an `error` that says why there are none."""

    request: Evaluate
    charts: ChartData | None = None
    samples: list[SamplePrediction] = field(default_factory=list)
    total: int = 0
    """How many samples those were chosen from."""
    step: int = 0
    best: bool = False
    heads: dict[str, str] = field(default_factory=dict)
    """The title of each head, by its loss."""
    parts: tuple[str, ...] = ()
    has_columns: bool = False
    """Whether there are several input columns, whose importance can be measured."""
    error: str = ""


@dataclass(frozen=True)
class PreviewSamples:
    """Ask for a few samples of the last evaluation, which was of this part, loss and step."""

    part: str
    head: str
    step: int
    selection: Selection


@dataclass(frozen=True)
class SamplesPreviewed:
    """The answer to `PreviewSamples`. It is empty if another evaluation has been made since."""

    request: PreviewSamples
    samples: list[SamplePrediction]


@dataclass(frozen=True)
class WatchImportance:
    """Start or stop measuring the columns' importance for whatever was last evaluated."""

    wanted: bool


@dataclass(frozen=True)
class ImportanceMeasured:
    """The columns' importance, as far as it has been measured."""

    part: str
    head: str
    importance: Importance | None
    """None until each column has been shuffled once."""
    done: float
    """The fraction of the work that is done."""
    error: str = ""


# Experiments


@dataclass(frozen=True)
class RunExperiment:
    """Run the learning rate finder or overfit one batch, or with None cancel that.

    It starts from the active run's weights if that has this network, and else from fresh ones.
    """

    kind: Literal["rate", "batch"] | None
    graph: dict[str, Any] = field(default_factory=dict)
    device: str = "auto"


@dataclass(frozen=True)
class ExperimentResult:
    """An experiment's result so far. The last one has a `verdict`."""

    result: ExperimentState

    @classmethod
    def failure(cls, reason: str) -> ExperimentResult:
        """Return the last event of an experiment that could not go on."""
        return cls({"verdict": reason, "losses": [], "done": 1.0})


# Writing files


@dataclass(frozen=True)
class SaveModel:
    """Save the run's best or latest weights as a model."""

    path: Path
    best: bool


@dataclass(frozen=True)
class Saved:
    """A model has been written, with the weights of this step."""

    path: Path
    step: int


@dataclass(frozen=True)
class Predict:
    """Write predictions for a file, with the weights that were best on validation."""

    data: Path
    output: Path
    model: Path | None = None
    """A model or a bundle, in place of the run."""
    sheet: str = ""


@dataclass(frozen=True)
class CancelPrediction:
    """Give up the prediction that is to write this file."""

    output: Path


@dataclass(frozen=True)
class Predicting:
    """A prediction has done this share of a stage."""

    output: Path
    stage: str
    share: float


@dataclass(frozen=True)
class PredictionsWritten:
    """A prediction's file has been written."""

    result: PredictResult
    excerpt: Excerpt


@dataclass(frozen=True)
class NotPredicted:
    """A prediction has failed or was cancelled, and its file was not written."""

    output: Path
    reason: str = ""
    """Empty if it was cancelled."""


@dataclass(frozen=True)
class MoveRuns:
    """Move runs to another folder of runs. With `present`, the run that was last begun is among them."""

    folders: list[Path]
    runs_folder: Path
    present: bool
    moved_files: dict[str, str] = field(default_factory=dict)
    """The new paths, by the old, of files that the runs read and that have gone with the graph."""


@dataclass(frozen=True)
class CopyRuns:
    """Copy the runs and studies of one folder of runs to another. The present run continues in its copy."""

    source: Path
    runs_folder: Path
    busy_study: Path | None = None
    """A study that is under way. It is left out with its runs, and follows when it ends."""
    moved_files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Moved:
    """The answer to `MoveRuns` or `CopyRuns`: each new folder by its old one, and the first error, if any."""

    folders: dict[Path, Path]
    error: str


NewRun = Start | Reopen | ViewStored
"""The commands that put another run in place of the present one."""
WriteFiles = SaveModel | Predict | MoveRuns | CopyRuns
"""The commands that are still handled when the window has closed behind them."""
_Control = SetPaused | StepOnce | Stop | SetPace | ApplyEdit | SetDecision | FindData | RunExperiment | CancelPrediction
Command = NewRun | WriteFiles | _Control | Watch | Evaluate | PreviewSamples | WatchImportance

RunIndependent = Saved | Moved | Predicting | PredictionsWritten | NotPredicted | Refused | ExperimentResult
"""The events that count even if the window has left the run during which they were sent."""
_Lifecycle = Preparing | Opening | Started | Progress | Validated | Edited | EditRejected | Ended | Failed
Event = RunIndependent | _Lifecycle | Activations | Diagnostics | Evaluated | SamplesPreviewed | ImportanceMeasured
