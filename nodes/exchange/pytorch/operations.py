"""Each engine op in PyTorch's words. With these, a node needs no code of its own to be exported."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ....engine.graph import Op, Shape, ops
from .classes import literal
from .methods import Method, Term

Printer = Callable[..., Term | tuple[Term, ...]]
"""From the method, the op, its result's shape and its inputs, to its results."""
PRINTERS: dict[type[Op], Printer] = {}
PRIVATE_BY_PRODUCTS = (ops.MaxPool, ops.Recur)
"""Their further outputs serve only the engine's gradients, and have no form here."""

_P = TypeVar("_P", bound=Printer)
_SIGNS: dict[type[Op], str] = {ops.Add: "+", ops.Subtract: "-", ops.Multiply: "*", ops.Exceeds: ">"}
_POWERS = {2: "square()", 0.5: "sqrt()", -0.5: "rsqrt()", -1: "reciprocal()"}


def _prints(*kinds: type[Op]) -> Callable[[_P], _P]:
    def register(printer: _P) -> _P:
        PRINTERS.update(dict.fromkeys(kinds, printer))
        return printer

    return register


def pair(values: tuple[int, ...]) -> int | tuple[int, ...]:
    """Return sizes as PyTorch takes them: one number if all are equal."""
    return values[0] if len(set(values)) == 1 else values


def _options(**options: tuple[Any, Any]) -> str:
    """The keywords whose value is not their default."""
    return "".join(f", {name}={literal(value)}" for name, (value, default) in options.items() if value != default)


def activated(name: str, code: str) -> str:
    """Wrap an expression in a call of the activation or function of this name."""
    functional = name in ("relu", "leaky_relu", "elu", "gelu", "mish", "silu", "softplus")
    return code if name == "none" else f"{'F' if functional else 'torch'}.{name}({code})"


def combined(method: Method, sign: str, shape: Shape, left: Term, right: Term) -> Term:
    """Write a binary operator, with both operands in one layout so that they broadcast."""
    first = any(x.first and len(x.shape) == len(shape) for x in (left, right))

    def lined_up(x: Term) -> Term:
        if not first or not x.shape:
            return method.last(x)
        if len(x.shape) == 1:
            return method.reshaped(x, x.shape + (1,) * (len(shape) - 2))
        return method.first(method.reshaped(x, (1,) * (len(shape) - len(x.shape)) + x.shape))

    left, right = lined_up(method.tensor(left) if right.is_number else left), lined_up(right)
    if sign == ">":
        left, sign, right = (right, "<", left) if left.is_number else (left, sign, right)
        return method.term(f"({left} {sign} {right}).type_as({left})", shape, first)
    return method.term(f"{left} {sign} {right}", shape, first)


@_prints(*_SIGNS)
def _binary(method: Method, op: Op, shape: Shape, left: Term, right: Term) -> Term:
    return combined(method, _SIGNS[type(op)], shape, left, right)


@_prints(ops.Constant)
def _constant(method: Method, op: ops.Constant, shape: Shape) -> Term:
    return Term(literal(float(op.value)), (), is_number=True)


@_prints(ops.Affine)
def _affine(method: Method, op: ops.Affine, shape: Shape, x: Term) -> Term:
    if (op.scale, op.shift) == (1, 0):
        return x
    x = method.tensor(x)
    scaled = {1.0: f"{x}", -1.0: f"-{x}"}.get(op.scale) or f"{x} * {literal(op.scale)}"
    shift = f" {'-' if op.shift < 0 else '+'} {literal(abs(op.shift))}" if op.shift else ""
    return method.like(x, f"{literal(op.shift)} - {x}" if op.scale == -1 and op.shift else scaled + shift)


@_prints(ops.Power, ops.Clamp, ops.StopGradient, ops.Rectify, ops.Curve, ops.Softmax)
def _elementwise(method: Method, op: Op, shape: Shape, x: Term) -> Term:
    x = method.tensor(x)
    match op:
        case ops.Power(exponent):
            code = f"{x}.{_POWERS.get(exponent) or f'pow({literal(exponent)})'}"
        case ops.Clamp(low, high):
            code = f"{x}.clamp({literal(low)}, {literal(high)})"
        case ops.Rectify(slope):
            code = f"F.leaky_relu({x}, {literal(slope)})" if slope else f"F.relu({x})"
        case ops.Curve(function):
            code = activated(function, x.code)
        case ops.Softmax():
            code = f"{x}.softmax({1 if x.first else -1})"
        case _:
            code = f"{x}.detach()"
    return method.like(x, code)


