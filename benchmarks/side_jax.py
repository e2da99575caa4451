"""The benchmark networks in JAX. A whole step is one `jit` with donated buffers, from Gradwire's weights."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count, product, takewhile
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from workloads import GROUPS, HEADS, KERNEL, LEARNING_RATE, QUANTILES, STAGES, WIDTHS, Arrays, Step, Weights

EPSILON, MOMENTUM = 1e-5, 0.1


@dataclass(frozen=True)
class Scope:
    """A node's view of all weights and running statistics. It exists only while a step is traced."""

    arrays: dict[str, Array]
    path: str = ""

    def __truediv__(self, node: str) -> "Scope":
        return Scope(self.arrays, f"{self.path}{node}/")

    def __bool__(self) -> bool:
        return any(name.startswith(self.path) for name in self.arrays)

    def __contains__(self, name: str) -> bool:
        return self.path + name in self.arrays

    def __getitem__(self, name: str) -> Array:
        return self.arrays[self.path + name]

    def __setitem__(self, name: str, values: Array) -> None:
        self.arrays[self.path + name] = values

    def numbered(self, name: str) -> list["Scope"]:
        return list(takewhile(bool, (self / f"{name}_{number}" for number in count(1))))


def biased(w: Scope, x: Array) -> Array:
    return x + w["bias"] if "bias" in w else x


def linear(w: Scope, x: Array) -> Array:
    """The outer axes are merged first, which spares XLA transposing them for the matrix's gradient."""
    return biased(w, x.reshape(-1, x.shape[-1]) @ w["weight"]).reshape(*x.shape[:-1], -1)


def conv(w: Scope, x: Array, stride: int = 1) -> Array:
    padding, layout = [(len(w["weight"]) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    return biased(w, lax.conv_general_dilated(x, w["weight"], (stride, stride), padding, dimension_numbers=layout))


def batch_norm(w: Scope, x: Array) -> Array:
    mean, variance, size = x.mean((0, 1, 2)), x.var((0, 1, 2)), math.prod(x.shape[:3])
    w["mean"] += MOMENTUM * (mean - w["mean"])
    w["variance"] += MOMENTUM * (variance * size / (size - 1) - w["variance"])
    return (x - mean) * (w["gain"] * lax.rsqrt(variance + EPSILON)) + w["bias"]


def layer_norm(w: Scope, x: Array) -> Array:
    return jax.nn.standardize(x, epsilon=EPSILON) * w["gain"] + w["bias"]


def conv_norm(w: Scope, name: str, x: Array, stride: int = 1) -> Array:
    return batch_norm(w / f"{name}_norm", conv(w / name, x, stride))


def lstm(w: Scope, x: Array, start: tuple[Array, Array] | None = None) -> tuple[Array, tuple[Array, Array]]:
    """Every step's state, and the last state and memory. All inputs are projected before the scan."""

    def cell(carried: tuple[Array, Array], projected: Array) -> tuple[tuple[Array, Array], Array]:
        state, memory = carried
        admit, keep, fresh, show = jnp.split(projected + state @ w["state_weight"], 4, 1)
        memory = jax.nn.sigmoid(keep) * memory + jax.nn.sigmoid(admit) * jnp.tanh(fresh)
        state = jax.nn.sigmoid(show) * jnp.tanh(memory)
        return (state, memory), state

    zeros = jnp.zeros((len(x), len(w["state_weight"])))
    last, states = lax.scan(cell, start or (zeros, zeros), linear(w, x.swapaxes(0, 1)))
    return states.swapaxes(0, 1), last


def dense(w: Scope, x: Array) -> Array:
    for layer in w.numbered("hidden"):
        x = jax.nn.relu(linear(layer, x))
    return linear(w / "classes", x)


def max_pool(x: Array) -> Array:
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))


def cnn(w: Scope, x: Array) -> Array:
    for layer in w.numbered("conv"):
        x = max_pool(jax.nn.relu(conv(layer, x)))
    return dense(w, x.reshape(len(x), -1))


