"""The nodes that have a form in `torch.nn`. A form that declines leaves its node to be written op by op."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import mod
from typing import Any

import numpy as np

from ....engine.graph import BATCH, Shape, ops
from ...data.base_source import numbered_port
from ...declaration import NodeType
from ...library import activations, attention, convolution, dense, losses, normalization, pooling, recurrent
from ...library.resizing import Resize
from ...library.sequences import Embedding
from ...library.shapes import Add, Upsample
from ...library.tensors import Reduce
from ...lowering import LoweredNode
from .classes import Argument, Constructor, literal
from .dataflow import ValueRef
from .methods import Method, NoiseDraw, Term
from .operations import activated, combined, pads_itself, pair
from .printing import WeightStore
from .weights import FILTERS, MATRIX, SAME, Binding, WeightLayout

Results = dict[str, Term] | None
Weights = Mapping[str, str | tuple[str, WeightLayout]]
"""By PyTorch's name, the node's own."""


@dataclass(frozen=True)
class LayerContext:
    """One node, with the method that it is written into and its inputs there."""

    method: Method
    store: WeightStore
    node: LoweredNode
    name: str
    given: Mapping[tuple[int, str], Term | None]
    keys: list[str]
    """The results that are needed."""
    sources: Mapping[tuple[int, str], ValueRef]
    changes_in_training: bool

    def input(self, place: int = 0) -> Term:
        """Return an input."""
        term = self.given[place, ""]
        assert term
        return term

    def lengths(self, place: int = 0) -> Term | None:
        """Return an input's lengths, if it has some and the node reads them."""
        return self.given.get((place, "lengths"))

    def masked(self) -> Term:
        """Return the first input, with 0 past each sample's length."""
        x, lengths = self.input(), self.lengths()
        if not lengths:
            return x
        mask = self.method.term(f"step_mask({lengths}, {x.shape[1]})", (BATCH, x.shape[1], 1))
        mask = self.method.reshaped(mask, mask.shape + (1,) * (len(x.shape) - 3))
        return combined(self.method, "*", x.shape, x, mask)

    @property
    def shape(self) -> Shape:
        """The output's shape in the engine."""
        return self.node.fragment.signals["output"].value.shape

    @property
    def window(self) -> ops.Window:
        """The window of the node's convolution or pooling."""
        windows = (getattr(call.op, "window", None) for call in self.node.fragment.calls)
        return next(window for window in windows if isinstance(window, ops.Window))

    def _wishes(self, weights: Weights) -> dict[str, tuple[str, WeightLayout]]:
        own = {key: (wish, SAME) if isinstance(wish, str) else wish for key, wish in weights.items()}
        named = {key: (f"{self.node.learning.home}/{name}", layout) for key, (name, layout) in own.items()}
        return {key: wish for key, wish in named.items() if any(wish[0] == state.name for state in self.node.states)}

    def fits(self, weights: Weights) -> bool:
        """Return False if another node that shares these weights holds them in another layout."""
        return all(self.store.layouts.get(name, wish) == wish for name, wish in self._wishes(weights).values())

    def layer(
        self,
        callee: str,
        sizes: Mapping[str, object],
        weights: Weights | None = None,
        extra: tuple[Binding, ...] = (),
        **options: tuple[object, object],
    ) -> str:
        """Add a module, and return its attribute. Options are pairs of a value and PyTorch's default."""
        arguments = [Argument(role, literal(value)) for role, value in sizes.items()]
        arguments += [Argument(role, literal(value), literal(default)) for role, (value, default) in options.items()]
        bindings = [self.store.bind(key, *wish) for key, wish in self._wishes(weights or {}).items()]
        make = Constructor(f"{callee}({{}})", tuple(arguments))
        return self.method.module.add(self.name, make, [*bindings, *extra], self.node.path)

    def output_channels_first(self, layer: str) -> Results:
        """Call a module on the first input with its channels first, and return that as the node's output."""
        return self.output(layer, self.method.first(self.input()))

    def output(self, layer: str, x: Term, activation: str = "none") -> Results:
        """Call a module on x, apply the activation, and return that as the node's output."""
        return {"output": self.method.term(activated(activation, f"{layer}({x})"), self.shape, x.first)}


FORMS: dict[type[NodeType], Callable[[Any, LayerContext], Results]] = {}
"""By exact type, since a plug-in's subclass may compute something else."""


def _form(*kinds: type[NodeType]) -> Callable[[Callable[[Any, LayerContext], Results]], None]:
    return lambda form: FORMS.update(dict.fromkeys(kinds, form))


