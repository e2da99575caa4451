"""Generated PyTorch code computes what the engine does, forwards and backwards, for every node and arrangement."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from gradwire.engine.graph import Op, ops, random
from gradwire.nodes.declaration import Family, LossNode, NodeType, OutputNode
from gradwire.nodes.document import Graph
from gradwire.nodes.exchange import Unexportable
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.library.dense import Dense
from support.networks import Fed, analysis_of, workbench
from support.node_cases import CASES, LABELS, MASKS, MOVING, PICTURE, ROW, STEPS
from support.torch_code import Twin, ruff_complaints, torch

RAGGED = (STEPS, "ragged")


def feed(builder, inputs):
    given = [(one, "numbers") if not one or isinstance(one[0], int) else one for one in inputs]
    return [builder.add("fed", key=f"x{place}", shape=shape, holds=holds) for place, (shape, holds) in enumerate(given)]


def twin_of(builder, *ends):
    """Each end is predicted, and pulled towards random numbers, so that its gradient differs from value to value."""
    known = analysis_of(builder.graph)
    for place, end in enumerate(ends):
        kind = known.nodes[end.id].outputs[end.port]
        if kind.tensor.dtype == "float":
            builder.add("squared_error", end, builder.add("fed", key=f"wish{place}", shape=kind.shape))
            builder.add("output", end)
    analyses = [analysis_of(builder.graph, mode) for mode in (False, True)]
    assert analyses[1].errors == []
    weights = {
        name: 0.6 * random.normal(1, name, int(np.prod(state.shape))).reshape(state.shape).astype(np.float32)
        for name, state in analyses[1].states.items()
    }
    weights |= {name: np.abs(values) + 0.2 for name, values in weights.items() if name.endswith("variance")}
    return Twin(*analyses, None, weights)


def one(name, settings, inputs, builder=None):
    builder = builder or workbench()
    node = builder.add(name, *feed(builder, inputs), id="node", **settings)
    kind = builder.graph.registry[name]
    if issubclass(kind, OutputNode):
        builder.add("scalar_loss", feed(builder, [ROW, ROW])[1])
    ports = () if issubclass(kind, LossNode | OutputNode) else analysis_of(builder.graph).nodes["node"].outputs
    return twin_of(builder, *(node[port] for port in ports))


def as_chances(feeds):
    return feeds | {"x1": np.exp(feeds["x1"]) / np.exp(feeds["x1"]).sum(-1, keepdims=True)}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Whatever is written here must pass ruff, which runs once for all."""
    folder = tmp_path_factory.mktemp("sources")
    yield folder
    assert ruff_complaints(folder) == ""


@pytest.fixture
def agrees(sources):
    def judge(twin, *amend):
        Path(sources, f"model_{len(list(sources.iterdir()))}.py").write_text(twin.source)
        twin.assert_agrees(*amend)
        return twin.source

    return judge


@pytest.mark.parametrize(("name", "settings", "inputs", "training", "expected"), CASES)
def test_every_node(agrees, name, settings, inputs, training, expected):
    agrees(one(name, settings, inputs), *[as_chances] * (name == "kl_divergence"))


def row(name, *inputs, **settings):
    return pytest.param(name, settings, inputs, id=f"{name} {settings} {inputs}")


