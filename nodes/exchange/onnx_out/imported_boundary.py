"""The boundary of an imported network, which takes and gives what its original did."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ....engine.graph import BATCH
from ...data.sources.described import DescribedSource, TensorConvention
from ...library.losses import Output
from ..deployment import Deployment
from .boundary import Boundary
from .encoding import FileMetadata
from .graph_builder import OnnxGraphBuilder
from .outputs import Written
from .writer import OnnxWriter, Planar


def _moving(rank: int, old: int, new: int) -> list[int]:
    order = [axis for axis in range(rank) if axis != old % rank]
    order.insert(new % rank, old % rank)
    return order


def _convention_of(deployment: Deployment, name: str) -> TensorConvention:
    """Where an edit has changed the output's size, the original's shape no longer holds."""
    node, shape = deployment.analysis.nodes[name].settings, deployment.tensors.outputs[name].shape[1:]
    if not isinstance(node, Output):
        return TensorConvention(name, shape)
    is_first = node.layout == "channels_first"
    sizes = (*shape[-1:], *shape[:-1]) if is_first else shape
    own = TensorConvention(node.called or name, sizes, 0, node.layout, node.type)
    stored = TensorConvention.parse(own.name, node.shape, node.layout, node.type) if node.shape else own
    if math.prod(stored.sizes) == math.prod(shape) and (not is_first or stored.sizes == sizes):
        return stored
    return own if stored.batch_axis is not None else replace(own, batch_axis=None)


class ImportedBoundary(Boundary):
    """Keeps the original's names, layouts and types, with a free batch, and adds nothing before or after.

    A plain file has float32 for each type.
    """

    def __init__(self, deployment: Deployment, *, plain: bool = False) -> None:
        super().__init__(deployment, plain=plain)
        source = deployment.analysis.source
        assert isinstance(source, DescribedSource)
        self.inputs = source.conventions()
        self.outputs = {result.name: _convention_of(deployment, result.name) for result in deployment.results}
        if plain:
            for ends in (self.inputs, self.outputs):
                ends.update({key: replace(one, dtype="float32") for key, one in ends.items()})

    def write_inputs(self, graph: OnnxGraphBuilder) -> dict[str, str]:
        return {port: self._write_input(graph, one) for port, one in self.inputs.items()}

    def _write_input(self, graph: OnnxGraphBuilder, one: TensorConvention) -> str:
        graph.scope, rank = "input", 1 + len(one.sizes)
        x = graph.input(one.name, one.dtype, one.with_batch(BATCH))
        x = x if one.dtype == "float32" else graph.cast(x, np.float32)
        if one.batch_axis is None:
            x = graph("Unsqueeze", x, [0])
        elif one.batch_axis:
            x = graph("Transpose", x, perm=_moving(rank, one.batch_axis, 0))
        graph.count_by(x)
        if one.layout == "channels_first" and rank > 2:
            return Planar(x) if rank == 4 else graph("Transpose", x, perm=_moving(rank, 1, -1))
        return x if one.sizes else graph("Unsqueeze", x, [1])

    def write_outputs(self, writer: OnnxWriter) -> None:
        graph = writer.graph
        for name, one in self.outputs.items():
            graph.scope, value = name, self.deployment.tensors.outputs[name]
            rank = len(value.shape)
            if one.layout == "channels_first" and rank > 2:
                x = writer.planar(value) if rank == 4 else writer.arranged(value, _moving(rank, -1, 1))
            else:
                x = writer.plain(value)
                x = x if value.shape[1:] == one.sizes else graph.reshape(x, (BATCH, *one.sizes))
            if one.batch_axis is None:
                x = graph("Squeeze", x, [0])
            elif one.batch_axis:
                x = graph("Transpose", x, perm=_moving(1 + len(one.sizes), 0, one.batch_axis))
            x = x if one.dtype == "float32" else graph.cast(x, one.dtype)
            self.written[name] = Written(graph.output(one.name, x, one.dtype, one.with_batch(BATCH)))

    def described(self) -> FileMetadata:
        outputs: dict[str, dict[str, Any]] = {}
        for result in self.deployment.results:
            labels = {"labels": result.classes} if result.classes else {}
            outputs[self.written[result.name].values] = {"layout": self.outputs[result.name].layout, **labels}
        return {"inputs": {one.name: {"layout": one.layout} for one in self.inputs.values()}, "outputs": outputs}


def boundary_for(deployment: Deployment, *, plain: bool) -> Boundary:
    """Return the boundary that suits a network."""
    is_imported = isinstance(deployment.analysis.source, DescribedSource)
    return (ImportedBoundary if is_imported else Boundary)(deployment, plain=plain)
