"""Scans over steps. Each cell is a function forwards, and one that carries the gradient back through a step."""

from __future__ import annotations

from typing import Any

from ...graph import ops
from .activations import sigmoid
from .arithmetic import rows
from .registry import kernel


def _parts(values: Any, units: int) -> list[Any]:
    return [values[:, start : start + units] for start in range(0, values.shape[1], units)]


def _forward(cell: ops.Cell, xp: Any, x: Any, matrix: Any, state: Any, bias: Any) -> tuple[Any, list[Any]]:
    """Run one step. Returns the next state, and what the gradient needs."""
    units = len(matrix)
    if cell == "mgu":
        gate = sigmoid(xp, x[:, :units] + xp.matmul(state, matrix[:, :units]))
        new = xp.tanh(x[:, units:] + xp.matmul(gate * state, matrix[:, units:]))
        return state + gate * (new - state), [gate, new]
    product = xp.matmul(state[:, :units], matrix)
    if cell == "gru":
        reset, update = _parts(sigmoid(xp, x[:, : 2 * units] + product[:, : 2 * units]), units)
        inner = product[:, 2 * units :] + bias
        new = xp.tanh(x[:, 2 * units :] + reset * inner)
        return new + update * (state - new), [reset, update, new, inner]
    total = x + product
    if cell == "lstm":
        in_gate, forget, _, out_gate = _parts(sigmoid(xp, total), units)
        new = xp.tanh(total[:, 2 * units : 3 * units])
        memory = forget * state[:, units:] + in_gate * new
        return xp.concatenate([out_gate * xp.tanh(memory), memory], axis=1), [in_gate, forget, new, out_gate]
    result = xp.tanh(total) if cell == "tanh" else xp.maximum(total, 0)
    return result, [result]


def _backward(
    cell: ops.Cell, xp: Any, upstream: Any, matrix: Any, before: Any, after: Any, kept: Any
) -> tuple[Any, ...]:
    """Return the gradients of one step's input, of its products with the matrix, and of the previous state."""
    units = len(matrix)
    if cell == "mgu":
        gate, new = _parts(kept, units)
        of_fresh = upstream * gate * (1 - new * new)
        of_gated = xp.matmul(of_fresh, matrix[:, units:].T)
        of_gate = (upstream * (new - before) + of_gated * before) * gate * (1 - gate)
        of_x = xp.concatenate([of_gate, of_fresh], axis=1)
        return of_x, of_x, upstream * (1 - gate) + of_gated * gate + xp.matmul(of_gate, matrix[:, :units].T)
    if cell == "gru":
        reset, update, new, inner = _parts(kept, units)
        of_fresh = upstream * (1 - update) * (1 - new * new)
        gates = [of_fresh * inner * reset * (1 - reset), upstream * (before - new) * update * (1 - update)]
        of_product = xp.concatenate([*gates, of_fresh * reset], axis=1)
        of_before = upstream * update + xp.matmul(of_product, matrix.T)
        return xp.concatenate([*gates, of_fresh], axis=1), of_product, of_before
    if cell == "lstm":
        in_gate, forget, new, out_gate = _parts(kept, units)
        squashed, of_shown = xp.tanh(after[:, units:]), upstream[:, :units]
        of_memory = upstream[:, units:] + of_shown * out_gate * (1 - squashed * squashed)
        gates = [
            of_memory * new * in_gate * (1 - in_gate),
            of_memory * before[:, units:] * forget * (1 - forget),
            of_memory * in_gate * (1 - new * new),
            of_shown * squashed * out_gate * (1 - out_gate),
        ]
        of_x = xp.concatenate(gates, axis=1)
        return of_x, of_x, xp.concatenate([xp.matmul(of_x, matrix.T), of_memory * forget], axis=1)
    of_x = upstream * (1 - kept * kept) if cell == "tanh" else xp.where(kept > 0, upstream, 0)
    return of_x, of_x, xp.matmul(of_x, matrix.T)


def _order(op: ops.Recur | ops.RecurGradient, steps: int) -> range:
    return range(steps)[:: -1 if op.backwards else 1]


@kernel(ops.Recur)
def recur(op: ops.Recur, xp: Any, x: Any, matrix: Any, state: Any, bias: Any, lengths: Any = None) -> tuple[Any, Any]:
    states = xp.empty((*x.shape[:2], state.shape[1]), x.dtype)
    kept = xp.empty((*x.shape[:2], x.shape[2] + (len(matrix) if op.cell == "gru" else 0)), x.dtype)
    for step in _order(op, x.shape[1]):
        following, parts = _forward(op.cell, xp, x[:, step], matrix, state, bias)
        state = following if lengths is None else xp.where(lengths[:, None] > step, following, state)
        states[:, step], kept[:, step] = state, xp.concatenate(parts, axis=1)
    return states, kept


@kernel(ops.RecurGradient)
def recur_gradient(
    op: ops.RecurGradient,
    xp: Any,
    upstream: Any,
    states: Any,
    kept: Any,
    matrix: Any,
    start: Any,
    bias: Any,
    lengths: Any = None,
) -> tuple[Any, ...]:
    units, carried = len(matrix), xp.zeros_like(start)
    of_x, of_products = (xp.empty((*states.shape[:2], matrix.shape[1]), states.dtype) for _ in range(2))
    befores = xp.concatenate(
        [states[:, 1:], start[:, None]] if op.backwards else [start[:, None], states[:, :-1]], axis=1
    )
    for step in _order(op, states.shape[1])[::-1]:
        total = carried + upstream[:, step]
        through = total if lengths is None else xp.where(lengths[:, None] > step, total, 0)
        found = _backward(op.cell, xp, through, matrix, befores[:, step], states[:, step], kept[:, step])
        of_x[:, step], of_products[:, step], carried = found
        if lengths is not None:
            carried = carried + (total - through)
    read, of_products = rows(befores[..., :units]), rows(of_products)
    if op.cell == "mgu":
        sides = (read, of_products[:, :units]), (read * rows(kept)[:, :units], of_products[:, units:])
        of_matrix = xp.concatenate([xp.matmul(left.T, right) for left, right in sides], axis=1)
    else:
        of_matrix = xp.matmul(read.T, of_products)
    of_bias = of_products[:, 2 * units :].sum(axis=0) if op.cell == "gru" else xp.zeros_like(bias)
    return of_x, of_matrix, carried, of_bias