WAYS = ("forward", "backward", "both")
MORE = [
    *(
        row(cell, RAGGED, units=2, direction=way, state_out=True)
        for cell in ("rnn", "gru", "lstm", "mgu")
        for way in WAYS
    ),
    row("lstm", RAGGED, (2,), (2,), units=2, state_in=True, returns="last"),
    row("rnn", STEPS, units=2, direction="backward", activation="relu"),
    *(
        row(name, RAGGED)
        for name in ("batch_norm", "layer_norm", "max_over_time", "mean_over_time", "flatten", "prelu")
    ),
    *(row(name, RAGGED) for name in ("dropout", "noise", "expand_windows", "positional_encoding", "scalar_loss")),
    row("batch_norm", RAGGED, frozen=True),
    row("batch_norm", STEPS),
    row("group_norm", RAGGED, groups=3),
    row("group_norm", ROW, groups=5),
    row("conv1d", RAGGED, filters=2, stride=2),
    row("conv1d", RAGGED, filters=2, kernel=4, padding="valid"),
    row("text_convolution", RAGGED, filters=2),
    row("text_convolution", RAGGED, filters=2, height=2),
    row("dense", RAGGED, RAGGED, units=2),
    row("dense", RAGGED, ROW, units=2),
    row("add", RAGGED, RAGGED),
    row("attend", RAGGED, RAGGED, RAGGED, (9, 9), with_mask=True),
    row("attention", RAGGED, heads=3, causal=True),
    row("transformer_block", RAGGED, RAGGED, heads=1, hidden=4, cross=True, causal=True),
    row("additive_attention", RAGGED, ROW, units=2),
    *(row("reduce", RAGGED, operation=operation, axes=0) for operation in ("sum", "mean", "max", "min")),
    row("slice", RAGGED, axis=0, start=-3),
    row("slice", RAGGED, axis=0, start=1, stop=-1),
    row("pad", RAGGED, value=2),
    row("pad", PICTURE, axis=2),
    row("squared_error", RAGGED, STEPS),
    row("rbm", ROW, units=3, chains=4, rounds=2),
    row("max_pool", PICTURE, size=2, stride=1, padding="same"),
    row("average_pool", PICTURE, size=4, stride=1, padding="same"),
    row("conv2d_transpose", PICTURE, filters=2, kernel=2, stride=1),
    row("conv2d_transpose", PICTURE, filters=2, kernel=1, stride=3),
    row("conv2d", PICTURE, filters=3, groups=3),
    row("local_response_norm", PICTURE, size=2, alpha=0.5),
    row("resize", PICTURE, factor=3, method="nearest"),
    row("resize", PICTURE, height=3, width=1, grid="corners"),
    row("resize", PICTURE, factor=0.6),
    row("upsample", (2, 2, 1), factor=[1, 41]),
    row("random_flip", (4, 4, 2), direction="any"),
    row("random_sample", shape=[2, 2, 3]),
    row("formula", ROW, formula="x * sqrt(2) / 3 - (1 < 2) + -1 * (x < 0.1)"),
    row("reduce", PICTURE, axes=0),
    row("reshape", (8,), shape=[2, 2, 2]),
]


@pytest.mark.parametrize(("name", "settings", "inputs"), MORE)
def test_ragged_sequences_and_forms_that_pytorch_lacks(agrees, name, settings, inputs):
    agrees(one(name, settings, inputs))


@pytest.mark.parametrize("name", MOVING)
def test_a_mask_moves_with_its_image_and_predicting_needs_none(agrees, name):
    builder = workbench()
    moved = builder.add(name, *feed(builder, [(3, 2, 1), MASKS]), with_mask=True)
    builder.add("cross_entropy", builder.add("conv2d", moved, filters=5), moved["mask"])
    twin = twin_of(builder)
    agrees(twin)
    assert twin.code.predict.inputs == ["x0"]


def test_the_loss_follows_mixup_and_predicting_needs_no_target(agrees):
    builder = workbench()
    mixed = builder.add("mixup", *feed(builder, [ROW, LABELS]), alpha=1)
    builder.add("cross_entropy", builder.add("dense", mixed, units=5), mixed["target"], smoothing=0.1)
    twin = twin_of(builder)
    agrees(twin)
    assert twin.code.predict.inputs == ["x0"]


def with_block(*layers, name="unit"):
    builder = workbench()
    inner = builder.block(name)
    x = inner.add("block_input", id="input")
    for kind, settings in layers:
        x = inner.add(kind, x, **settings)
    inner.add("block_output", x, id="output")
    return builder


TANH = "dense", {"units": 3, "activation": "tanh"}


def test_repeats_are_a_sequential_of_one_class(agrees):
    builder = with_block(TANH, ("dropout", {}))
    source = agrees(twin_of(builder, builder.add("block:unit", *feed(builder, [(3,)]), id="stack", repeat=4)))
    assert "self.stack = nn.Sequential(*(Unit() for _ in range(4)))" in source


def test_repeats_that_need_lengths_are_a_loop(agrees):
    builder = with_block(("gru", {"units": 3}))
    source = agrees(twin_of(builder, builder.add("block:unit", *feed(builder, [RAGGED]), id="stack", repeat=3)))
    assert "for block in self.stack:\n            x = block(x, x0_lengths)" in source


def test_repeats_that_change_the_lengths_hand_them_on(agrees):
    builder = with_block(("conv1d", {"filters": 3, "stride": 2}))
    stack = builder.add("block:unit", *feed(builder, [RAGGED]), repeat=2)
    agrees(twin_of(builder, builder.add("max_over_time", stack)))


def test_repeats_with_shared_weights_are_one_module(agrees):
    builder = with_block(TANH, ("batch_norm", {}))
    twin = twin_of(builder, builder.add("block:unit", *feed(builder, [(3,)]), repeat=3, shared_weights=True))
    agrees(twin)
    assert "for _ in range(3):" in twin.source and len(list(twin.model().parameters())) == 4


