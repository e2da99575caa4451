"""All that a graph needs to train: its data, its device, and its tensor graphs."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from numpy.typing import NDArray

from ...engine.backends import Backend, Work, open_backend
from ...engine.errors import GradwireError
from ...engine.graph import TensorGraph, Value, ops
from ...engine.training import Ensemble, Event, Snapshot, TrainingLoop, TrainingProblem
from ...engine.training.recipe import Recipe
from ...nodes.data import PreparedData, prepare
from ...nodes.data.history.learned import lasting_draws
from ...nodes.data.prior import Prior
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, Network, analyze_fitted, assemble, source_of
from ...nodes.runtime.progress import listening
from ...nodes.storage import paths
from ..authoring.memory import too_large
from ..models.model_file import TrainedModel, training_digest
from ..models.weights.initial import InitialWeights, initial_weights
from ..models.weights.priors import start_prior
from .stages import Ends, with_fixed_stages

_DEVICE_SETTINGS = {"precision", "tf32", "capture"}

ProgressCallback = Callable[[str], None]
"""Is called with a phrase that says what is being prepared."""


def ignore_progress(event: object) -> None:
    """Do nothing. It is the default for callbacks."""


def reporting_progress(on_progress: ProgressCallback) -> AbstractContextManager[None]:
    """Hand on the progress of what is read or fetched within."""
    return listening(lambda stage, share: on_progress(f"{stage}, {share:.0%}" if share else stage))


def training_work(learning: Analysis, rows: int) -> Work:
    """Return the size of a whole run on so many training rows. A step is about three forward passes."""
    batch = min(learning.training.batch_size, rows)
    return Work(3 * learning.flops * batch, learning.training.epochs * math.ceil(rows / batch))


def _graph_key(graph: TensorGraph, learning: bool) -> list[object]:
    """Make a key that is equal for graphs which compute the same and, with `learning`, also train alike."""
    places: dict[Value, int] = {}
    found: list[object] = [list(graph.outputs)]
    for call in graph.calls:
        op: object = call.op
        if isinstance(call.op, ops.State):
            op = (
                call.op.name,
                call.op.shape,
                learning and isinstance(call.op, ops.Parameter) and (call.op.rate, call.op.optimizer),
            )
        found.append((op, [places[value] for value in call.inputs]))
        places.update({value: len(places) + index for index, value in enumerate(call.outputs)})
    return found


@dataclass(frozen=True)
class TrainingSetup:
    """A graph with its device, its prepared data and its analyses. `learning` is the analysis for training steps."""

    graph: Graph
    backend: Backend
    data: PreparedData
    learning: Analysis
    analysis: Analysis
    """The analysis for validation and prediction."""
    stage_ends: Ends = ()
    """The ends of the stages that were over at the last edit."""

    @classmethod
    def of(
        cls,
        graph: Graph,
        device: str = "auto",
        threads: int | None = None,
        prior: Prior | None = None,
        on_progress: ProgressCallback = ignore_progress,
        before: TrainingSetup | None = None,
        data: PreparedData | None = None,
    ) -> TrainingSetup:
        """Open the device, prepare the data and analyse a graph, which must not change afterwards.

        `prior` is of the weights that are to go on, if they are not those of the graph's setting `start_from`. The
        setup `before` lends its device and data, where they still serve. `data` has been prepared for this graph
        elsewhere.
        """
        source, settings = source_of(graph), TrainingSettings.parse(graph.training)
        precision, options = settings.precision, settings.model_dump(include=_DEVICE_SETTINGS)
        same = before if before and before.settings.model_dump(include=_DEVICE_SETTINGS) == options else None
        opened = partial(open_backend, device, threads=threads, kernel_cache=paths.kernel_cache(), **options)
        backend = same.backend if same else None
        if backend is None and device != "auto":
            backend = opened()  # A device that cannot be used is reported before the data is read.
        if same and same.analysis.source == source:
            data = same.data
        elif data is None:
            on_progress("Reading the data")
            with reporting_progress(on_progress):
                data = prepare(source, precision, prior or start_prior(graph))
        learning, analysis = (analyze_fitted(graph, data.schema, training=mode) for mode in (True, False))
        backend = backend or opened(work=training_work(learning, len(data.train)))
        if reason := too_large(learning, backend.capacity(), len(data.train)):
            raise GradwireError(reason)
        return cls(graph, backend, data, learning, analysis)

    @property
    def settings(self) -> TrainingSettings:
        """The graph's training settings."""
        return self.analysis.training

    @property
    def recipe(self) -> Recipe:
        """The settings as the loop takes them, with the finished stages at their lengths."""
        return with_fixed_stages(self.settings.recipe(), self.stage_ends)

    @property
    def notices(self) -> list[str]:
        """The warnings about the data and the graph."""
        return [*self.data.notices, *map(str, self.learning.problems)]

    @cached_property
    def network(self) -> Network:
        """The network for validation and prediction."""
        return assemble(self.analysis)

    @cached_property
    def learning_network(self) -> Network:
        """The network for training steps, with dropout and batch statistics."""
        return assemble(self.learning)

    @cached_property
    def problem(self) -> TrainingProblem:
        """The networks and the samples, as the loop takes them."""
        network, data = self.network, self.data
        return TrainingProblem(
            self.learning_network.graph,
            network.graph,
            network.heads,
            network.main_head,
            data.train,
            data.validation,
            self.classes() if self.settings.sampling == "balanced" else None,
            data.train.expect,
            self._ensemble(),
        )

    def _ensemble(self) -> Ensemble | None:
        members = self.network.member_losses
        draws = lasting_draws(self.data.train, self.data.history) if members else None
        return None if draws is None else Ensemble(self.learning_network.member_losses, members, draws)

    def classes(self) -> NDArray[Any] | None:
        """Return each training row's class, if a target has classes."""
        found = (self.data.train.classes(target.port) for target in self.data.schema.targets)
        return next((classes for classes in found if classes is not None), None)

    def start(self, on_progress: ProgressCallback = ignore_progress) -> InitialWeights:
        """Gather the weights that a fresh run takes from elsewhere."""
        with reporting_progress(on_progress):
            return initial_weights(self.learning)

    @cached_property
    def _training_digest(self) -> str:
        return training_digest(self.data)

    def model(self, state: Snapshot, graph: Graph | None = None) -> TrainedModel:
        """Make a model of weights that were trained on this setup's data."""
        return TrainedModel(graph or self.graph, self.data.schema, state, self.data.history, self._training_digest)

    def prior(self) -> Prior:
        """Return what weights that were trained on this setup bring to an edit."""
        return Prior(self.data.schema, self.data.history, source_of(self.graph), "edited")

    def loop(self, start: Snapshot | None = None, sink: Callable[[Event], None] = ignore_progress) -> TrainingLoop:
        """Make a training loop that goes on from `start`, and calls `sink` with its events."""
        return TrainingLoop(self.problem, self.recipe, self.backend, sink, start)

    def predicts_as(self, other: TrainingSetup) -> bool:
        """Whether the same weights get the same scores in both."""
        graphs = (_graph_key(setup.network.graph, False) for setup in (self, other))
        return self.data.fingerprint == other.data.fingerprint and next(graphs) == next(graphs)

    def steps_as(self, other: TrainingSetup) -> bool:
        """Whether the other's Programs serve for this one too."""
        ours, theirs = (
            (setup.settings.recipe().form, setup.settings.sampling, _graph_key(setup.learning_network.graph, True))
            for setup in (self, other)
        )
        return self.backend is other.backend and self.predicts_as(other) and ours == theirs
