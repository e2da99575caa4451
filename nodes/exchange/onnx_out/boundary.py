"""What an ONNX file takes and gives, around the network."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....engine.graph import BATCH, TensorType
from ...runtime.sample_kinds.base import SampleKind
from ...runtime.sample_kinds.registry import sample_kind
from ...runtime.sample_kinds.series import SeriesKind
from ..deployment import Deployment, Result
from .encoding import Encoder, FileMetadata
from .graph_builder import OnnxGraphBuilder
from .outputs import RawOutput, Written, write_outputs
from .series import SeriesEncoder
from .writer import OnnxWriter

ENCODERS: dict[type[SampleKind], type[Encoder[Any]]] = {SampleKind: Encoder, SeriesKind: SeriesEncoder}
"""What writes the inputs of each sample kind."""


class Boundary:
    """Writes a file's inputs and outputs: raw columns in, and probabilities with labels or numbers in their units out.

    Without a schema, the inputs are the encoded ports.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.encoder: Encoder[Any] | None = None
        """What has written the inputs, if they are raw columns."""
        self.written: dict[str, Written] = {}
        """By result."""
        self.noise: dict[str, str] = {}
        """The optional inputs, by stream."""

    def write_inputs(self, graph: OnnxGraphBuilder) -> dict[str, str]:
        """Write the inputs, and return the names of the network's by port. One with its channels first is a `Planar`.

        A network that reads no data, such as a generator, still gets an input, which tells the batch's size.
        """
        ports, schema = self.deployment.inputs, self.deployment.schema
        if schema is None:
            kinds = {"float": np.float32, "int": np.int64}
            ports = ports or {"samples": TensorType((BATCH,))}
            return {port: graph.input(port, kinds[kind.dtype], kind.shape) for port, kind in ports.items()}
        kind = sample_kind(schema)
        self.encoder = ENCODERS[type(kind)](graph, kind)
        return {port: self.encoder.port(port) for port in ports or [schema.inputs[0].port]}

    def write_outputs(self, writer: OnnxWriter) -> None:
        """Write the outputs, once the network is written."""
        self.noise = writer.noise
        for result in self.deployment.results:
            writer.graph.scope = result.name
            self.written[result.name] = self._write_output(writer, result)

    def _write_output(self, writer: OnnxWriter, result: Result) -> Written:
        deployment, outputs = self.deployment, self.deployment.tensors.outputs
        suffix = f"_{deployment.title_of(result)}" if len(deployment.results) > 1 else ""
        scaling = [outputs[name] for name in result.scaling]
        return write_outputs(result.task, RawOutput(writer, outputs[result.name], scaling, result.target, suffix))

    def described(self) -> FileMetadata:
        """Return what the file's metadata says of its inputs and outputs."""
        outputs = {}
        for result in self.deployment.results:
            written = self.written[result.name]
            outputs[written.values] = written.facts | ({"target": result.target.column} if result.target else {})
        described = FileMetadata(inputs={}, outputs=outputs)
        return described | self.encoder.metadata() if self.encoder else described
