"""Scans over steps: for each, a product with the state and one kernel for all of the cell."""

from __future__ import annotations

from typing import Any

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, Strided, tuned

_FORWARD = {
    "tanh": "kept[0] = state = tanhf(x[0] + mixed[0]);",
    "relu": "kept[0] = state = at_least(x[0] + mixed[0], 0);",
    "lstm": """
        for (int at = 0; at < 4 * U; at += U)
            kept[at] = at == 2 * U ? tanhf(x[at] + mixed[at]) : sigmoid(x[at] + mixed[at]);
        float memory = kept[U] * before[U] + kept[0] * kept[2 * U];
        state = kept[3 * U] * tanhf(memory);
        after[U] = real ? memory : before[U];
    """,
    "gru": """
        kept[0] = sigmoid(x[0] + mixed[0]), kept[U] = sigmoid(x[U] + mixed[U]);
        kept[3 * U] = mixed[2 * U] + bias[u];
        kept[2 * U] = tanhf(x[2 * U] + kept[0] * kept[3 * U]);
        state = kept[2 * U] + kept[U] * (before[0] - kept[2 * U]);
    """,
    "mgu": "kept[U] = tanhf(x[U] + mixed[U]); state = before[0] + kept[0] * (kept[U] - before[0]);",
}

_BACKWARD = {
    "tanh": "of_x[0] = through * (1 - kept[0] * kept[0]);",
    "relu": "of_x[0] = kept[0] > 0 ? through : 0;",
    "lstm": """
        float admit = kept[0], keep = kept[U], fresh = kept[2 * U], show = kept[3 * U], squashed = tanhf(after[U]);
        float of_next = carried[U] + upstream[U];
        float of_memory = (real ? of_next : 0) + through * show * (1 - squashed * squashed);
        of_x[0] = of_memory * fresh * admit * (1 - admit);
        of_x[U] = of_memory * before[U] * keep * (1 - keep);
        of_x[2 * U] = of_memory * admit * (1 - fresh * fresh);
        of_x[3 * U] = through * squashed * show * (1 - show);
        carried[U] = real ? of_memory * keep : of_next;
    """,
    "gru": """
        float reset = kept[0], update = kept[U], fresh = kept[2 * U];
        of_x[2 * U] = through * (1 - update) * (1 - fresh * fresh);
        of_mixed[0] = of_x[0] = of_x[2 * U] * kept[3 * U] * reset * (1 - reset);
        of_mixed[U] = of_x[U] = through * (before[0] - fresh) * update * (1 - update);
        of_mixed[2 * U] = of_x[2 * U] * reset;
        passed = through * update;
    """,
    "mgu": """
        of_x[0] = through * (kept[U] - before[0]);
        of_x[U] = through * kept[0] * (1 - kept[U] * kept[U]);
        passed = through * (1 - kept[0]);
    """,
}
"""Each also gives what has `passed` to the state before, apart from what goes through the matrix."""

_GATE = "kept[0] = sigmoid(x[0] + mixed[0]); gated[0] = kept[0] * before[0];"
_GATE_BACKWARD = (
    "of_x[0] = (of_x[0] + gated[0] * before[0]) * kept[0] * (1 - kept[0]); carried[0] += gated[0] * kept[0];"
)


def _cell(context: CudaKernelContext, body: str, units: int, views: dict[str, Array], **arguments: Any) -> None:
    """The `views` have a row for each sample. The body has it from its own unit on, so its gates lie `U` apart."""
    start = "const int U = u_count;\nconst bool real = !lengths || step < lengths[n];\n"
    for name, view in views.items():
        start += f"{name} += n * {name}_rows + u;\n"
        arguments |= {name: Strided(view), f"{name}_rows": view.strides[0] // 4}
    context.each({"n": len(views["kept"]), "u": units}, start + body, **arguments)


@tuned(ops.Recur)
def _recur(
    op: ops.Recur, context: CudaKernelContext, x: Array, matrix: Array, before: Array, bias: Array, *others: Array
) -> None:
    (states, kept), (units, width), lengths = others[-2:], matrix.shape, others[0] if others[2:] else None
    mixed, gated = context.scratch(len(x), width), context.scratch(len(x), units)
    body = f"float state; {_FORWARD[op.cell]} after[0] = real ? state : before[0];"
    for step in range(x.shape[1])[:: -1 if op.backwards else 1]:
        views = {"x": x[:, step], "mixed": mixed, "before": before, "after": states[:, step], "kept": kept[:, step]}
        if op.cell == "mgu":
            context.multiply(before, matrix[:, :units], mixed[:, :units])
            _cell(context, _GATE, units, views | {"gated": gated}, step=step, lengths=None)
            context.multiply(gated, matrix[:, units:], mixed[:, units:])
        else:
            context.multiply(before[:, :units], matrix, mixed)
        _cell(context, body, units, views, bias=bias, step=step, lengths=lengths)
        before = states[:, step]


@tuned(ops.RecurGradient)
def _recur_gradient(
    op: ops.RecurGradient, context: CudaKernelContext, upstream: Array, states: Array, kept: Array, *others: Array
) -> None:
    (matrix, start, _), (of_x, of_matrix, carried, of_bias) = others[:3], others[-4:]
    units, lengths = len(matrix), others[3] if len(others) > 7 else None
    befores, gated = context.scratch(*states.shape), context.scratch(len(start), units)
    of_mixed = context.scratch(*of_x.shape) if op.cell == "gru" else of_x
    context.copy(start, befores[:, -1 if op.backwards else 0])
    context.copy(*((states[:, 1:], befores[:, :-1]) if op.backwards else (states[:, :-1], befores[:, 1:])))
    context.copy(0.0, carried)
    body = f"""
        float total = carried[0] + upstream[0], through = real ? total : 0, passed = 0;
        {_BACKWARD[op.cell]}
        carried[0] = real ? passed : total;
    """
    by_step = {
        "upstream": upstream,
        "before": befores,
        "after": states,
        "kept": kept,
        "of_x": of_x,
        "of_mixed": of_mixed,
    }
    mixing = slice(units if op.cell == "mgu" else None)
    for step in range(states.shape[1])[:: 1 if op.backwards else -1]:
        views = {name: array[:, step] for name, array in by_step.items()} | {"carried": carried}
        _cell(context, body, units, views, step=step, lengths=lengths)
        if op.cell == "mgu":
            context.multiply(of_x[:, step, units:], matrix[:, units:].T, gated)
            _cell(context, _GATE_BACKWARD, units, views | {"gated": gated}, step=step, lengths=None)
        context.multiply(of_mixed[:, step, mixing], matrix[:, mixing].T, carried[:, :units], adds=True)
    read, gradients = rows(befores)[:, :units], rows(of_mixed)
    context.multiply(read.T, gradients[:, mixing], of_matrix[:, mixing])
    if op.cell == "mgu":
        context.views("out0 *= v0;", [rows(kept)[:, :units]], [read])
        context.multiply(read.T, gradients[:, units:], of_matrix[:, units:])
    if op.cell == "gru":
        term = "gradients[(3 * r + 2) * c_count + c]"
        context.sums((1, len(gradients), units), [term], "out[c] = sum[0];", gradients=gradients, out=of_bias)
    else:
        context.copy(0.0, of_bias)
