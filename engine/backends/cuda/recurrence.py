"""Scans over steps.

A narrow cell runs as one kernel: a block takes a sample through all steps, with the matrix in its registers. Otherwise
each step is a product with the state, and one kernel for the rest of the cell.
"""

from __future__ import annotations

from typing import Any

from ...graph import ops
from ...graph.ops.recurrence import Scan
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, Strided, tuned
from .sums import sum_columns

_MAX_UNITS_IN_REGISTERS = 128
_MAX_THREADS = 2**19
"""With more, the products of whole batches are faster."""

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


_WHOLE_FORWARD = """
    __shared__ __align__(16) float hidden[U];
    __shared__ float step_inputs[WIDTH], products[WIDTH];
    const int n = blockIdx.x, u = threadIdx.x;
    float column[U];
    _Pragma("unroll") for (int k = 0; k < U; k++) column[k] = matrix[k * WIDTH + u];
    const float* before = start + n * STATE + u;
    if (u < U) hidden[u] = before[0];
    for (int count = 0; count < steps; count++) {{
        const int step = backwards ? steps - 1 - count : count, place = n * steps + step;
        const bool real = !lengths || step < lengths[n];
        const float input = inputs[place * WIDTH + u];
        __syncthreads();
        float sum = 0;
        _Pragma("unroll") for (int k = 0; k < U; k++) sum += hidden[k] * column[k];
        products[u] = sum, step_inputs[u] = input;
        __syncthreads();
        if (u < U) {{
            const float *x = step_inputs + u, *mixed = products + u;
            float *after = states + place * STATE + u, *kept = saved + place * KEPT + u;
            {cell}
            hidden[u] = after[0], before = after;
        }}
    }}
"""

_WHOLE_BACKWARD = """
    __shared__ __align__(16) float gradients[WIDTH];
    __shared__ float products[WIDTH], carries[STATE];
    const int n = blockIdx.x, u = threadIdx.x % U, gate = threadIdx.x / U;
    float row[U];
    _Pragma("unroll") for (int k = 0; k < U; k++) row[k] = matrix[u * WIDTH + gate * U + k];
    if (gate == 0) for (int at = u; at < STATE; at += U) carries[at] = 0;
    for (int count = 0; count < steps; count++) {{
        const int step = backwards ? count : steps - 1 - count, place = n * steps + step;
        const bool real = !lengths || step < lengths[n];
        if (gate == 0) {{
            const float *upstream = of_states + place * STATE + u, *kept = saved + place * KEPT + u;
            const float *before = befores + place * STATE + u, *after = states + place * STATE + u;
            float *of_x = of_inputs + place * WIDTH + u, *of_mixed = {of_products} + place * WIDTH + u;
            float* carried = carries + u;
            {cell}
            _Pragma("unroll") for (int at = 0; at < WIDTH; at += U) gradients[at + u] = of_mixed[at];
        }}
        __syncthreads();
        float sum = 0;
        _Pragma("unroll") for (int k = 0; k < U; k++) sum += gradients[gate * U + k] * row[k];
        products[threadIdx.x] = sum;
        __syncthreads();
        if (gate == 0) for (int at = u; at < WIDTH; at += U) carries[u] += products[at];
    }}
    if (gate == 0) for (int at = u; at < STATE; at += U) of_start[n * STATE + at] = carries[at];
"""


def _is_narrow(op: Scan, matrix: Array, batch: int) -> bool:
    """The minimal gated unit has two products a step, and always goes step by step."""
    units, width = matrix.shape
    return op.cell != "mgu" and units <= _MAX_UNITS_IN_REGISTERS and batch * width <= _MAX_THREADS


def _whole_scan(context: CudaKernelContext, op: Scan, body: str, **arguments: Any) -> None:
    """Launch a block for each sample, with a thread for each column of the `matrix`."""
    (units, width), (batch, steps, state) = arguments["matrix"].shape, arguments["states"].shape
    sizes = f"const int U = {units}, WIDTH = {width}, STATE = {state}, KEPT = {arguments['saved'].shape[2]};"
    context.launch(batch, width, sizes + body, {"steps": steps, "backwards": op.backwards, **arguments})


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
    body = f"float state; {_FORWARD[op.cell]} after[0] = real ? state : before[0];"
    if _is_narrow(op, matrix, len(x)):
        arrays = {"inputs": x, "matrix": matrix, "start": before, "bias": bias, "states": states, "saved": kept}
        _whole_scan(context, op, _WHOLE_FORWARD.format(cell=body), lengths=lengths, **arrays)
        return
    mixed, gated = context.scratch(len(x), width), context.scratch(len(x), units)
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
    befores = context.scratch(*states.shape)
    of_mixed = context.scratch(*of_x.shape) if op.cell == "gru" else of_x
    context.copy(start, befores[:, -1 if op.backwards else 0])
    context.copy(*((states[:, 1:], befores[:, :-1]) if op.backwards else (states[:, :-1], befores[:, 1:])))
    body = f"""
        float through_state = carried[0] + upstream[0], through = real ? through_state : 0, passed = 0;
        {_BACKWARD[op.cell]}
        carried[0] = real ? passed : through_state;
    """
    mixing = slice(units if op.cell == "mgu" else None)
    if _is_narrow(op, matrix, len(start)):
        arrays = {"matrix": matrix, "states": states, "saved": kept, "befores": befores, "of_states": upstream}
        arrays |= {"of_inputs": of_x, "of_products": of_mixed, "of_start": carried}
        whole = _WHOLE_BACKWARD.format(cell=body, of_products="of_products" if op.cell == "gru" else "of_inputs")
        _whole_scan(context, op, whole, lengths=lengths, **arrays)
    else:
        by_step = {"upstream": upstream, "before": befores, "after": states, "kept": kept}
        by_step |= {"of_x": of_x, "of_mixed": of_mixed}
        gated = context.scratch(len(start), units)
        context.copy(0.0, carried)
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
        context.views("read *= gate;", {"gate": rows(kept)[:, :units]}, {"read": read})
        context.multiply(read.T, gradients[:, units:], of_matrix[:, units:])
    if op.cell == "gru":
        term, shape = "gradients[(3 * r + 2) * c_count + c]", (1, len(gradients), units)
        sum_columns(context, shape, [term], "out[c] = sum[0];", {}, gradients=gradients, out=of_bias)
    else:
        context.copy(0.0, of_bias)
