"""The ONNX forms of lookups, masks and recurrent cells."""

from __future__ import annotations

import math

import numpy as np

from ....engine.graph import BATCH, Op, Value, ops
from .sheet import OnnxGraphBuilder
from .writer import Writer, rule


def _within(writer: Writer, lengths: Value, steps: int) -> str:
    return writer.sheet("Less", np.arange(steps)[:, None], writer.sheet.reshape(writer.plain(lengths), (BATCH, 1, 1)))


@rule(ops.Lookup)
def lookup(op: Op, writer: Writer, table: Value, indices: Value) -> str:
    return writer.sheet("Gather", writer.plain(table), writer.plain(indices))


@rule(ops.StepMask)
def step_mask(op: ops.StepMask, writer: Writer, lengths: Value) -> str:
    sheet = writer.sheet
    mask = sheet.cast(_within(writer, lengths, op.steps), np.float32)
    if not op.mean:
        return mask
    return sheet("Div", mask, sheet.cast(sheet.reshape(writer.plain(lengths), (BATCH, 1, 1)), np.float32))


@rule(ops.WindowCount)
def window_count(op: ops.WindowCount, writer: Writer, lengths: Value) -> str:
    sheet = writer.sheet
    return sheet("Add", sheet("Div", sheet("Max", sheet("Sub", writer.plain(lengths), op.needed), 0), op.stride), 1)


@rule(ops.MaxOverSteps)
def max_over_steps(op: Op, writer: Writer, x: Value, lengths: Value | None = None) -> str:
    steps = writer.plain(x)
    if lengths is not None:
        steps = writer.sheet("Where", _within(writer, lengths, x.shape[1]), steps, -math.inf)
    return writer.sheet("ReduceMax", steps, [1], keepdims=0)


def _advance(step: OnnxGraphBuilder, cell: ops.Cell, units: int, x: str, state: str, matrix: str, bias: str) -> str:
    def part(value: str, place: int) -> str:
        return step.cut(value, 1, place * units, (place + 1) * units)

    def between(start: str, end: str, share: str) -> str:
        return step("Add", start, step("Mul", share, step("Sub", end, start)))

    if cell == "mgu":
        gate = step("Sigmoid", step("Add", part(x, 0), step("MatMul", state, part(matrix, 0))))
        fresh = step("Tanh", step("Add", part(x, 1), step("MatMul", step("Mul", gate, state), part(matrix, 1))))
        return between(state, fresh, gate)
    mixed = step("MatMul", part(state, 0) if cell == "lstm" else state, matrix)
    if cell == "gru":
        reset, update = (step("Sigmoid", step("Add", part(x, place), part(mixed, place))) for place in (0, 1))
        fresh = step("Tanh", step("Add", part(x, 2), step("Mul", reset, step("Add", part(mixed, 2), bias))))
        return between(fresh, state, update)
    total = step("Add", x, mixed)
    if cell != "lstm":
        return step(cell.capitalize(), total)
    admit, keep, fresh, show = (step("Tanh" if place == 2 else "Sigmoid", part(total, place)) for place in range(4))
    memory = step("Add", step("Mul", keep, part(state, 1)), step("Mul", admit, fresh))
    return step("Concat", step("Mul", show, step("Tanh", memory)), memory, axis=1)


@rule(ops.Recur)
def recur(
    op: ops.Recur, writer: Writer, x: Value, matrix: Value, start: Value, bias: Value, lengths: Value | None = None
) -> str:
    """Write a Scan, since ONNX's own cells give neither an LSTM's memory at each step nor the minimal gated unit."""
    sheet, step = writer.sheet, OnnxGraphBuilder(writer.sheet)
    scanned = [writer.plain(x), *([] if lengths is None else [_within(writer, lengths, x.shape[1])])]
    state = step.input(f"{sheet.scope}/state", np.float32, start.shape)
    given = step.input(f"{sheet.scope}/step", np.float32, (BATCH, x.shape[2]))
    inner = writer.plain(bias) if op.cell == "gru" else ""
    following = _advance(step, op.cell, matrix.shape[0], given, state, writer.plain(matrix), inner)
    if lengths is not None:
        following = step("Where", step.input(f"{sheet.scope}/within", bool, (BATCH, 1)), following, state)
    for name in ("next", "shown"):
        step.output(f"{sheet.scope}/{name}", following, np.float32, start.shape)
    return sheet.several(
        2,
        "Scan",
        writer.plain(start),
        *scanned,
        body=step.graph(f"{sheet.scope}/cell"),
        num_scan_inputs=len(scanned),
        scan_input_axes=[1] * len(scanned),
        scan_input_directions=[int(op.backwards)] * len(scanned),
        scan_output_axes=[1],
        scan_output_directions=[int(op.backwards)],
    )[1]
