"""The case table. Every op is reached by a case or by its gradient, and a test fails for one that is not.

Cases called "large" are big enough to be split among threads and into tiles.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, get_args

import numpy as np

from ..graph import BATCH, Op, Value, ops
from ..graph.ops import Window
from .runner import Case, CaseRun

B = BATCH

_WINDOWS = {
    "3×3 same": Window.padded((3, 3)),
    "1×1": Window((1, 1)),
    "2×2 stride 2": Window((2, 2), (2, 2)),
    "3×2 same, stride 2×1": Window.padded((3, 2), (2, 1)),
    "2×3 stride 3×2": Window((2, 3), (3, 2)),
    "as large as the image": Window((7, 6)),
}


def _simple(name: str, op: Op, *shapes: tuple[int, ...], batch: int = 3) -> Case:
    return Case(name, lambda trial: op(*(trial.floats(*shape) for shape in shapes)), batch)


def _layer(multiply: Op, x: tuple[int, ...], weights: tuple[int, ...], slope: float | None, trial: CaseRun) -> Value:
    result = multiply(trial.floats(*x), trial.floats(*weights))
    result = ops.Add()(result, trial.floats(result.shape[-1]))
    return result if slope is None else ops.Rectify(slope)(result)


def _fan_out(trial: CaseRun) -> Value:
    x = trial.floats(B, 4)
    shared = ops.Add()(ops.Project()(x, trial.floats(4, 4)), trial.floats(4))
    return ops.Add()(ops.Multiply()(ops.Rectify()(shared), shared), ops.Multiply()(x, x))


def _glu(shape: tuple[int, ...], width: int, slope: float | None, trial: CaseRun) -> Value:
    x = trial.floats(*shape)
    value = ops.Add()(ops.Project()(x, trial.floats(shape[-1], width)), trial.floats(width))
    gate = ops.Project(transposed=True)(x, trial.floats(width, shape[-1], shape_values=lambda values: values / 4))
    return ops.Multiply()(value if slope is None else ops.Rectify(slope)(value), ops.Curve("sigmoid")(gate))


def _members(count: int, width: int, trial: CaseRun) -> Value:
    x, results = trial.floats(B, 5), []
    for _ in range(count):
        hidden = x
        for units in (width, width, 2):
            matrix = trial.floats(hidden.shape[-1], units, shape_values=lambda values: values / len(values) ** 0.5)
            hidden = ops.Curve("silu")(ops.Add()(ops.Project()(hidden, matrix), trial.floats(units)))
        results.append(hidden)
    return ops.Concatenate(1)(*results)


def _batch_norm(shape: tuple[int, ...], trial: CaseRun) -> Value:
    channels = shape[-1]
    running = trial.stored(channels), trial.stored(channels, positive=True)
    x = trial.floats(*shape, shape_values=lambda values: 2 * values + 3)
    result, _, _, *updated = ops.BatchNorm(1e-3, 0.2).outputs(
        x, trial.floats(channels), trial.floats(channels), *running
    )
    for state, value in zip(running, updated, strict=True):
        ops.Assign().outputs(state, value)
    return result


def _softmax_loss(steps: tuple[int, ...], spread: float, trial: CaseRun) -> Value:
    scores = trial.floats(B, *steps, 5, shape_values=lambda values: values * spread)
    return ops.SoftmaxLoss()(scores, trial.labels(5, *steps))


def _dropout(trial: CaseRun) -> Value:
    mask = ops.DropoutMask("trial", 0.3, shape=(B, 50))(ops.step_key(trial.graph))
    return ops.Multiply()(trial.floats(B, 50), mask)


def _update(op: Op, slots: int, rates: list[float], size: int, trial: CaseRun) -> tuple[()]:
    buffers = [trial.stored(size, positive=index >= (3 if op == ops.AdamUpdate() else 2)) for index in range(2 + slots)]
    op.outputs(*buffers, trial.given(rates))
    return ()


def _limit_norm(trial: CaseRun) -> tuple[()]:
    ops.LimitNorm(2.0).outputs(ops.Reshape((4, 10))(trial.stored(40)))
    return ()


def _power(exponent: float, trial: CaseRun) -> Value:
    return ops.Power(exponent)(
        trial.floats(B, 9, shape_values=lambda values: np.abs(values) + 0.5 if exponent % 1 else values)
    )


def _arithmetic() -> Iterator[Case]:
    for op in (ops.Add(), ops.Subtract(), ops.Multiply()):
        name = type(op).__name__.lower()
        yield _simple(name, op, (B, 5), (B, 5))
        yield _simple(f"{name}, both broadcast", op, (B, 1, 5), (4, 1))
    yield _simple("affine", ops.Affine(-1.5, 0.25), (B, 5))
    for exponent in (-1.5, 0.3, 3):
        yield Case(f"power {exponent}", partial(_power, exponent))
    yield _simple("square", ops.Power(2), (B, 5))
    yield Case("inverse root", lambda t: ops.Power(-0.5)(t.floats(6, shape_values=lambda values: np.abs(values) + 0.5)))
    yield _simple("sum over batch", ops.Reduce((0,)), (B, 5))
    yield _simple("mean over image", ops.Reduce((1, 2), mean=True), (B, 4, 3, 5))
    yield _simple("mean over image, large", ops.Reduce((1, 2), mean=True), (B, 30, 30, 33))
    yield _simple("mean over separate axes", ops.Reduce((0, 2), mean=True), (B, 4, 3))
    yield _simple("mean of all", ops.Reduce((0, 1), mean=True), (B, 4))
    yield _simple("reshape", ops.Reshape((B, 12)), (B, 3, 4))
    yield _simple("concatenate channels", ops.Concatenate(2), (B, 3, 2), (B, 3, 1), (B, 3, 4))
    yield _simple("concatenate rows", ops.Concatenate(1), (B, 2, 3), (B, 1, 3))
    yield _simple("spread", ops.Spread((2,), False, shape=(B, 3, 2, 4)), (B, 3, 4))
    yield Case("constants", lambda t: ops.Multiply()(t.floats(B, 3), t.graph.leaf(ops.Constants((0.1, -2.0, 3.0)))))
    yield _simple("slice", ops.Slice(1, 1, 4), (B, 6, 2))
    yield _simple("pad", ops.Pad(2, 2, 1, -0.5), (B, 3, 2))
    yield _simple("permute", ops.Permute((0, 3, 1, 2)), (B, 2, 3, 4))
    yield _simple("clamp", ops.Clamp(-0.5, 1), (B, 30))
    yield Case("exceeds", lambda t: ops.Multiply()(t.floats(B, 9), ops.Exceeds()(t.fixed(B, 9), t.fixed(B, 1))))
    yield Case("stop gradient", lambda t: ops.Multiply()(t.floats(B, 9), ops.StopGradient()(t.fixed(B, 9))))
    yield Case("fan-out", _fan_out)


def _activations() -> Iterator[Case]:
    yield _simple("relu", ops.Rectify(), (B, 37))
    yield _simple("leaky relu, large", ops.Rectify(0.1), (B, 20_001))
    yield _simple("softmax", ops.Softmax(), (B, 2, 6))
    for function in get_args(ops.CurveName):
        yield Case(function, partial(_curve, ops.Curve(function)))


def _curve(op: Op, trial: CaseRun) -> Value:
    positive = op == ops.Curve("log")
    return op(trial.floats(B, 40, shape_values=lambda values: np.abs(values) + 0.1 if positive else 3 * values))


def _products() -> Iterator[Case]:
    yield _simple("project", ops.Project(), (B, 5), (5, 7))
    yield _simple("project, transposed", ops.Project(transposed=True), (B, 2, 5), (7, 5))
    yield _simple("project one number of one sample", ops.Project(), (B, 1), (1, 1), batch=1)
    for name, slope in (("linear", None), ("relu", 0.0), ("leaky", 0.2)):
        yield Case(f"dense, {name}", partial(_layer, ops.Project(), (B, 5), (5, 7), slope))
        convolve = ops.Convolve(Window.padded((3, 3)))
        yield Case(f"convolution with bias, {name}", partial(_layer, convolve, (B, 5, 4, 2), (3, 3, 2, 3), slope))
    yield Case("dense, large and wide", partial(_layer, ops.Project(), (B, 150), (150, 301), 0.0), batch=33)
    yield Case("dense, large and tall", partial(_layer, ops.Project(), (B, 101, 60), (60, 51), 0.0), batch=11)
    for left, right in product((False, True), repeat=2):
        shapes = (B, 2, *(3, 4)[:: -1 if left else 1]), (1, *(4, 5)[:: -1 if right else 1])
        yield _simple(f"matrix product, flips {left} and {right}", ops.MatMul(left, right), *shapes)
    wide = Window.padded((3, 2), (2, 1))
    yield _simple(
        "transposed convolution", ops.ConvolveInputGradient(wide, shape=(B, 8, 3, 2)), (B, 4, 3, 5), (3, 2, 2, 5)
    )
    yield _simple("depthwise 3×2, stride 2×1", ops.Depthwise(wide), (B, 7, 6, 3), (3, 2, 3))
    yield _simple(
        "depthwise, large", ops.Depthwise(Window.padded((3, 3), dilation=(2, 1))), (B, 14, 15, 19), (3, 3, 19)
    )
    yield Case("members", partial(_members, 3, 4))
    yield Case("members, large", partial(_members, 4, 70), batch=33)
    yield Case("siblings", partial(_glu, (B, 5), 7, None))
    yield Case("siblings of one number", partial(_glu, (B, 1), 1, None), batch=1)
    yield Case("siblings, large", partial(_glu, (B, 101, 32), 19, None), batch=11)
    yield Case("siblings, large and rectified", partial(_glu, (B, 37, 7), 300, 0.1), batch=7)
    yield Case("siblings, large and narrow", partial(_glu, (B, 211, 3), 40, 0.0), batch=5)
    yield _simple("project, deep", ops.Project(), (B, 700), (700, 9), batch=11)
    yield _simple("patches", ops.Patches(wide), (B, 7, 6, 3))
    yield _simple("involution 3×2, stride 2×1", ops.Involve(wide), (B, 7, 6, 6), (B, 4, 6, 12))
    for name, window, width in (("16", Window.padded((7, 7)), 16), ("8", Window.padded((3, 3), (2, 2), (2, 2)), 8)):
        image = B, 5, 11, 2 * width
        kernels = B, *window.positions(image), 2 * window.size[0] ** 2
        yield _simple(f"involution, {name} channels a group", ops.Involve(window), image, kernels)
    yield _simple("involution, large", ops.Involve(Window.padded((5, 5))), (B, 12, 13, 34), (B, 12, 13, 50))
    dilated = {"3×3 dilated 2×3": Window.padded((3, 3), dilation=(2, 3)), "wider than the image": Window.padded((9, 9))}
    for name, window in (_WINDOWS | dilated).items():
        yield _simple(f"convolution {name}", ops.Convolve(window), (B, 7, 6, 3), (*window.size, 3, 4))
    large = partial(_layer, ops.Convolve(Window.padded((3, 3))), (B, 13, 11, 17), (3, 3, 17, 19), 0.0)
    yield Case("convolution, large", large, batch=7)
    yield Case("convolution, in Winograd's tiles", large, batch=9)
    valid = ops.Convolve(Window((3, 3)))
    yield _simple("convolution, in Winograd's tiles, valid", valid, (B, 26, 28, 16), (3, 3, 16, 24), batch=2)
    yield Case("convolution, in Winograd's tiles, and max pool", _pooled_tiles, batch=17)


def _pooled(slope: float | None, trial: CaseRun) -> Value:
    layer = _layer(ops.Convolve(Window.padded((3, 3))), (B, 9, 8, 3), (3, 3, 3, 19), slope, trial)
    return ops.MaxPool(Window((2, 2), (2, 2)) if slope else Window.padded((3, 3), (2, 2)))(layer)


def _pooled_tiles(trial: CaseRun) -> Value:
    layer = _layer(ops.Convolve(Window.padded((3, 3))), (B, 9, 8, 16), (3, 3, 16, 19), 0.1, trial)
    return ops.MaxPool(Window((2, 2), (2, 2)))(layer)


def _peaks(slope: float | None, trial: CaseRun) -> Value:
    window = Window.padded((1, 3), (1, 2), (1, 2))
    steps = ops.Reshape((B, 20, 21))(_layer(ops.Convolve(window), (B, 1, 40, 19), (1, 3, 19, 21), slope, trial))
    lengths = _lengths(trial, 20)
    return ops.MaxOverSteps()(steps) if slope is None else ops.MaxOverSteps()(steps, lengths)


def _scaled(trial: CaseRun) -> Value:
    layer = _layer(ops.Convolve(Window.padded((3, 3))), (B, 5, 4, 2), (3, 3, 2, 3), None, trial)
    return ops.Rectify()(ops.Add()(ops.Multiply()(layer, trial.floats(3)), trial.floats(3)))


def _layer_norm(shape: tuple[int, ...], trial: CaseRun) -> Value:
    normal = ops.Standardize((len(shape) - 1,), 1e-3)(trial.floats(*shape))
    return ops.Add()(ops.Multiply()(normal, trial.floats(shape[-1])), trial.floats(shape[-1]))


def _attention(n_queries: int, n_keys: int, size: int, trial: CaseRun) -> Value:
    heads_first = ops.Permute((0, 2, 1, 3))
    queries, keys, values = (heads_first(trial.floats(B, steps, 2, size)) for steps in (n_queries, n_keys, n_keys))
    scores = ops.MatMul(flip_right=True)(queries, keys)
    scores = ops.Add()(ops.Add()(scores, trial.floats(B, 1, 1, n_keys)), trial.fixed(n_queries, n_keys))
    return heads_first(ops.MatMul()(ops.Softmax()(scores), values))


def _gate(trial: CaseRun) -> Value:
    x, mask = trial.floats(B, 70, 33), ops.DropoutMask("trial", 0.3, shape=(B, 70, 33))(ops.step_key(trial.graph))
    gate = ops.Curve("sigmoid")(ops.Add()(ops.Multiply()(x, trial.floats(B, 70, 1)), trial.floats(33)))
    return ops.Reduce((1,), mean=True)(ops.Add()(ops.Multiply()(ops.Multiply()(gate, mask), ops.Curve("elu")(x)), x))


def _fusions() -> Iterator[Case]:
    for name, slope in (("linear", None), ("relu", 0.0), ("leaky", 0.2)):
        yield Case(f"convolution and max pool, {name}", partial(_pooled, slope))
        yield Case(f"convolution and max over steps, {name}", partial(_peaks, slope))
    yield Case("convolution and a scale for each channel", _scaled)
    yield Case("batch norm and relu, large", lambda t: ops.Rectify()(_batch_norm((B, 25, 25, 19), t)), batch=5)
    yield Case("batch norm and leaky relu", lambda t: ops.Rectify(0.2)(_batch_norm((B, 4), t)), batch=6)
    yield Case("layer norm", partial(_layer_norm, (B, 5)))
    yield Case("layer norm, large", partial(_layer_norm, (B, 90, 37)))
    yield Case("attention", partial(_attention, 2, 5, 3))
    yield Case("attention, large", partial(_attention, 23, 35, 17))
    yield Case("gate with dropout, large", _gate)


def _pooling() -> Iterator[Case]:
    for kind, pool in (("max", ops.MaxPool), ("average", ops.AveragePool)):
        for name, window in _WINDOWS.items():
            yield _simple(f"{kind} pool {name}", pool(window), (B, 7, 6, 3))
        yield _simple(f"{kind} pool, large", pool(Window((2, 2), (2, 2))), (B, 21, 20, 35), batch=5)


def _in_lanes() -> Iterator[Case]:
    """Widths that are multiples of 8, which a GPU's thread takes several numbers of at a time."""
    window, image = Window.padded((3, 3), (2, 2)), (B, 7, 6, 8)
    yield _simple("add in lanes, both broadcast", ops.Add(), (B, 3, 1), (3, 16))
    yield _simple("concatenate in lanes", ops.Concatenate(2), (B, 3, 8), (B, 3, 2), (B, 3, 8), (B, 3, 6))
    yield _simple("mean of rows in lanes", ops.Reduce((1,), mean=True), (B, 40))
    yield _simple("softmax in lanes, large", ops.Softmax(), (B, 2048))
    yield Case("dense in lanes, large", partial(_layer, ops.Project(), (B, 300, 8), (8, 40), 0.0))
    yield Case("convolution in lanes", partial(_layer, ops.Convolve(window), image, (3, 3, 8, 16), 0.1))
    yield _simple("max pool in lanes", ops.MaxPool(window), image)
    yield _simple("average pool in lanes", ops.AveragePool(window), image)
    yield _simple("depthwise in lanes", ops.Depthwise(window), image, (3, 3, 8))
    yield Case("batch norm and relu in lanes, large", lambda t: ops.Rectify()(_batch_norm((B, 20, 21, 40), t)))
    yield Case("layer norm in lanes", partial(_layer_norm, (B, 7, 136)))
    yield Case("attention in lanes", partial(_attention, 5, 16, 8))
    yield Case("lookup of few rows, large", lambda trial: ops.Lookup()(trial.floats(3, 8), trial.labels(3, 1500)))


