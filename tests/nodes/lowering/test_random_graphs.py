"""Random valid graphs, with branches, blocks and shared weights, agree with finite differences."""

from contextlib import suppress

import numpy as np
import pytest

from gradwire.app.authoring import blocks
from gradwire.app.authoring.graphs import Outlet
from gradwire.nodes.document import InvalidEdit, delete
from support.networks import Bench, analysis_of, workbench

SAMPLES, NODES, NUDGE = 3, 8, 1e-6
MAX_VALUES = 200
"""For a sample on one wire. With many more, a nudge takes some across a ReLU's kink."""
STARTS = [((4,), "numbers"), ((5, 4), "numbers"), ((5, 4), "ragged"), ((5, 4, 4), "numbers")]
MENU = [
    ("dense", 1, {"units": [3, 4], "activation": ["none", "tanh", "gelu"], "noisy": [False, True]}),
    ("dense", 2, {"units": [4]}),
    ("maxout", 1, {"units": [4]}),
    ("conv2d", 1, {"filters": [4], "stride": [1, 2], "groups": [1, 2], "padding": ["same", "valid", "causal"]}),
    ("conv2d_transpose", 1, {"filters": [2]}),
    ("conv1d", 1, {"filters": [4], "dilation": [1, 2], "padding": ["same", "causal"]}),
    ("involution", 1, {"kernel": [3], "reduction": [1]}),
    ("attention", 1, {"heads": [1, 2], "causal": [False, True]}),
    ("transformer_block", 1, {"heads": [2], "hidden": [3]}),
    ("arithmetic", 2, {"operation": ["add", "subtract", "multiply"]}),
    ("matmul", 2, {"transpose_right": [True]}),
    ("reduce", 1, {"operation": ["mean", "sum"], "keep": [True]}),
    ("group_norm", 1, {"groups": [1]}),
    ("gated_residual", 1, {"units": [4]}),
    *((name, 1, {"units": [2], "direction": ["forward", "both"]}) for name in ("rnn", "gru", "lstm")),
    *((name, 2, {}) for name in ("add", "concatenate", "formula")),
    *((name, 1, {}) for name in ("batch_norm", "layer_norm", "rms_norm", "dropout", "highway", "glu", "prelu")),
    *((name, 1, {}) for name in ("mish", "softmax", "flatten", "average_pool", "upsample", "mean_over_time")),
    *((name, 1, {}) for name in ("squeeze_excitation", "residual_block", "positional_encoding")),
]


def random_graph(random, shape, holds):
    """Nodes are drawn at random, and those that do not fit are dropped. `end` depends on all the others."""

    def pick(options):
        return options[random.integers(len(options))]

    builder = workbench()
    graph, outlets = builder.graph, [builder.add("fed", id="x", shape=shape, holds=holds)]
    while len(outlets) <= NODES:
        name, inputs, choices = pick(MENU)
        settings = {key: pick(options) for key, options in choices.items()}
        outlets.append(builder.add(name, pick(outlets[-2:]), *(pick(outlets) for _ in range(inputs - 1)), **settings))
        analysis = analysis_of(graph, True)
        if analysis.problems or np.prod(analysis.nodes[outlets[-1].id].outputs[outlets[-1].port].shape) > MAX_VALUES:
            graph.apply(delete(graph, [outlets.pop().id]))
        elif analysis.costs[outlets[-1].id].parameters and random.random() < 0.3:
            sources = (Outlet(wire.source, wire.source_port) for wire in graph.incoming[outlets[-1].id].values())
            outlets.append(builder.add(name, *sources, **settings, shares=outlets[-1].id))
    ends = [outlet for outlet in outlets if not graph.outgoing[outlet.id]]
    builder.add("concatenate", *(builder.add("flatten", end) for end in (outlets[0], *ends)), id="end")
    for _ in range(3):
        names = [name for name in graph.nodes if name not in ("x", "end") and random.random() < 0.3]
        with suppress(InvalidEdit):
            graph.apply(blocks.group(graph, names)[0])
    return graph


@pytest.mark.parametrize("seed", range(32))
def test_gradients_agree_with_finite_differences(seed):
    random, (shape, holds) = np.random.default_rng(seed), STARTS[seed % len(STARTS)]
    bench = Bench(random_graph(random, shape, holds), "end", training=True)
    feeds = {"x0": random.normal(size=(SAMPLES, *shape))}
    feeds |= {"x0:lengths": np.array([5, 1, 3])} if holds == "ragged" else {}
    weights = random.normal(size=bench.run(feeds)["output"].shape)
    found = {name.removeprefix("gradient of "): one for name, one in bench.run(feeds, {"output": weights}).items()}
    start = {"x0": feeds["x0"]} | {name: values.copy() for name, values in bench.state.items()}
    learned = ["x0", *(name for name, state in bench.analysis.states.items() if hasattr(state, "rate"))]

    def loss(direction, distance):
        moved = {name: values + distance * direction.get(name, 0) for name, values in start.items()}
        x, bench.state = moved.pop("x0"), moved
        return (bench.run(feeds | {"x0": x})["output"] * weights).sum()

    for names in (learned[:1], learned):
        direction = {name: random.normal(size=start[name].shape) for name in names}
        slope = (loss(direction, NUDGE) - loss(direction, -NUDGE)) / (2 * NUDGE)
        assert sum((found[name] * direction[name]).sum() for name in names) == pytest.approx(slope, rel=1e-5)