def test_nested_blocks_of_other_sizes_share_a_class(agrees):
    builder = with_block(("residual_block", {}), ("max_pool", {}))
    outer = builder.block("outer")
    x = outer.add("conv2d", outer.add("block_input", id="input"), filters="2 * channels")
    outer.add("block_output", outer.add("block:unit", x), id="output")
    source = agrees(twin_of(builder, builder.add("block:outer", *feed(builder, [(8, 8, 2)]), repeat=2)))
    assert [source.count(f"class {name}") for name in ("ResidualBlock", "Unit", "Outer")] == [1, 1, 1]
    assert "permute" not in source


def test_a_block_that_shares_is_called_twice(agrees):
    builder = with_block(TANH)
    left, right = feed(builder, [ROW, ROW])
    ends = builder.add("block:unit", left, id="tower"), builder.add("block:unit", right, shares="tower")
    assert agrees(twin_of(builder, *ends)).count("Unit()") == 1


@pytest.mark.parametrize("first", ["embedding", "dense"])
def test_a_tied_matrix_is_one_parameter(agrees, first):
    builder = workbench()
    if first == "embedding":
        code = builder.add("embedding", *feed(builder, [((4,), "tokens")]), id="first", size=3)
    else:
        code = builder.add("dense", *feed(builder, [(2, 2, 5)]), id="first", units=3, bias=False)
    twin = twin_of(builder, builder.add("dense", code, units=5, tie=["first.T"]))
    agrees(twin)
    assert sorted(values.numel() for values in twin.model().parameters()) == [5, 15]


def test_weights_shared_between_layouts_and_across_blocks(agrees):
    builder = with_block(TANH)
    image, flat = feed(builder, [(2, 2, 5), ROW])
    ends = builder.add("block:unit", image, id="tower"), builder.add("block:unit", flat, shares="tower")
    twin = twin_of(builder, *ends)
    agrees(twin)
    assert len(list(twin.model().parameters())) == 2


def test_a_frozen_block_keeps_its_weights_and_statistics_but_still_drops(agrees):
    builder = with_block(TANH, ("batch_norm", {}), ("dropout", {}))
    base = builder.add("block:unit", *feed(builder, [ROW]), id="base", frozen=True)
    twin = twin_of(builder, builder.add("dense", base, id="head", units=2))
    assert "self.base.requires_grad_(False)" in agrees(twin)
    model, x = twin.model().train(), torch.ones(64, 5)
    assert not torch.equal(model(x), model(x)) and torch.equal(model.eval()(x), model(x))


class Doubled(Dense):
    """A plug-in that inherits from a node with a form of its own."""

    name, title = "doubled", 'Doubled """ up'

    def build(self, builder, x):
        return x.becomes(ops.Affine(2.0)(super().build(builder, x).value))


class Mixed(NodeType):
    """A plug-in of the ops that built-in nodes leave to torch.nn."""

    name, title, family = "mixed", "Mixed", Family.TENSOR

    def build(self, builder, x):
        window = ops.Window((2, 2), dilation=(2, 1), after=(2, 1))
        y = ops.Convolve(window)(x.value, builder.weights("filters", (2, 2, 3, 3)))
        y = ops.Depthwise(ops.Window.padded((3, 3)))(y, builder.weights("own", (3, 3, 3)))
        y = ops.Add()(ops.AveragePool(window)(y), ops.MaxPool(window)(y))
        states = builder.state("mean", 3), builder.state("variance", 3, 1.0)
        y, _, _, *updated = ops.BatchNorm(1e-3, 0.2).outputs(
            y, builder.vector("gain", 3), builder.vector("b", 3), *states
        )
        for state, value in zip(states, updated, strict=True) if builder.training else ():
            ops.Assign().outputs(state, value)
        y = ops.Multiply()(y, ops.DropoutMask("mask", 0.3, shape=y.shape)(ops.step_key(builder.graph)))
        return x.becomes(ops.Multiply()(y, builder.weights("map", (6, 3))))


@dataclass(frozen=True)
class Secret(Op):
    def infer(self, x):
        return x


class Odd(NodeType):
    """A plug-in with an op of its own, which only training uses."""

    name, title, family = "odd", "Odd", Family.TENSOR

    def build(self, builder, x):
        return x.becomes(Secret()(x.value)) if builder.training else x


def plugged():
    builder = workbench()
    builder.graph = Graph({**REGISTRY, **{kind.name: kind for kind in (Fed, Doubled, Mixed, Odd)}})
    return builder


@pytest.mark.parametrize("name", ["doubled", "mixed"])
def test_a_plug_in_is_written_op_by_op(agrees, name):
    assert f"class {name.title()}" in agrees(one(name, {}, [PICTURE], plugged()))


def test_all_nodes_with_no_form_are_named():
    builder = plugged()
    last = builder.add("odd", builder.add("odd", *feed(builder, [ROW]), id="one"), id="two")
    with pytest.raises(Unexportable, match=r"PyTorch code does not support one \(Secret\), two \(Secret\)"):
        twin_of(builder, last)
