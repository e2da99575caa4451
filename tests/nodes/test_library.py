"""Every node type against PyTorch's own layers, in values and gradients."""

import numpy as np
import pytest

from gradwire.engine.backends import Backend
from gradwire.engine.compiler import Program, gradients, prune
from gradwire.engine.graph import BATCH, TensorGraph, TensorType, draws, ops
from gradwire.engine.training.store import states_of
from gradwire.nodes.data.schema import ClassIndex, Field, Tokens
from gradwire.nodes.declaration import FLAT, IMAGE, SEQUENCE, DataNode, WireType
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering.fragments import fragment_of

PICTURE, STEPS, ROW, LABELS, TOKENS = (7, 6, 3), (9, 3), (5,), (), (11,)
AUGMENTATIONS = ("random_flip", "random_crop", "random_shift", "random_rotation", "random_colour", "noise")
SAMPLES = 4
SHARES = [0.1, 0.4, 0.2, 0.25, 0.05]


def planar(function):
    """PyTorch wants channels first."""
    return lambda F, w, x: function(F, w, x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def filters(w):
    return w["weight"].permute(3, 2, 0, 1)


def along_steps(F, w, x, before=0, after=0, **options):
    padded = F.pad(x.transpose(1, 2), (before, after))
    return F.conv1d(padded, w["weight"].permute(2, 1, 0), w["bias"], **options).transpose(1, 2)


def pinball(F, w, x, y):
    errors, quantiles = y[..., None] - x.unflatten(-1, (-1, 2)), x.new_tensor([0.2, 0.9])
    return (quantiles * errors).maximum((quantiles - 1) * errors).sum(-1).mean()


def balanced(F, w, x, y):
    return F.cross_entropy(x, y.long(), 1 / (5 * x.new_tensor(SHARES)), reduction="sum") / len(x)


def case(name, shapes, expected, training=False, **settings):
    return pytest.param(name, settings, shapes, training, expected, id=f"{name} {settings}{' training' * training}")


CASES = [
    case("dense", [ROW], lambda F, w, x: F.linear(x, w["weight"].T, w["bias"]), units=3),
    case("dense", [PICTURE], lambda F, w, x: F.tanh(x @ w["weight"]), units=2, bias=False, activation="tanh"),
    case(
        "conv2d",
        [PICTURE],
        planar(lambda F, w, x: F.conv2d(x, filters(w), w["bias"], padding=1).relu()),
        activation="relu",
    ),
    case(
        "conv2d",
        [PICTURE],
        planar(lambda F, w, x: F.conv2d(x, filters(w), w["bias"], 2, (2, 1))),
        kernel=[5, 3],
        stride=2,
    ),
    case(
        "conv2d",
        [PICTURE],
        planar(lambda F, w, x: F.conv2d(F.pad(x, (1, 2, 0, 1)), filters(w), w["bias"])),
        kernel="2×4",
    ),
    case(
        "conv2d",
        [PICTURE],
        planar(lambda F, w, x: F.conv2d(x, filters(w), dilation=2)),
        dilation=2,
        padding="valid",
        bias=False,
    ),
    case("max_pool", [PICTURE], planar(lambda F, w, x: F.max_pool2d(x, 2))),
    case("max_pool", [PICTURE], planar(lambda F, w, x: F.max_pool2d(x, 3, 2, 1)), size=3, padding="same"),
    case("average_pool", [PICTURE], planar(lambda F, w, x: F.avg_pool2d(x, 3, 1, 1)), size=3, stride=1, padding="same"),
    case("global_average_pool", [PICTURE], lambda F, w, x: x.mean((1, 2))),
    case("global_max_pool", [PICTURE], lambda F, w, x: x.amax((1, 2))),
    case("batch_norm", [ROW], lambda F, w, x: F.batch_norm(x, None, None, w["gain"], w["bias"], True), training=True),
    case(
        "batch_norm",
        [PICTURE],
        planar(lambda F, w, x: F.batch_norm(x, w["mean"], w["variance"], w["gain"], w["bias"], eps=0.1)),
        epsilon=0.1,
    ),
    case("dropout", [ROW], lambda F, w, x: F.dropout(x, 0.5, training=False), rate=0.5),
    case("flatten", [PICTURE], lambda F, w, x: x.flatten(1)),
    case("add", [ROW] * 3, lambda F, w, a, b, c: a + b + c, inputs=3),
    case("concatenate", [ROW, (2,)], lambda F, w, a, b: F.pad(a, (0, 2)) + F.pad(b, (5, 0))),
    case(
        "concatenate",
        [PICTURE, (2, 6, 3)],
        lambda F, w, a, b: F.pad(a, (0, 0, 0, 0, 0, 2)) + F.pad(b, (0, 0, 0, 0, 7, 0)),
        axis="height",
    ),
    case("cross_entropy", [ROW, LABELS], lambda F, w, x, y: 0.3 * F.cross_entropy(x, y.long()), weight=0.3),
    case("squared_error", [PICTURE, PICTURE], lambda F, w, x, y: F.mse_loss(x, y)),
    case("cross_entropy", [ROW, LABELS], balanced, class_weights="balanced"),
    case("binary_cross_entropy", [ROW, ROW], lambda F, w, x, y: F.binary_cross_entropy_with_logits(x, y)),
    case("quantile_loss", [(9, 6), STEPS], pinball, quantiles="0.9, 0.2"),
    case("embedding", [TOKENS], lambda F, w, x: F.embedding(x, w["weight"]), size=3),
    case("conv1d", [STEPS], lambda F, w, x: along_steps(F, w, x, 1, 2).relu(), kernel=4, activation="relu"),
    case("conv1d", [STEPS], lambda F, w, x: along_steps(F, w, x, 4, dilation=2), padding="causal", dilation=2),
    case("conv1d", [STEPS], lambda F, w, x: along_steps(F, w, x, stride=2), padding="valid", stride=2),
    case("conv1d", [(2, 3)], lambda F, w, x: along_steps(F, w, x, 0, 3), padding="valid", kernel=5),
    case("max_over_time", [STEPS], lambda F, w, x: x.amax(1)),
    case("mean_over_time", [STEPS], lambda F, w, x: x.mean(1)),
    case(
        "dense_to_steps",
        [ROW, STEPS],
        lambda F, w, s, x: (s @ w["weight"]).unflatten(1, (9, 2)) + F.linear(x, w["step_weight"].T, w["bias"]),
        units=2,
    ),
    case("upsample", [PICTURE], planar(lambda F, w, x: F.interpolate(x, scale_factor=(2, 3))), factor=[2, 3]),
    *(case(name, [PICTURE], lambda F, w, x: x) for name in AUGMENTATIONS),
    case("output", [ROW], lambda F, w, x: x),
    case("leaky_relu", [ROW], lambda F, w, x: F.leaky_relu(x, 0.2), slope=0.2),
    case("softmax", [PICTURE], lambda F, w, x: F.softmax(x, -1)),
    *(
        case(name, [ROW], lambda F, w, x, name=name: getattr(F, name)(x))
        for name in ("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "softplus", "sigmoid", "tanh")
    ),
]


def wire_type(shape):
    if shape == LABELS:
        labels = ClassIndex(column="y", classes=list("abcde"), names=list("abcde"), shares=SHARES)
        return WireType(TensorType((BATCH,), "int"), (), Field(port="target", role="target", steps=[labels]))
    if shape == TOKENS:
        step = Tokens(column="x", unit="words", lowercase=True, length=11, vocabulary=list("abc"))
        return WireType(TensorType((BATCH, 11), "int"), ("steps",), Field(port="text", role="input", steps=[step]))
    return WireType(TensorType((BATCH, *shape)), (FLAT, SEQUENCE, IMAGE)[len(shape) - 1])


def spliced(name, settings, shapes, training, path="node"):
    graph, types = TensorGraph(), tuple(map(wire_type, shapes))
    inputs = [graph.leaf(ops.Input(f"x{index}", wire.tensor)) for index, wire in enumerate(types)]
    fragment = fragment_of(REGISTRY[name].parse(settings), types, training, None, None)
    graph.outputs["result"] = next(iter(fragment.splice(graph, path, inputs).values()))
    return graph


def test_every_node_type_has_a_case_and_help():
    layers = {name for name, kind in REGISTRY.items() if not issubclass(kind, DataNode)}
    assert layers == {case.values[0] for case in CASES}
    for kind in REGISTRY.values():
        assert all(kind.help())
        assert all(info.help for info in kind.declared().values())


@pytest.mark.parametrize(("name", "settings", "shapes", "training", "expected"), CASES)
def test_a_node_matches_pytorch(name, settings, shapes, training, expected, torch):
    random, graph = np.random.default_rng(0), spliced(name, settings, shapes, training)
    feeds = {
        f"x{index}": random.integers(5, size=(SAMPLES, *shape))
        if shape in (LABELS, TOKENS)
        else random.normal(size=(SAMPLES, *shape))
        for index, shape in enumerate(shapes)
    }
    state = {state.name: random.uniform(0.2, 1, state.shape) for state in states_of(graph)}
    sources = {
        call.op.name: call.output
        for call in graph.calls
        if isinstance(call.op, ops.Input | ops.Parameter) and call.output.type.dtype == "float"
    }
    tensors = {key: torch.tensor(values, requires_grad=key in sources) for key, values in (feeds | state).items()}

    theirs = expected(
        torch.nn.functional, {key.removeprefix("node/"): tensors[key] for key in state}, *map(tensors.get, feeds)
    )
    feeds["weights"] = np.asarray(random.normal(size=theirs.shape))
    (theirs * torch.tensor(feeds["weights"])).mean().backward()

    result = graph.outputs["result"]
    loss = ops.mean_of_all(ops.Multiply()(result, graph.leaf(ops.Input("weights", result.type))))
    found = gradients(loss, list(sources.values()))
    graph.outputs |= {key: found[value] for key, value in sources.items()}
    program = Program(prune(graph), SAMPLES, Backend("float64"), state)
    program.run(feeds)
    for key, values in program.results().items():
        wanted = theirs.detach() if key == "result" else tensors[key].grad
        np.testing.assert_allclose(values, wanted.numpy(), atol=1e-12, strict=True)


def test_dropout_keeps_the_mean_and_draws_anew_for_each_node_and_step():
    def dropped(path, step):
        program = Program(spliced("dropout", {"rate": 0.3}, [(1000,)], True, path), 50, Backend(), {})
        program.run({"x0": np.ones((50, 1000)), ops.STEP_KEY: draws.key_for(0, step)})
        return program.results()["result"]

    first = dropped("a", 0)
    assert ((first == 0).mean(), first.mean()) == pytest.approx((0.3, 1), abs=0.01)
    assert np.array_equal(first, dropped("a", 0))
    assert [np.mean(first == other) for other in (dropped("b", 0), dropped("a", 1))] == pytest.approx(
        [0.58] * 2, abs=0.01
    )


def test_batch_norm_of_one_row_leaves_the_running_figures(cpu):
    graph = spliced("batch_norm", {}, [ROW], True)
    for backend in (Backend(), cpu):
        state = {state.name: np.full(5, 2, np.float32) for state in states_of(graph)}
        program = Program(graph, 1, backend, state)
        program.run({"x0": np.arange(5.0)[None]})
        assert state["node/variance"].tolist() == state["node/mean"].tolist() == [2] * 5
        assert program.results()["result"].tolist() == [[2] * 5]