@_prints(ops.Reduce)
def _reduce(method: Method, op: ops.Reduce, shape: Shape, x: Term) -> Term:
    if not op.axes:
        return x
    x = method.last(x) if shape and 0 in op.axes else x
    dims = tuple(sorted(map(x.dim, op.axes)))
    listed = "" if not shape else literal(dims if dims[1:] else dims[0])
    first = x.first and len(x.shape) - 1 not in op.axes
    return method.term(f"{x}.{'mean' if op.mean else 'sum'}({listed})", shape, first)


@_prints(ops.Spread)
def _spread(method: Method, op: ops.Spread, shape: Shape, x: Term) -> Term:
    sizes = method.sizes(shape)
    if x.is_number:
        code = f"torch.full({sizes}, {x.code}, {method.device()})"
    else:
        code = f"{method.last(method.reshaped(x, op.kept_shape))}.expand{sizes}"
    if op.mean:
        code += f" / math.prod({method.sizes(tuple(shape[axis] for axis in op.axes))})"
    return method.term(code, shape)


@_prints(ops.Reshape)
def _reshape(method: Method, op: ops.Reshape, shape: Shape, x: Term) -> Term:
    return method.reshaped(x, shape)


@_prints(ops.Permute)
def _permute(method: Method, op: ops.Permute, shape: Shape, x: Term) -> Term:
    return method.permuted(x, op.order)


@_prints(ops.Concatenate)
def _concatenate(method: Method, op: ops.Concatenate, shape: Shape, *parts: Term) -> Term:
    first = any(part.first for part in parts)
    laid = [method.laid(part, first) for part in parts]
    return method.term(f"torch.cat([{', '.join(map(str, laid))}], {laid[0].dim(op.axis)})", shape, first)


@_prints(ops.Slice)
def _slice(method: Method, op: ops.Slice, shape: Shape, x: Term) -> Term:
    if shape == x.shape:
        return x
    stretch = f"{op.start or ''}:{op.stop if op.stop < x.shape[op.axis] else ''}"
    return method.term(f"{x}[{':, ' * x.dim(op.axis)}{stretch}]", shape, x.first)


@_prints(ops.Pad)
def _pad(method: Method, op: ops.Pad, shape: Shape, x: Term) -> Term:
    sides = (0, 0) * (len(shape) - 1 - x.dim(op.axis)) + (op.before, op.after)
    return method.term(f"F.pad({x}, {sides}{_options(value=(op.value, 0))})", shape, x.first)


@_prints(ops.Roll)
def _roll(method: Method, op: ops.Roll, shape: Shape, x: Term) -> Term:
    return method.like(x, f"{x}.roll({op.shift}, 0)")


@_prints(ops.Project)
def _project(method: Method, op: ops.Project, shape: Shape, x: Term, matrix: Term) -> Term:
    matrix = matrix if op.transposed else method.permuted(matrix, (1, 0))
    return method.term(f"F.linear({method.last(x)}, {matrix})", shape)


@_prints(ops.MatMul)
def _matmul(method: Method, op: ops.MatMul, shape: Shape, left: Term, right: Term) -> Term:
    first = f"{method.last(left)}.mT" if op.flip_left else method.last(left)
    second = f"{method.last(right)}.mT" if op.flip_right else method.last(right)
    return method.term(f"{first} @ {second}", shape)


def _sides(window: ops.Window) -> tuple[int, ...]:
    return window.before[1], window.after[1], window.before[0], window.after[0]


def pads_itself(window: ops.Window, pooling: bool = False) -> bool:
    """Return whether PyTorch's `padding` argument can express a window's padding."""
    narrow = all(2 * side <= size for side, size in zip(window.before, window.size, strict=True))
    return window.before == window.after and (narrow or not pooling)


