"""Small ONNX files, and running them beside an import."""

import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from gradwire.app.models.onnx_import.verify import as_original
from gradwire.nodes.exchange.onnx_session import open_session

node = helper.make_node


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def save(nodes, shape, weights=None, *, opset=17, path="net.onnx", dtype=onnx.TensorProto.FLOAT):
    """Its input is x, and its output y."""
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", dtype, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in (weights or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    Path(path).write_bytes(model.SerializeToString())
    return Path(path)


def classifier(path="net.onnx", channels=1, side=8):
    """A convolution, a flattened image and four classes, with a fixed batch of 1."""
    nodes = [
        node("Conv", ["x", "filters", "offsets"], ["a"], pads=[1, 1, 1, 1]),
        node("Relu", ["a"], ["b"]),
        node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Reshape", ["c", "row"], ["d"]),
        node("Gemm", ["d", "matrix", "bias"], ["e"], transB=1),
        node("Softmax", ["e"], ["y"]),
    ]
    width = 6 * (side // 2) ** 2
    weights = {"filters": noise(6, channels, 3, 3) / 3, "offsets": noise(6) / 3, "row": np.array([1, width])}
    return save(
        nodes, [1, channels, side, side], weights | {"matrix": noise(4, width) / 9, "bias": noise(4)}, path=path
    )


def from_torch(torch, network, shape, *, free=True, batch=1, path="net.onnx", **options):
    """With running statistics that are off their starts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network.train()(torch.randn(4, *shape))
        axes = {"dynamic_axes": {"x": {0: "batch"}}} if free else {}
        example = (torch.randn(batch, *shape),)
        names = {"input_names": ["x"], "output_names": ["y"]}
        torch.onnx.export(network.eval(), example, path, dynamo=False, **names, **axes, **options)
    return Path(path)


def run(path, x):
    session = open_session(Path(path))
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def run_each(path, x):
    """For a file with a fixed batch of 1."""
    return np.concatenate([run(path, sample[None]) for sample in x])


def engine(found, x):
    (given,), (result,) = found.conversion.inputs.values(), found.conversion.outputs.values()
    return as_original(found.conversion, found.model, {given.name: x})[result.name]


def assert_close(found, expected, tolerance=1e-4):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())
