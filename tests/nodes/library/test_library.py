"""Every node type against PyTorch, in all outputs and all gradients."""

import numpy as np
import pytest

from gradwire.engine.backends import open_backend
from gradwire.nodes.declaration import DataNode
from gradwire.nodes.document import PortNode
from gradwire.nodes.library import BUILT_IN, REGISTRY
from support.networks import one_node
from support.node_cases import CASES, their, torch, values_for


def test_every_node_type_has_a_case_and_help():
    assert {name for name in BUILT_IN if not issubclass(REGISTRY[name], DataNode | PortNode)} == {
        case.values[0] for case in CASES
    }
    for kind in REGISTRY.values():
        assert all(kind.help())
        assert all(info.help for info in kind.declared().values())


@pytest.mark.parametrize(("name", "settings", "inputs", "training", "expected"), CASES)
def test_a_node_matches_pytorch(name, settings, inputs, training, expected):
    random, bench = np.random.default_rng(0), one_node(name, settings, inputs, training)
    feeds = {f"x{place}": values_for(given, random) for place, given in enumerate(inputs)}
    learned = {
        key: values.dtype.kind == "f" and not key.endswith(("mean", "variance"))
        for key, values in (feeds | bench.state).items()
    }
    tensors = {key: torch.tensor(values, requires_grad=learned[key]) for key, values in (feeds | bench.state).items()}
    theirs = expected(their.Weights(tensors) / "node", *map(tensors.get, feeds))
    theirs = dict(zip(bench.graph.outputs, theirs if isinstance(theirs, tuple) else [theirs], strict=False))
    weights = {port: np.asarray(random.normal(size=values.shape)) for port, values in theirs.items()}
    total = sum((values * torch.tensor(weights[port])).sum() for port, values in theirs.items())
    if total.requires_grad:
        total.backward()
    theirs |= {f"gradient of {key}": tensor.grad for key, tensor in tensors.items() if tensor.grad is not None}

    ours = bench.run(feeds, weights)
    assert {key for key in ours if key.startswith("gradient")} <= theirs.keys()
    for key, values in theirs.items():
        np.testing.assert_allclose(ours[key], values.detach().numpy(), atol=1e-10, strict=True, err_msg=key)


@pytest.mark.parametrize("name", sorted({case.values[0] for case in CASES}))
@pytest.mark.slow
def test_a_node_has_the_same_values_and_gradients_on_the_gpu(name, cupy):
    _, settings, inputs, *_ = next(case.values for case in CASES if case.values[0] == name)
    random, bench = np.random.default_rng(0), one_node(name, settings, inputs, training=True)
    feeds = {f"x{place}": values_for(given, random) for place, given in enumerate(inputs)}
    weights = {
        port: np.asarray(random.normal(size=values.shape))
        for port, values in bench.run(feeds).items()
        if values.dtype.kind == "f"
    }
    backend = open_backend("cuda")
    found, expected = bench.run(feeds, weights, backend=backend), bench.run(feeds, weights)
    assert backend.notices == [] and found.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, atol=2e-4 * max(1, np.abs(values).max()), err_msg=key)