@_form(dense.Dense)
def _dense(node: dense.Dense, context: LayerContext) -> Results:
    method, parts, units = context.method, [context.input(place) for place in range(node.inputs)], context.shape[-1]
    if node.noisy or set(node.tie) - {"own"} or any(map(context.lengths, range(node.inputs))):
        return None
    as_filters: Weights = {"weight": ("weight", WeightLayout((1, 0), as_filters=True)), "bias": "bias"}
    if len(parts) == 1 and parts[0].first and len(context.shape) == 4 and context.fits(as_filters):
        sizes = {"in_channels": parts[0].shape[-1], "out_channels": units}
        layer = context.layer("nn.Conv2d", sizes, as_filters, kernel_size=(1, None), bias=(node.bias, True))
        return context.output(layer, parts[0], node.activation)
    matrices = [{"weight": (numbered_port("weight", place), MATRIX)} for place in range(node.inputs)]
    if not all(map(context.fits, matrices)):
        return None
    products = []
    for place, (x, matrix) in enumerate(zip(parts, matrices, strict=True)):
        weights: Weights = matrix if place else {**matrix, "bias": "bias"}
        sizes = {"in_features": x.shape[-1], "out_features": units}
        layer = context.layer("nn.Linear", sizes, weights, bias=(node.bias and not place, True))
        product = method.term(f"{layer}({method.last(x)})", (*x.shape[:-1], units))
        missing = (1,) * (len(context.shape) - len(x.shape))
        products.append(method.reshaped(product, (BATCH, *missing, *product.shape[1:])))
    total = reduce(lambda left, right: combined(method, "+", context.shape, left, right), products)
    return {"output": method.term(activated(node.activation, total.code), context.shape)}


@_form(convolution.Conv2D, convolution.Conv1D)
def _convolution(node: convolution.Conv2D | convolution.Conv1D, context: LayerContext) -> Results:
    axes, window = len(context.shape) - 2, context.window
    weights: Weights = {"weight": ("weight", FILTERS if axes == 2 else WeightLayout((2, 1, 0))), "bias": "bias"}
    if not context.fits(weights):
        return None
    x, padding = context.method.first(context.masked()), pair(window.before[-axes:])
    if not pads_itself(window):
        sides = (window.before[1], window.after[1], window.before[0], window.after[0])[: 2 * axes]
        x, padding = context.method.like(x, f"F.pad({x}, {sides})"), 0
    layer = context.layer(
        f"nn.Conv{axes}d",
        {"in_channels": x.shape[-1], "out_channels": context.shape[-1], "kernel_size": pair(window.size[-axes:])},
        weights,
        stride=(pair(window.stride[-axes:]), 1),
        padding=(padding, 0),
        dilation=(pair(window.dilation[-axes:]), 1),
        groups=(node.groups, 1),
        bias=(node.bias, True),
    )
    return context.output(layer, x, node.activation)


@_form(convolution.TransposedConv2D)
def _transposed(node: convolution.TransposedConv2D, context: LayerContext) -> Results:
    window, given = context.window, context.input().shape
    weights: Weights = {"weight": ("weight", WeightLayout((2, 3, 0, 1))), "bias": "bias"}
    stamped = [(given[1 + axis] - 1) * node.stride[axis] + node.kernel[axis] for axis in (0, 1)]
    spare = tuple(context.shape[1 + axis] + 2 * window.before[axis] - stamped[axis] for axis in (0, 1))
    if min(spare) < 0 or not context.fits(weights):
        return None
    layer = context.layer(
        "nn.ConvTranspose2d",
        {"in_channels": given[-1], "out_channels": context.shape[-1], "kernel_size": pair(node.kernel)},
        weights,
        stride=(pair(node.stride), 1),
        padding=(pair(window.before), 0),
        output_padding=(pair(spare), 0),
        bias=(node.bias, True),
    )
    return context.output(layer, context.method.first(context.masked()), node.activation)


@_form(pooling.MaxPool, pooling.AveragePool)
def _pool(node: pooling.Pool, context: LayerContext) -> Results:
    if not pads_itself(context.window, pooling=True):
        return None
    layer = context.layer(
        "nn.MaxPool2d" if isinstance(node, pooling.MaxPool) else "nn.AvgPool2d",
        {"kernel_size": pair(node.size)},
        stride=(None if node.stride == node.size else pair(node.stride), None),
        padding=(pair(context.window.before), 0),
    )
    return context.output_channels_first(layer)


@_form(pooling.AdaptivePool)
def _adaptive_pool(node: pooling.AdaptivePool, context: LayerContext) -> Results:
    layer = context.layer(f"nn.Adaptive{'Max' if node.operation == 'max' else 'Avg'}Pool2d", {"size": pair(node.size)})
    return context.output(layer, context.method.first(context.masked()))


@_form(Upsample)
def _upsample(node: Upsample, context: LayerContext) -> Results:
    # The plain "nearest" rounds some large factors wrongly.
    mode = "nearest" if max(node.factor) <= 8 else "nearest-exact"
    layer = context.layer("nn.Upsample", {}, scale_factor=(pair(node.factor), None), mode=(mode, "nearest"))
    return context.output_channels_first(layer)