def _slid(method: Method, x: Term, window: ops.Window, pooling: bool = False, fill: str = "") -> tuple[str, Any]:
    """The images, and the padding that is left to the function."""
    if pads_itself(window, pooling):
        return method.first(x).code, pair(window.before)
    return method.let(f"F.pad({method.first(x)}, {_sides(window)}{fill})", "padded"), 0


@_prints(ops.Convolve, ops.Depthwise)
def _convolve(method: Method, op: ops.Convolve | ops.Depthwise, shape: Shape, x: Term, filters: Term) -> Term:
    (images, padding), window, groups = _slid(method, x, op.window), op.window, 1
    if isinstance(op, ops.Depthwise):
        filters, groups = method.reshaped(filters, (*window.size, 1, shape[3])), shape[3]
    options = _options(
        stride=(pair(window.stride), 1), padding=(padding, 0), dilation=(pair(window.dilation), 1), groups=(groups, 1)
    )
    return method.term(f"F.conv2d({images}, {method.permuted(filters, (3, 2, 0, 1))}{options})", shape, True)


@_prints(ops.ConvolveInputGradient)
def _transposed(method: Method, op: ops.ConvolveInputGradient, shape: Shape, x: Term, filters: Term) -> Term:
    window, sides = op.window, list[int]()
    options = _options(stride=(pair(window.stride), 1), dilation=(pair(window.dilation), 1))
    whole = method.let(f"F.conv_transpose2d({method.first(x)}, {method.permuted(filters, (3, 2, 0, 1))}{options})")
    for axis in (1, 0):
        size = (x.shape[1 + axis] - 1) * window.stride[axis] + window.reach[axis]
        sides += -window.before[axis], shape[1 + axis] + window.before[axis] - size
    return method.term(f"F.pad({whole}, {tuple(sides)})", shape, True)


@_prints(ops.MaxPool, ops.AveragePool)
def _pool(method: Method, op: ops.MaxPool | ops.AveragePool, shape: Shape, x: Term) -> Term:
    largest, window = isinstance(op, ops.MaxPool), op.window
    if window.dilation != (1, 1):
        fill = ", fill=-math.inf" if largest else ""
        patches = method.let(f"patches({method.first(x)}{_window(window)}{fill})", "windows")
        return method.term(f"{patches}.{'max(2).values' if largest else 'mean(2)'}", shape, True)
    images, padding = _slid(method, x, window, True, ", value=-math.inf" if largest else "")
    options = _options(stride=(pair(window.stride), pair(window.size)), padding=(padding, 0))
    return method.term(f"F.{'max' if largest else 'avg'}_pool2d({images}, {pair(window.size)}{options})", shape, True)


def _window(window: ops.Window) -> str:
    options = _options(
        stride=(window.stride, (1, 1)), padding=(_sides(window), (0, 0, 0, 0)), dilation=(window.dilation, (1, 1))
    )
    return f", {window.size}{options}"


@_prints(ops.Patches)
def _patches(method: Method, op: ops.Patches, shape: Shape, x: Term) -> Term:
    return method.term(f"patches({method.first(x)}{_window(op.window)}).movedim(2, -1)", shape, True)


@_prints(ops.Involve)
def _involve(method: Method, op: ops.Involve, shape: Shape, x: Term, kernels: Term) -> Term:
    patches = method.let(f"patches({method.first(x)}{_window(op.window)})", "windows")
    return method.term(f"involve({patches}, {method.first(kernels)})", shape, True)


@_prints(ops.BatchNorm)
def _batch_norm(
    method: Method, op: ops.BatchNorm, shape: Shape, x: Term, gain: Term, bias: Term, *running: Term
) -> tuple[Term, ...]:
    x, others = method.last(x), literal(tuple(range(len(shape) - 1)))
    mean = method.like(gain, f"{x}.mean({others})")
    inverse = method.like(gain, f"({x}.var({others}, correction=0) + {literal(op.epsilon)}).rsqrt()")
    found = mean, method.like(gain, f"{x}.var({others}).nan_to_num()")
    share = method.let(f"{literal(op.momentum)} * ({x}.numel() > {shape[-1]})", "share")
    updated = (method.like(gain, f"{old}.lerp({new}, {share})") for old, new in zip(running, found, strict=True))
    return method.like(x, f"({x} - {mean}) * {inverse} * {gain} + {bias}"), mean, inverse, *updated


