"""One training step of a workload on each side: forward, backward and Adam, in float32.

A side is a context manager that gives `step(index)`, which trains on a batch and returns its loss.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from workloads import CLASSES, LEARNING_RATE, Workload

Step = Callable[[int], Any]


@contextmanager
def gradwire(workload: Workload, threads: int, device: str = "cpu") -> Iterator[Step]:
    """The network is wired from ordinary nodes and lowered, as the editor's are."""
    from gradwire.app.api import GraphBuilder
    from gradwire.engine.backends import open_backend
    from gradwire.engine.training import StateStore, TrainingStep
    from gradwire.nodes import home
    from gradwire.nodes.data.schema import ClassIndex, Field, Number, Pixels, Schema
    from gradwire.nodes.lowering import analyze_fitted, assemble

    builder = GraphBuilder(learning_rate=LEARNING_RATE)
    x = data = builder.add("images" if workload.convolutions else "table")
    layers = []
    for filters in workload.convolutions:
        layers.append(builder.add("conv2d", x, filters=filters, activation="relu"))
        x = builder.add("max_pool", layers[-1])
    x = builder.add("flatten", x)
    for units in workload.hidden:
        layers.append(x := builder.add("dense", x, units=units, activation="relu"))
    layers.append(builder.add("dense", x, units="target"))
    builder.add("cross_entropy", layers[-1], data["target"])

    if workload.convolutions:
        steps = [Pixels(column="image", shape=workload.shape, mean=0, scale=1)]
    else:
        steps = [Number(column=f"c{index}", mean=0, scale=1) for index in range(workload.shape[0])]
    classes = [str(label) for label in range(CLASSES)]
    labels = ClassIndex(column="label", classes=classes, names=classes, shares=[1 / CLASSES] * CLASSES)
    schema = Schema(
        fields=[Field(port=data.port, role="input", steps=steps), Field(port="target", role="target", steps=[labels])]
    )
    analysis = analyze_fitted(builder.graph, schema, training=True)

    store = StateStore(open_backend(device, threads=threads, kernel_cache=home.kernel_cache()))
    step = TrainingStep(assemble(analysis).graph, analysis.training.recipe(), store)
    store.load(
        {
            f"{layer.id}/{name}": values
            for layer, arrays in zip(layers, workload.layers(), strict=True)
            for name, values in zip(("weight", "bias"), arrays, strict=True)
        }
    )
    batches = [{data.port: inputs, "target": targets} for inputs, targets in workload.batches()]
    with store.backend.running():
        yield lambda index: step.run(workload.batch, batches[index])


@contextmanager
def pytorch(workload: Workload, threads: int, *, channels_last: bool = False, compiled: bool = False) -> Iterator[Step]:
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    memory_format = torch.channels_last if channels_last else torch.contiguous_format
    modules: list[nn.Module] = []
    for index, (weight, bias) in enumerate(workload.layers()):
        weight = torch.from_numpy(weight)
        if weight.ndim == 4:
            layer, weight = nn.Conv2d(*weight.shape[2:], 3, padding=1), weight.permute(3, 2, 0, 1)
            modules += [layer, nn.ReLU(inplace=True), nn.MaxPool2d(2)]
        else:
            if workload.convolutions and index == len(workload.convolutions):
                # PyTorch flattens channels first, so the rows of this matrix go in that order.
                weight = weight.unflatten(0, (-1, workload.convolutions[-1])).transpose(0, 1).flatten(0, 1)
                modules.append(nn.Flatten())
            layer, weight = nn.Linear(*weight.shape), weight.T
            modules += [layer, nn.ReLU(inplace=True)]
        layer.load_state_dict({"weight": weight, "bias": torch.from_numpy(bias)})
    model = nn.Sequential(*modules[:-1]).to(memory_format=memory_format)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)

    def forward(inputs: Any, targets: Any) -> Any:
        return nn.functional.cross_entropy(model(inputs), targets)

    loss_of = torch.compile(forward) if compiled else forward
    batches = [(torch.from_numpy(inputs), torch.from_numpy(targets).long()) for inputs, targets in workload.batches()]
    if workload.convolutions:
        batches = [
            (inputs.permute(0, 3, 1, 2).clone(memory_format=memory_format), targets) for inputs, targets in batches
        ]

    def step(index: int) -> Any:
        optimizer.zero_grad()
        loss = loss_of(*batches[index])
        loss.backward()
        optimizer.step()
        return loss.detach()

    yield step


@contextmanager
def jax_jit(workload: Workload, threads: int) -> Iterator[Step]:
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    import jax.numpy as jnp

    def loss_of(layers: Any, x: Any, targets: Any) -> Any:
        for index, (weight, bias) in enumerate(layers):
            if weight.ndim == 4:
                x = jax.lax.conv_general_dilated(x, weight, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
                x = jax.lax.reduce_window(
                    jax.nn.relu(x + bias), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
                )
            else:
                x = x.reshape(len(x), -1) @ weight + bias
                x = jax.nn.relu(x) if index < len(layers) - 1 else x
        return -jnp.take_along_axis(jax.nn.log_softmax(x), targets[:, None], axis=1).mean()

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, x: Any, targets: Any) -> Any:
        layers, means, squares, count = state
        loss, gradients = jax.value_and_grad(loss_of)(layers, x, targets)
        count += 1
        means = jax.tree.map(lambda mean, gradient: 0.9 * mean + 0.1 * gradient, means, gradients)
        squares = jax.tree.map(lambda square, gradient: 0.999 * square + 0.001 * gradient**2, squares, gradients)
        correction = jnp.sqrt(1 - 0.999**count)
        size = LEARNING_RATE * correction / (1 - 0.9**count)
        layers = jax.tree.map(
            lambda w, mean, square: w - size * mean / (jnp.sqrt(square) + 1e-8 * correction), layers, means, squares
        )
        return (layers, means, squares, count), loss

    layers = jax.tree.map(jnp.array, workload.layers())
    state = layers, jax.tree.map(jnp.zeros_like, layers), jax.tree.map(jnp.zeros_like, layers), jnp.zeros(())
    batches = jax.tree.map(jnp.array, workload.batches())

    def step(index: int) -> Any:
        nonlocal state
        state, loss = update(state, *batches[index])
        return loss

    yield step


SIDES: dict[str, Any] = {
    "gradwire": gradwire,
    "torch eager": pytorch,
    "torch eager, channels last": partial(pytorch, channels_last=True),
    "torch.compile": partial(pytorch, compiled=True),
    "torch.compile, channels last": partial(pytorch, channels_last=True, compiled=True),
    "jax": jax_jit,
}