@_form(Resize)
def _resize(node: Resize, context: LayerContext) -> Results:
    size, given = context.shape[1:3], context.input().shape[1:3]
    if node.method == "bilinear" and node.grid != "origin":
        mode, corners = "bilinear", node.grid == "corners"
    elif node.method == "nearest" and node.grid != "corners" and not any(map(mod, size, given)):
        mode, corners = "nearest-exact", False
    else:
        return None
    layer = context.layer("nn.Upsample", {"size": size}, mode=(mode, None), align_corners=(corners, False))
    return context.output(layer, context.method.first(context.masked()))


@_form(Reduce)
def _extreme(node: Reduce, context: LayerContext) -> Results:
    if node.operation not in ("max", "min") or context.lengths():
        return None
    x = context.method.last(context.input())
    axes = tuple(sorted({1 + axis % (len(x.shape) - 1) for axis in node.axes}))
    left = tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    found = context.method.term(f"{x}.a{node.operation}({pair(axes)})", left)
    return {"output": context.method.reshaped(found, context.shape)}


@_form(Add)
def _add(node: Add, context: LayerContext) -> Results:
    """Inputs of the same lengths need no masks."""
    if len({context.sources.get((place, "lengths")) for place in range(node.inputs)}) > 1:
        return None
    parts = map(context.input, range(node.inputs))
    return {"output": reduce(lambda left, right: combined(context.method, "+", context.shape, left, right), parts)}


_AFFINE = {"weight": "gain", "bias": "bias"}


@_form(normalization.BatchNorm)
def _batch_norm(node: normalization.BatchNorm, context: LayerContext) -> Results:
    if context.lengths() or len(context.shape) > 5:
        return None
    layer = context.layer(
        f"nn.BatchNorm{max(1, len(context.shape) - 2)}d" if context.changes_in_training else "FrozenBatchNorm",
        {"channels": context.shape[-1]},
        _AFFINE | {"running_mean": "mean", "running_var": "variance"},
        eps=(node.epsilon, 1e-5),
        momentum=(node.momentum, 0.1),
        affine=(node.affine, True),
    )
    return context.output_channels_first(layer)


@_form(normalization.LayerNorm, normalization.RMSNorm)
def _layer_norm(node: normalization.Norm, context: LayerContext) -> Results:
    callee, usual = ("nn.RMSNorm", None) if isinstance(node, normalization.RMSNorm) else ("nn.LayerNorm", 1e-5)
    sizes = {"features": context.shape[-1]}
    layer = context.layer(callee, sizes, _AFFINE, eps=(node.epsilon, usual), elementwise_affine=(node.affine, True))
    return context.output(layer, context.method.last(context.input()))


@_form(normalization.GroupNorm)
def _group_norm(node: normalization.GroupNorm, context: LayerContext) -> Results:
    # PyTorch refuses groups of a single value.
    if context.lengths() or np.prod(context.shape[1:]) == node.groups:
        return None
    sizes = {"groups": node.groups, "channels": context.shape[-1]}
    layer = context.layer("nn.GroupNorm", sizes, _AFFINE, eps=(node.epsilon, 1e-5), affine=(node.affine, True))
    return context.output_channels_first(layer)


@_form(normalization.LocalResponseNorm)
def _local_response_norm(node: normalization.LocalResponseNorm, context: LayerContext) -> Results:
    # PyTorch puts an even window's odd channel on the other side.
    if node.size % 2 == 0 or len(context.shape) < 3:
        return None
    options = {"alpha": (node.alpha, 1e-4), "beta": (node.beta, 0.75), "k": (node.bias, 1.0)}
    layer = context.layer("nn.LocalResponseNorm", {"size": node.size}, None, (), **options)
    return context.output_channels_first(layer)


@_form(normalization.Dropout)
def _dropout(node: normalization.Dropout, context: LayerContext) -> Results:
    if node.whole_steps:
        return None
    x = context.input()
    context.method.noise[True].append(NoiseDraw(f"{context.node.path}/mask", x.shape, x.first))
    return context.output(context.layer("nn.Dropout", {"dropout": node.rate}), x)


@_form(activations.PReLU)
def _prelu(node: activations.PReLU, context: LayerContext) -> Results:
    layer = context.layer("nn.PReLU", {"channels": context.shape[-1]}, {"weight": "slope"}, init=(node.slope, 0.25))
    return context.output_channels_first(layer)


@_form(Embedding)
def _embedding(node: Embedding, context: LayerContext) -> Results:
    weights = {"weight": "weight"}
    if not context.fits(weights):
        return None
    sizes = {"tokens": context.node.states[0].shape[0], "features": node.size}
    return context.output(context.layer("nn.Embedding", sizes, weights), context.input())