@_prints(ops.Standardize)
def _standardize(method: Method, op: ops.Standardize, shape: Shape, x: Term) -> tuple[Term, Term]:
    over = f"mean({literal(tuple(map(x.dim, op.axes)))}, keepdim=True)"
    x = method.like(x, f"{x} - {x}.{over}") if op.centred else x
    kept = tuple(1 if axis in op.axes else size for axis, size in enumerate(shape))
    inverse = method.term(f"({x}.square().{over} + {literal(op.epsilon)}).rsqrt()", kept, x.first)
    return method.like(x, f"{x} * {inverse}"), inverse


@_prints(ops.SoftmaxLoss)
def _softmax_loss(method: Method, op: Op, shape: Shape, scores: Term, labels: Term) -> tuple[Term, Term]:
    losses = method.term(f"F.cross_entropy({method.first(scores)}, {method.last(labels)}, reduction='none')", shape)
    return losses, _elementwise(method, ops.Softmax(), scores.shape, scores)


@_prints(ops.Lookup)
def _lookup(method: Method, op: ops.Lookup, shape: Shape, table: Term, indices: Term) -> Term:
    return method.term(f"F.embedding({method.last(indices)}, {table})", shape)


@_prints(ops.StepMask)
def _step_mask(method: Method, op: ops.StepMask, shape: Shape, lengths: Term) -> Term:
    mask = f"step_mask({lengths}, {op.steps})"
    return method.term(f"{mask} / {lengths}[:, None, None]" if op.mean else mask, shape, hint="mask")


@_prints(ops.WindowCount)
def _window_count(method: Method, op: ops.WindowCount, shape: Shape, lengths: Term) -> Term:
    if (op.needed, op.stride) == (1, 1):
        return lengths
    spare = op.stride - op.needed
    code = f"({lengths} {spare:+})" if spare else f"({lengths})"
    if op.stride > 1:
        code += f" // {op.stride}"
    return method.term(f"({code}).clamp(min=1)", shape, hint="lengths")


@_prints(ops.MaxOverSteps)
def _max_over_steps(method: Method, op: Op, shape: Shape, x: Term, lengths: Term | None = None) -> tuple[Term, Term]:
    if lengths:
        x = method.term(f"hide_padding({method.last(x)}, {lengths})", x.shape)
    found = f"{x}.max({x.dim(1)})"
    return method.term(f"{found}.values", shape), method.term(f"{found}.indices", shape)


@_prints(ops.Recur)
def _recur(method: Method, op: ops.Recur, shape: Shape, x: Term, *others: Term) -> Term:
    cell = f"{op.cell}_cell"
    given = ", ".join(map(str, (cell, method.last(x), *others)))
    return method.term(f"scan({given}{_options(backwards=(op.backwards, False))})", shape, hint="states")


@_prints(ops.Poses)
def _poses(method: Method, op: ops.Poses, shape: Shape, chances: Term) -> Term:
    plain = ops.Poses(op.size)
    options = _options(**{name: (value, getattr(plain, name)) for name, value in vars(op).items()})
    return method.term(f"poses({chances}, {op.size}{options})", shape, hint="matrices")


@_prints(ops.Resample)
def _resample(method: Method, op: ops.Resample, shape: Shape, x: Term, matrices: Term) -> Term:
    x = method.outward(x)
    return method.like(x, f"resample({x}, {matrices})")


@_prints(ops.Uniform, ops.Normal, ops.DropoutMask)
def _draw(method: Method, op: ops.Draw, shape: Shape) -> Term:
    function = "randn" if isinstance(op, ops.Normal) else "rand"
    drawn = method.variable("noise")
    method.do(drawn, f"torch.{function}({method.sizes(shape)}, {method.device()})")
    if isinstance(op, ops.DropoutMask):
        return method.term(f"({drawn} >= {literal(op.rate)}) / {literal(1 - op.rate)}", shape)
    return Term(drawn, shape)