def resnet(w: Scope, x: Array) -> Array:
    x = jax.nn.relu(conv_norm(w, "stem", x))
    for block, (_, stride) in zip(w.numbered("block"), STAGES, strict=True):
        branch = conv_norm(block, "second", jax.nn.relu(conv_norm(block, "first", x, stride)))
        x = jax.nn.relu(branch + (conv_norm(block, "shortcut", x, stride) if block / "shortcut" else x))
    return linear(w / "classes", x.mean((1, 2)))


def text_cnn(w: Scope, text: Array) -> Array:
    x, found = w["embedding/weight"][text], []
    for layer in (w / f"phrases/filters_{width}" for width in WIDTHS):
        results = lax.conv_general_dilated(x, layer["weight"], (1,), "VALID", dimension_numbers=("NWC", "WIO", "NWC"))
        found.append(biased(layer, results.max(1)))
    return linear(w / "classes", jax.nn.relu(jnp.concatenate(found, 1)))


def last_state(w: Scope, x: Array) -> Array:
    _, (state, _) = lstm(w / "lstm", x)
    return linear(w / "classes", state)


def involve(w: Scope, x: Array) -> Array:
    """A sum of shifted slices."""
    batch, height, width, _ = x.shape
    kernels = linear(w / "span", jax.nn.relu(batch_norm(w / "norm", linear(w / "reduce", x))))
    kernels = jnp.split(kernels.reshape(batch, height, width, GROUPS, -1), KERNEL**2, 4)
    margin, none = (KERNEL // 2,) * 2, (0, 0)
    padded = jnp.pad(x.reshape(batch, height, width, GROUPS, -1), (none, margin, margin, none, none))
    shifted = (padded[:, top : top + height, left : left + width] for top, left in product(range(KERNEL), repeat=2))
    return sum(part * kernel for part, kernel in zip(shifted, kernels, strict=True)).reshape(x.shape)


def involution(w: Scope, x: Array) -> Array:
    x = conv(w / "stem", x)
    for layer, norm in zip(w.numbered("involution"), w.numbered("norm"), strict=True):
        x = jax.nn.relu(batch_norm(norm, involve(layer, x)))
    return linear(w / "classes", x.mean((1, 2)))


def heads_of(x: Array) -> Array:
    return x.reshape(*x.shape[:2], HEADS, -1)


def transformer(w: Scope, text: Array) -> Array:
    x = w["embedding/weight"][text]
    for block in w.numbered("block"):
        normed = layer_norm(block / "self_norm", x)
        parts = [heads_of(linear(block / f"attention/{part}", normed)) for part in ("query", "key", "value")]
        x += linear(block / "attention/join", jax.nn.dot_product_attention(*parts).reshape(x.shape))
        widened = linear(block / "widen", layer_norm(block / "dense_norm", x))
        x += linear(block / "narrow", jax.nn.gelu(widened, approximate=False))
    return linear(w / "classes", x.mean(1))


def gate_add_norm(w: Scope, x: Array, residual: Array) -> Array:
    return layer_norm(w / "norm", linear(w / "glu/value", x) * jax.nn.sigmoid(linear(w / "glu/gate", x)) + residual)


def gated_residual(w: Scope, x: Array) -> Array:
    inner = linear(w / "second", jax.nn.elu(linear(w / "first", x)))
    return gate_add_norm(w / "gate", inner, linear(w / "skip", x) if w / "skip" else x)


def variable_selection(w: Scope, x: Array) -> Array:
    embedded = [biased(layer, x[..., place, None] * layer["weight"]) for place, layer in enumerate(w.numbered("embed"))]
    shares = jax.nn.softmax(gated_residual(w / "score", jnp.concatenate(embedded, 2)))
    refined = map(gated_residual, w.numbered("refine"), embedded)
    return sum(one * share for one, share in zip(refined, jnp.split(shares, len(embedded), 2), strict=True))


def interpretable_attention(w: Scope, x: Array, source: Array) -> Array:
    queries, keys = heads_of(linear(w / "query", x)), heads_of(linear(w / "key", source))
    scores = jnp.einsum("bqhd,bkhd->bhqk", queries / math.sqrt(queries.shape[3]), keys)
    allowed = jnp.tri(x.shape[1], source.shape[1], source.shape[1] - x.shape[1], bool)
    shares = jax.nn.softmax(jnp.where(allowed, scores, -1e9)).mean(1)
    return linear(w / "join", shares @ linear(w / "value", source))


def tft(weights: Scope, past: Array, future: Array) -> Array:
    w, ahead = weights / "tft", past.shape[1]
    before, after = variable_selection(w / "select_past", past), variable_selection(w / "select_future", future)
    encoded, state = lstm(w / "encoder", before)
    decoded, _ = lstm(w / "decoder", after, state)
    gated = gate_add_norm(w / "gate_lstm", jnp.concatenate([encoded, decoded], 1), jnp.concatenate([before, after], 1))
    enriched = gated_residual(w / "enrich", gated)
    attended = interpretable_attention(w / "attention", enriched[:, ahead:], enriched)
    x = gated_residual(w / "refine", gate_add_norm(w / "gate_attention", attended, enriched[:, ahead:]))
    return linear(w / "project", gate_add_norm(w / "gate_output", x, gated[:, ahead:]))


def cross_entropy(scores: Array, target: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(scores), target[:, None], axis=1).mean()


def quantile_loss(prediction: Array, target: Array) -> Array:
    errors, quantiles = target - prediction, jnp.array(QUANTILES)
    return jnp.maximum(quantiles * errors, (quantiles - 1) * errors).sum(2).mean()


NETWORKS: dict[str, Callable[..., Array]] = {
    "tiny": dense,
    "mlp": dense,
    "cnn": cnn,
    "resnet": resnet,
    "text-cnn": text_cnn,
    "lstm": last_state,
    "involution": involution,
    "transformer": transformer,
    "tft": tft,
}


@contextmanager
def stepping(name: str, weights: Weights, batches: list[Arrays]) -> Iterator[Step]:
    """JAX takes as many threads as its process has processors."""
    criterion = quantile_loss if name == "tft" else cross_entropy

    def loss_of(learned: Any, running: Any, inputs: list[Array], target: Array) -> tuple[Array, Any]:
        scope = Scope(learned | running)
        return criterion(NETWORKS[name](scope, *inputs), target), {key: scope[key] for key in running}

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, inputs: list[Array], target: Array) -> tuple[Any, Array]:
        learned, running, means, squares, taken = state
        (loss, running), gradients = jax.value_and_grad(loss_of, has_aux=True)(learned, running, inputs, target)
        taken += 1
        means = jax.tree.map(lambda mean, gradient: 0.9 * mean + 0.1 * gradient, means, gradients)
        squares = jax.tree.map(lambda square, gradient: 0.999 * square + 0.001 * gradient**2, squares, gradients)
        correction = jnp.sqrt(1 - 0.999**taken)
        size = LEARNING_RATE * correction / (1 - 0.9**taken)
        learned = jax.tree.map(
            lambda w, mean, square: w - size * mean / (jnp.sqrt(square) + 1e-8 * correction), learned, means, squares
        )
        return (learned, running, means, squares, taken), loss

    running = {key: jnp.array(values) for key, values in weights.items() if key.endswith(("/mean", "/variance"))}
    learned = {key: jnp.array(values) for key, values in weights.items() if key not in running}
    means, squares = (jax.tree.map(jnp.zeros_like, learned) for _ in range(2))
    state = learned, running, means, squares, jnp.zeros(())
    feeds = [([batch[port] for port in batch if port != "target"], batch["target"]) for batch in batches]
    feeds = jax.tree.map(jnp.array, feeds)

    def step(index: int) -> Array:
        nonlocal state
        state, loss = update(state, *feeds[index])
        return loss

    yield step