@_form(attention.PositionalEncoding)
def _positions(node: attention.PositionalEncoding, context: LayerContext) -> Results:
    if node.kind != "waves":
        return None
    layer = context.layer("PositionWaves", {"steps": context.shape[1], "features": context.shape[2]})
    return context.output(layer, context.method.last(context.input()))


@_form(attention.Attend)
def _attend(node: attention.Attend, context: LayerContext) -> Results:
    if "map" in context.keys or node.shared_values or node.with_mask:
        return None
    if node.causal and context.input(0).shape[1] > context.input(1).shape[1]:
        return None
    parts = ", ".join(context.method.last(context.input(place)).code for place in range(3))
    options = f", lengths={context.lengths(1)}" if context.lengths(1) else ""
    if node.causal:
        options += ", causal=True"
    return {"output": context.method.term(f"attend({parts}, heads={node.heads}{options})", context.shape)}


@_form(recurrent.RNN, recurrent.GRU, recurrent.LSTM)
def _recurrent(node: recurrent.Recurrent, context: LayerContext) -> Results:
    method, units, both, home = context.method, node.units, node.direction == "both", context.node.learning.home
    weights: dict[str, str | tuple[str, WeightLayout]] = {}
    extra: tuple[Binding, ...] = ()
    suffixes = [("_l0", ""), ("_l0_reverse", "_backward")] if both else [("_l0", "")]
    for theirs, ours in suffixes:
        weights[f"weight_ih{theirs}"] = f"weight{ours}", MATRIX
        weights[f"weight_hh{theirs}"] = f"state_weight{ours}", MATRIX
        weights[f"bias_ih{theirs}"] = f"bias{ours}"
        weights[f"bias_hh{theirs}"] = f"inner_bias{ours}", WeightLayout(before=2 * units)
        if node.cell != "gru":
            rule, zeros = context.store.states.get(f"{home}/bias{ours}"), np.zeros(units * ops.GATES[node.cell])
            extra += (Binding(f"bias_hh{theirs}", f"{home}:second bias{ours}", rule=rule, values=zeros),)
    if node.direction == "backward" or not context.fits(weights):
        return None
    x = method.last(context.input())
    layer = context.layer(
        f"nn.{node.name.upper()}",
        {"input_size": x.shape[2], "hidden_size": units},
        weights,
        extra,
        nonlinearity=("relu" if node.cell == "relu" else "tanh", "tanh"),
        batch_first=(True, False),
        bidirectional=(both, False),
    )
    given = [context.input(1 + place) for place in range(len(node.carries)) if node.state_in]
    starts = [method.let(f"torch.stack({one}.chunk(2, 1))" if both else f"{one}[None]", "start") for one in given]
    start = f", ({', '.join(starts)})" if starts else ""
    steps, ends = method.variable(context.name), [method.variable(name) for name in node.carries]
    method.do(
        f"{steps}, ({', '.join(ends)})" if ends[1:] else f"{steps}, {ends[0]}",
        f"run_packed({layer}, {x}, {context.lengths()}{start})" if context.lengths() else f"{layer}({x}{start})",
    )
    last = {
        name: method.term(f"torch.cat({end}.unbind(), 1)" if both else f"{end}[0]", (BATCH, units * len(suffixes)))
        for name, end in zip(node.carries, ends, strict=True)
    }
    return {"output": Term(steps, context.shape) if node.returns == "all" else last["state"], **last}


_LOSSES: dict[type[NodeType], str] = {
    losses.CrossEntropy: "cross_entropy",
    losses.BinaryCrossEntropy: "binary_cross_entropy_with_logits",
    losses.SquaredError: "mse_loss",
    losses.AbsoluteError: "l1_loss",
    losses.HuberLoss: "huber_loss",
}


@_form(*_LOSSES)
def _loss(node: losses.WeightedLoss, context: LayerContext) -> Results:
    weighs_classes = isinstance(node, losses.ClassLoss) and (node.class_weights != "none" or node.class_factors)
    if context.keys != ["loss"] or weighs_classes or any(term and extra for (_, extra), term in context.given.items()):
        return None
    method, prediction, target, options = context.method, context.input(0), context.input(1), ""
    if isinstance(node, losses.CrossEntropy):
        prediction, target = method.first(prediction), method.last(target)
        options = f", label_smoothing={literal(node.smoothing)}" if node.smoothing else ""
    else:
        prediction = method.laid(prediction, target.first)
        options = f", delta={literal(node.delta)}" if isinstance(node, losses.HuberLoss) else ""
    weight = "" if node.weight == 1 else f"{literal(node.weight)} * "
    return {"loss": method.term(f"{weight}F.{_LOSSES[type(node)]}({prediction}, {target}{options})", ())}
