"""The ONNX forms of lookups, masks and recurrent cells."""

from __future__ import annotations

import math

import numpy as np

from ....engine.graph import BATCH, Op, Value, ops
from .graph_builder import OnnxGraphBuilder
from .writer import OnnxWriter, rule


def _counts(writer: OnnxWriter, lengths: Value) -> str:
    """Return lengths as floats, since OpenCV 4 computes wrongly with integers."""
    return writer.graph.cast(writer.plain(lengths), np.float32)


def _within(writer: OnnxWriter, lengths: Value, steps: int) -> str:
    places = np.arange(steps, dtype=float).reshape(1, steps, 1)
    return writer.graph("Greater", writer.graph.reshape(_counts(writer, lengths), (BATCH, 1, 1)), places)


@rule(ops.Lookup)
def lookup(op: Op, writer: OnnxWriter, table: Value, indices: Value) -> str:
    return writer.graph("Gather", writer.plain(table), writer.plain(indices))


@rule(ops.StepMask)
def step_mask(op: ops.StepMask, writer: OnnxWriter, lengths: Value) -> str:
    graph = writer.graph
    mask = graph.cast(_within(writer, lengths, op.steps), np.float32)
    if not op.mean:
        return mask
    return graph("Div", mask, graph.reshape(_counts(writer, lengths), (BATCH, 1, 1)))


@rule(ops.WindowCount)
def window_count(op: ops.WindowCount, writer: OnnxWriter, lengths: Value) -> str:
    graph = writer.graph
    spare = graph("Relu", graph("Sub", _counts(writer, lengths), float(op.needed)))
    # The half keeps a quotient that should be whole from being rounded to just below that.
    further = graph("Floor", graph("Div", graph("Add", spare, 0.5), float(op.stride)))
    return graph.cast(graph("Add", further, 1.0), np.int64)


@rule(ops.MaxOverSteps)
def max_over_steps(op: Op, writer: OnnxWriter, x: Value, lengths: Value | None = None) -> str:
    steps = writer.plain(x)
    if lengths is not None:
        steps = writer.graph("Where", _within(writer, lengths, x.shape[1]), steps, -math.inf)
    return writer.graph("ReduceMax", steps, [1], keepdims=0)


def _advance(step: OnnxGraphBuilder, cell: ops.Cell, units: int, x: str, state: str, matrix: str, bias: str) -> str:
    def part(value: str, place: int) -> str:
        return step.cut(value, 1, place * units, (place + 1) * units)

    def between(start: str, end: str, share: str) -> str:
        return step("Add", start, step("Mul", share, step("Sub", end, start)))

    if cell == "mgu":
        gate = step("Sigmoid", step("Add", part(x, 0), step("MatMul", state, part(matrix, 0))))
        new = step("Tanh", step("Add", part(x, 1), step("MatMul", step("Mul", gate, state), part(matrix, 1))))
        return between(state, new, gate)
    mixed = step("MatMul", part(state, 0) if cell == "lstm" else state, matrix)
    if cell == "gru":
        reset, update = (step("Sigmoid", step("Add", part(x, place), part(mixed, place))) for place in (0, 1))
        new = step("Tanh", step("Add", part(x, 2), step("Mul", reset, step("Add", part(mixed, 2), bias))))
        return between(new, state, update)
    total = step("Add", x, mixed)
    if cell != "lstm":
        return step(cell.capitalize(), total)
    in_gate, forget, new, out_gate = (
        step("Tanh" if place == 2 else "Sigmoid", part(total, place)) for place in range(4)
    )
    memory = step("Add", step("Mul", forget, part(state, 1)), step("Mul", in_gate, new))
    return step("Concat", step("Mul", out_gate, step("Tanh", memory)), memory, axis=1)


@rule(ops.Recur)
def recur(
    op: ops.Recur, writer: OnnxWriter, x: Value, matrix: Value, start: Value, bias: Value, lengths: Value | None = None
) -> str:
    """Write a Scan, since ONNX's own cells give neither an LSTM's memory at each step nor the minimal gated unit."""
    graph, step = writer.graph, OnnxGraphBuilder(writer.graph)
    scanned = [writer.plain(x), *([] if lengths is None else [_within(writer, lengths, x.shape[1])])]
    state = step.input(f"{graph.scope}/state", np.float32, start.shape)
    given = step.input(f"{graph.scope}/step", np.float32, (BATCH, x.shape[2]))
    inner = writer.plain(bias) if op.cell == "gru" else ""
    following = _advance(step, op.cell, matrix.shape[0], given, state, writer.plain(matrix), inner)
    if lengths is not None:
        following = step("Where", step.input(f"{graph.scope}/within", bool, (BATCH, 1)), following, state)
    for name in ("next", "shown"):
        step.output(f"{graph.scope}/{name}", following, np.float32, start.shape)
    return graph.multi_output(
        2,
        "Scan",
        writer.plain(start),
        *scanned,
        body=step.finish(f"{graph.scope}/cell"),
        num_scan_inputs=len(scanned),
        scan_input_axes=[1] * len(scanned),
        scan_input_directions=[int(op.backwards)] * len(scanned),
        scan_output_axes=[1],
        scan_output_directions=[int(op.backwards)],
    )[1]