def _lengths(trial: CaseRun, steps: int) -> Value:
    return trial.given(np.array([steps, 1, steps // 2], np.int32), (B,))


def _masked(mean: bool, trial: CaseRun) -> Value:
    return ops.Multiply()(trial.floats(B, 6, 2), ops.StepMask(6, mean)(ops.WindowCount(3, 2)(_lengths(trial, 12))))


def _scan(cell: ops.Cell, ragged: bool, units: int, trial: CaseRun) -> Value:
    width = units * ops.GATES[cell]
    matrix = trial.floats(units, width, shape_values=lambda values: values / (units + 1) ** 0.5)
    given = trial.floats(B, 6, width), matrix, trial.floats(B, 2 * units if cell == "lstm" else units)
    bias = trial.floats(units) if cell == "gru" else trial.fixed(units)
    lengths = _lengths(trial, 6)
    return ops.Recur(cell, backwards=True)(*given, bias, lengths) if ragged else ops.Recur(cell)(*given, bias)


def _sequences() -> Iterator[Case]:
    yield Case("lookup", lambda trial: ops.Lookup()(trial.floats(30, 4), trial.labels(9, 5)))
    yield Case("lookup, large", lambda trial: ops.Lookup()(trial.floats(900, 65), trial.labels(900, 300)))
    for cell in ops.GATES:
        yield Case(f"{cell} cell", partial(_scan, cell, False, 3))
        yield Case(f"{cell} cell, in whole panels", partial(_scan, cell, False, 80))
        yield Case(f"{cell} cell, backwards over lengths", partial(_scan, cell, True, 3))
        yield Case(f"{cell} cell, large", partial(_scan, cell, False, 67), batch=9)
    for cell in ("gru", "lstm"):
        yield Case(f"{cell} cell, large and backwards over lengths", partial(_scan, cell, True, 132))
    yield Case("step mask", partial(_masked, False))
    yield Case("step mask for a mean", partial(_masked, True))
    yield _simple("max over steps", ops.MaxOverSteps(), (B, 7, 5))
    yield Case("max over lengths, large", lambda t: ops.MaxOverSteps()(t.floats(B, 150, 131), _lengths(t, 150)))


def _matrices(trial: CaseRun, size: tuple[int, int], **moves: Any) -> Value:
    chances = ops.Uniform("trial", shape=(B, 7))(ops.step_key(trial.graph))
    return ops.Poses(size, **moves)(chances)


def _warp(size: tuple[int, int], moves: dict[str, Any], trial: CaseRun) -> Value:
    return ops.Resample()(trial.floats(B, *size, 3), _matrices(trial, size, **moves))


def _warp_classes(trial: CaseRun) -> Value:
    moved = ops.Resample()(trial.labels(5, 7, 6), _matrices(trial, (7, 6), radians=0.5, shift=(1, 1)))
    return ops.Lookup()(trial.floats(5, 2), moved)


def _noise(trial: CaseRun) -> Value:
    return ops.Multiply()(trial.floats(B, 9), ops.Normal("trial", shape=(B, 9))(ops.step_key(trial.graph)))


def _augmentation() -> Iterator[Case]:
    yield Case("flip and turn", partial(_warp, (5, 5), {"flips": (True, True), "quarter_turns": True}), batch=8)
    yield Case("shift far beyond the edge", partial(_warp, (1, 6), {"shift": (2, 20)}))
    yield Case("rotate and crop, large", partial(_warp, (31, 37), {"radians": 1.0, "smallest": 0.5}), batch=5)
    yield Case("move classes", _warp_classes)
    yield Case("noise", _noise)
    yield _simple("roll the batch", ops.Roll(1), (B, 3, 5))
    yield _simple("roll a batch of one", ops.Roll(1), (B, 4), batch=1)
    yield Case("roll classes", lambda trial: ops.Lookup()(trial.floats(5, 2), ops.Roll(1)(trial.labels(5))))


def _training() -> Iterator[Case]:
    yield Case("batch norm, flat", partial(_batch_norm, (B, 4)), batch=6)
    yield Case("batch norm, images", partial(_batch_norm, (B, 3, 2, 4)))
    yield Case("batch norm, large", partial(_batch_norm, (B, 25, 25, 19)), batch=5)
    yield Case("softmax loss", partial(_softmax_loss, (), 1.0), batch=6)
    yield Case("softmax loss by step, extreme scores", partial(_softmax_loss, (4,), 128.0))
    yield _simple("standardize", ops.Standardize((1, 3), 1e-3), (B, 4, 2, 3))
    yield _simple("root mean square", ops.Standardize((1,), 1e-3, centred=False), (B, 7))
    yield Case("nesterov", partial(_update, ops.NesterovUpdate(), 1, [0.1, 0.9, 0.01], 37))
    yield Case("rmsprop", partial(_update, ops.RootUpdate(), 1, [0.1, 0.75, 0.25, 1e-3, 0.02], 37))
    yield Case("adadelta", partial(_update, ops.AdadeltaUpdate(), 2, [0.1, 0.75, 0.25, 1e-3, 0.02], 37))
    yield Case("limit norm", _limit_norm)
    yield Case("dropout", _dropout)
    for name, size in (("", 37), (", large", 50_001)):
        yield Case(f"momentum{name}", partial(_update, ops.MomentumUpdate(), 1, [0.1, 0.9, 0.01], size))
        yield Case(f"adam{name}", partial(_update, ops.AdamUpdate(), 2, [0.1, 0.1, 0.01, 1e-3, 0.02, 0.03], size))


CASES: tuple[Case, ...] = (
    *_arithmetic(),
    *_activations(),
    *_products(),
    *_pooling(),
    *_fusions(),
    *_in_lanes(),
    *_sequences(),
    *_augmentation(),
    *_training(),
)
