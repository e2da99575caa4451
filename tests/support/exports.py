"""What the tests of every export format share."""

import numpy as np

from gradwire.app.export.request import ExportRequest
from gradwire.app.jobs.model import Model
from gradwire.app.models.model_file import TrainedModel
from gradwire.engine.compiler import prune
from gradwire.engine.graph import random
from gradwire.engine.training import Snapshot
from gradwire.nodes.exchange import Deployment, Result
from gradwire.nodes.exchange.verify import random_noise
from support.networks import one_node
from support.pretrained import offline


def node_deployment(name, settings, inputs, training=False):
    """One row of `support.node_cases.CASES`, with random weights. Its inputs are x0, x1, …; it has no schema."""
    bench = one_node(name, settings, inputs, training)
    outputs = {port: value for port, value in bench.graph.outputs.items() if ":" not in port}
    weights = {key: values.astype(np.float32) for key, values in bench.state.items()}
    return Deployment(bench.analysis, prune(bench.graph.with_outputs(outputs)), weights, list(map(Result, outputs)))


def node_feeds(deployment, inputs, count):
    generator, feeds = np.random.default_rng(count), {}
    for place, given in enumerate(inputs):
        shape, holds = (given, "numbers") if isinstance(given[0], int) else given
        if holds in ("classes", "tokens", "subwords", "category"):
            feeds[f"x{place}"] = generator.integers(5, size=(count, *shape)).astype(np.int32)
        else:
            values = (
                generator.dirichlet(np.ones(shape), count)
                if holds == "chances"
                else generator.normal(size=(count, *shape))
            )
            feeds[f"x{place}"] = values.astype(np.float32)
        if holds == "ragged":
            feeds[f"x{place}:lengths"] = generator.integers(1, shape[0] + 1, count).astype(np.int32)
    return {name: feeds[name] for name in deployment.inputs} | random_noise(deployment, count)


def stirred(graph):
    """An untrained model whose biases, gains and statistics are off their starts, so that none is lost unseen."""
    model = ExportRequest(offline(graph), None, "").model
    weights = {}
    for name, values in model.weights.items():
        noise = (2 * random.uniform(1, name, values.size) - 1).reshape(values.shape) if values.ndim < 2 else 0
        weights[name] = (values + 0.1 * noise).astype(values.dtype)
    return public_model(TrainedModel(model.graph, model.schema, Snapshot(weights)))


def public_model(trained):
    """The inner record of a model as the `Model` that the jobs take."""
    return Model(trained.graph, trained)
