"""What an ONNX file takes and gives, around the network."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....engine.graph import BATCH, Op, TensorType, ops
from ...runtime.sample_kinds.base import SampleKind
from ...runtime.sample_kinds.registry import sample_kind
from ...runtime.sample_kinds.series import SeriesKind
from ..deployment import Deployment, Result
from .encoding import Encoder, FileMetadata
from .graph_builder import OnnxGraphBuilder
from .inputs import FileInputs, PlainInputs
from .outputs import RawOutput, Written, write_outputs
from .series import SeriesEncoder
from .writer import OnnxWriter, StoredWeights

ENCODERS: dict[type[SampleKind], type[Encoder[Any]]] = {SampleKind: Encoder, SeriesKind: SeriesEncoder}
"""What writes the inputs of each sample kind."""


def _noise_text(op: Op) -> str:
    if isinstance(op, ops.DropoutMask):
        return f"Random numbers, each 0 with the probability {op.rate:g} and otherwise 1 / (1 - {op.rate:g})."
    return "Standard normal random numbers." if isinstance(op, ops.Normal) else "Uniform random numbers in (0, 1)."


class Boundary:
    """Writes a file's inputs and outputs: raw columns in, and probabilities with labels or numbers in their units out.

    A `plain` file takes and gives only float32, and leaves decisions and random numbers to its user. Without a schema,
    the inputs are the encoded ports.
    """

    def __init__(self, deployment: Deployment, *, plain: bool = False) -> None:
        self.deployment, self.is_plain = deployment, plain
        self.encoder: Encoder[Any] | None = None
        """What has written the inputs, if they are raw columns."""
        self.written: dict[str, Written] = {}
        """By result."""
        self.noise: dict[str, str] = {}
        """The inputs for random numbers, by stream."""
        self.stored: dict[str, StoredWeights] = {}
        """The weights that the file holds whole, by their names."""

    def write_inputs(self, graph: OnnxGraphBuilder) -> dict[str, str]:
        """Write the inputs, and return the names of the network's by port. One with its channels first is a `Planar`.

        A network that reads no data, such as a generator, still gets an input, which tells the batch's size. In a
        plain file, its noise does that.
        """
        ports, schema = self.deployment.inputs, self.deployment.schema
        if schema is None:
            kinds = {"float": np.float32, "int": np.int64}
            ports = ports or {"samples": TensorType((BATCH,))}
            return {port: graph.input(port, kinds[kind.dtype], kind.shape) for port, kind in ports.items()}
        kind = sample_kind(schema)
        inputs = (PlainInputs if self.is_plain else FileInputs)(graph, schema)
        self.encoder = ENCODERS[type(kind)](graph, kind, inputs)
        counting = [] if self.is_plain and self.deployment.draws else [schema.inputs[0].port]
        given = {port: self.encoder.port(port) for port in ports or counting}
        inputs.finish()
        return given

    def write_noise(self, graph: OnnxGraphBuilder) -> None:
        """Write a plain file's inputs for random numbers, since not every runtime can draw them."""
        if self.is_plain:
            for stream, call in self.deployment.draws.items():
                self.noise[stream] = graph.input("noise", np.float32, call.output.shape, _noise_text(call.op))

    def write_outputs(self, writer: OnnxWriter) -> None:
        """Write the outputs, once the network is written."""
        for result in self.deployment.results:
            writer.graph.scope = result.name
            self.written[result.name] = self._write_output(writer, result)

    def _write_output(self, writer: OnnxWriter, result: Result) -> Written:
        deployment, outputs = self.deployment, self.deployment.tensors.outputs
        suffix = f"_{deployment.title_of(result)}" if len(deployment.results) > 1 else ""
        scaling = [outputs[name] for name in result.scaling]
        raw = RawOutput(writer, outputs[result.name], scaling, result.target, suffix, self.is_plain)
        return write_outputs(result.task, raw)

    def described(self) -> FileMetadata:
        """Return what the file's metadata says of its inputs and outputs."""
        outputs = {}
        for result in self.deployment.results:
            written = self.written[result.name]
            outputs[written.values] = written.facts | ({"target": result.target.column} if result.target else {})
        described = FileMetadata(inputs={}, outputs=outputs)
        return described | self.encoder.metadata() if self.encoder else described
