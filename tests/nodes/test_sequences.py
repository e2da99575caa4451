"""Padding never changes a result."""

import numpy as np
import pytest

from gradwire.engine.backends import Backend
from gradwire.engine.compiler import Program
from gradwire.engine.graph import BATCH, TensorGraph, TensorType, ops
from gradwire.engine.training.store import states_of
from gradwire.nodes.declaration import SEQUENCE, WireType
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering.fragments import fragment_of

LENGTHS = np.array([9, 1, 4, 2])
PADDED = np.random.default_rng(0).normal(size=(4, 9, 3)) + 1000 * (np.arange(9) >= LENGTHS[:, None])[..., None]


def run(name, settings, x, lengths=None, training=False):
    """The node's outputs, and its state afterwards."""
    graph, counts = TensorGraph(), TensorType((BATCH,), "int")
    wire = WireType(
        TensorType((BATCH, *x.shape[1:])), SEQUENCE, extras=() if lengths is None else (("lengths", counts),)
    )
    node = REGISTRY[name].parse(settings)
    inputs = [graph.leaf(ops.Input(port, kind)) for port, kind in (("x", wire.tensor), *wire.extras)]
    fragment = fragment_of(node, (wire,) * len(node.input_ports()), training, None, None)
    graph.outputs = fragment.splice(graph, "node", inputs * len(node.input_ports()))
    state = {state.name: np.random.default_rng(1).uniform(0.2, 1, state.shape) for state in states_of(graph)}
    program = Program(graph, len(x), Backend("float64"), state)
    program.run({"x": x, "lengths": lengths})
    return program.results(), state


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(("conv1d", {"padding": padding}) for padding in ("same", "valid", "causal")),
        *(("conv1d", {"padding": padding, "stride": 2, "kernel": 4}) for padding in ("same", "valid", "causal")),
        ("conv1d", {"dilation": 3}),
        *((name, {}) for name in ("max_over_time", "mean_over_time", "dense", "softmax", "batch_norm", "add")),
        ("concatenate", {}),
    ],
    ids=str,
)
def test_a_sample_gives_what_it_gives_alone(name, settings):
    together, _ = run(name, settings, PADDED, LENGTHS)
    for row, length in enumerate(LENGTHS):
        (alone,) = run(name, settings, PADDED[row : row + 1, :length])[0]["output"]
        steps = together["output:lengths"][row] if alone.ndim == 2 else None
        np.testing.assert_allclose(together["output"][row][:steps], alone, atol=1e-12, strict=True)


def test_batch_norm_learns_from_real_steps_alone():
    real = np.arange(9) < LENGTHS[:, None]
    (masked, state), (joined, expected) = (
        run("batch_norm", {}, *given, training=True) for given in ((PADDED, LENGTHS), (PADDED[real][None],))
    )
    np.testing.assert_allclose(masked["output"][real], joined["output"][0], atol=1e-12)
    np.testing.assert_allclose([*state.values()], [*expected.values()], atol=1e-12)


def test_flatten_clears_the_padding():
    assert np.abs(run("flatten", {}, PADDED, LENGTHS)[0]["output"]).max() < 10
