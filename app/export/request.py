"""The argument and the result of each format's `write`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...engine.training import Snapshot
from ...nodes.data import prepare
from ...nodes.data.sources.described import DescribedSource
from ...nodes.document import Graph
from ...nodes.exchange import Deployment, deploy
from ...nodes.lowering import analyze_fitted, source_of
from ..models.model_file import TrainedModel
from ..models.onnx_import.adaptation import awaits_data
from ..models.weights.initial import initial_weights
from ..models.weights.priors import start_prior


@dataclass(frozen=True)
class ExportRequest:
    """What a format's `write` is given. `trained` is None for a graph without weights."""

    graph: Graph
    trained: TrainedModel | None
    name: str
    """The name to use in titles. It is the user's text."""
    source: Path | None = None
    """The file that the graph or the model came from."""
    run: Path | None = None
    """For a report, the run's folder."""
    with_data: bool | None = None
    """Whether rows of the data may be included. None if the user has not said."""
    with_weights: bool = True
    format: str = ""
    untrained: bool = False
    """For a report, whether the graph's runs are to be passed over."""
    plain: bool = False
    """Whether an ONNX file is to take and give only float32."""
    folder: Path = Path()
    """The folder that the export is for."""

    @property
    def has_starting_weights(self) -> bool:
        """Whether the weights are untrained. An imported graph has no run either, but brings its weights along."""
        return self.trained is None and not awaits_data(self.graph)

    @property
    def title(self) -> str:
        """The name, which tells whoever receives the files if the network has not been trained."""
        return f"{self.name} (untrained)" if self.has_starting_weights else self.name

    @cached_property
    def model(self) -> TrainedModel:
        """The model to export. An untrained graph gets its starting weights, and preprocessing fitted to its data."""
        if self.trained:
            return self.trained
        source = source_of(self.graph, learns=False)
        if isinstance(source, DescribedSource):
            schema = source.schema()
        else:
            schema = prepare(source, prior=start_prior(self.graph)).schema
        analysis = analyze_fitted(self.graph, schema, training=True, learns=False)
        return TrainedModel(self.graph, schema, Snapshot(initial_weights(analysis).completed(analysis)))

    @cached_property
    def deployment(self) -> Deployment:
        """The model's tensor graph for prediction, with its weights."""
        model = self.model
        return deploy(
            analyze_fitted(model.graph, model.schema, training=False, learns=False), model.schema, model.weights
        )


@dataclass(frozen=True)
class ExportCheck:
    """What a format's `write` returns: the largest `difference` from the engine, or why it is `unchecked`.

    A format that holds no network has neither.
    """

    difference: float | None = None
    unchecked: str = ""
    notices: list[str] = field(default_factory=list)
    rounding: float = 0.0
    """What the format's own number type adds to the difference that is allowed."""
