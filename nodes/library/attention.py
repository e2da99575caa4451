"""Attention: each step looks up what it needs among the steps of a sequence."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Literal

import numpy as np

from ...engine.graph import BATCH, Value, ops
from ..declaration import (
    SEQUENCE,
    Builder,
    Family,
    Layer,
    Learner,
    NodeType,
    Port,
    Ports,
    Pretrained,
    ShapeConflict,
    Signal,
    WrongShape,
    setting,
)
from ..document import Composite, Given, PortRef, Sketch
from .activations import ActivationName
from .axes import require_divides

_MASKED_SCORE = -1e9
_CAUSAL = "Hide later steps from each step. If queries are fewer than keys, they are the last steps."


def _caption(heads: int, causal: bool) -> str:
    text = f"{heads} heads" if heads > 1 else "1 head"
    return f"{text} · causal" if causal else text


def _masked(scores: Value, allowed: Value) -> Value:
    return ops.Add()(scores, ops.Affine(-_MASKED_SCORE, _MASKED_SCORE)(allowed))


def _within_lengths(scores: Value, keys: Signal) -> Value:
    if keys.lengths is None:
        return scores
    return _masked(scores, ops.Reshape((BATCH, *(1,) * (len(scores.shape) - 2), keys.shape[0]))(keys.mask()))


class Attend(NodeType):
    """Scaled dot-product attention: averages the values by how well their keys match each query.

    softmax(Q Kᵀ / √size) V for each head, concatenated. Padding gets no weight. The output map is the mean over the
    heads. With shared values, that map is applied to all of V.
    """

    name = "attend"
    title = "Attend"
    aliases = ("scaled dot product", "scaled_dot_product_attention", "Attention", "dot_product_attention")
    family = Family.ATTENTION

    heads: int = setting(1, "Number of attention heads.", ge=1)
    causal: bool = setting(False, _CAUSAL)
    with_mask: bool = setting(False, "Add an input for a queries×keys mask: 1 allows attention, 0 blocks it.")
    shared_values: bool = setting(False, "Use the same values for all heads.")

    def input_ports(self) -> Ports:
        ports = tuple(Port(name, name) for name in ("queries", "keys", "values"))
        return (*ports, Port("allowed", "allowed")) if self.with_mask else ports

    def output_ports(self) -> Ports:
        return Port("output"), Port("map", "map")

    def _split_heads(self, x: Value) -> Value:
        require_divides("heads", self.heads, x.shape[2], "features")
        return ops.Permute((0, 2, 1, 3))(ops.Reshape((BATCH, x.shape[1], self.heads, x.shape[2] // self.heads))(x))

    def build(
        self, builder: Builder, queries: Signal, keys: Signal, values: Signal, allowed: Signal | None = None
    ) -> dict[str, Signal]:
        for part in (queries, keys, values):
            part.require_sequence()
        (n_queries, width), n_keys = queries.shape, keys.shape[0]
        if keys.shape[1] != width or values.shape[0] != n_keys or (allowed and allowed.shape != (n_queries, n_keys)):
            wishes = (keys, (n_keys, width)), (values, (n_keys, values.shape[1]))
            raise ShapeConflict(
                f"Keys ({keys.type}) need as many features as the queries ({queries.type}) and as many steps as the "
                f"values ({values.type}), and a mask must be {n_queries}×{n_keys}.",
                next((WrongShape(part.type, wanted) for part, wanted in wishes if part.shape != wanted), None),
            )
        scaled = ops.Affine(math.sqrt(self.heads / width))(queries.value)
        scores = ops.MatMul(flip_right=True)(self._split_heads(scaled), self._split_heads(keys.value))
        scores = _within_lengths(scores, keys)
        if self.causal:
            query_steps = builder.constants(np.arange(n_keys - n_queries, n_keys)[:, None] + 0.5)
            scores = _masked(scores, ops.Exceeds()(query_steps, builder.constants(range(n_keys))))
        if allowed:
            scores = _masked(scores, ops.Reshape((BATCH, 1, n_queries, n_keys))(allowed.value))
        weights = ops.Softmax()(scores)
        mean = ops.Reduce((1,), mean=True)(weights)
        if self.shared_values:
            mixed = ops.MatMul()(mean, values.value)
        else:
            mixed = ops.Permute((0, 2, 1, 3))(ops.MatMul()(weights, self._split_heads(values.value)))
        output = ops.Reshape((BATCH, n_queries, values.shape[1]))(mixed)
        return {"output": queries.becomes(output), "map": queries.becomes(mean)}

    def caption(self) -> str:
        return _caption(self.heads, self.causal)


class Attention(Composite, Pretrained):
    """Multi-head attention, over the input itself or over another sequence.

    Projects to queries, keys and values, applies Attend, and projects the result. The shape stays steps×features.
    Pretrained weights have the names of BERT.
    """

    name = "attention"
    title = "Multi-head attention"
    aliases: ClassVar[tuple[str, ...]] = ("self-attention", "cross-attention", "MultiHeadAttention")
    family = Family.ATTENTION

    heads: int = setting(4, "Number of heads. It must divide the number of features.", ge=1)
    cross: bool = setting(False, "Cross-attention: add an input for the sequence to attend to.")
    causal: bool = setting(False, _CAUSAL)
    with_mask: bool = setting(False, "Add an input for a queries×keys mask: 1 allows attention, 0 blocks it.")

    @property
    def shares_values(self) -> bool:
        """Whether all heads use one value projection."""
        return False

    def input_ports(self) -> Ports:
        optional = {"source": self.cross, "allowed": self.with_mask}
        return Port("input"), *(Port(name, name) for name, present in optional.items() if present)

    def output_ports(self) -> Ports:
        return Port("output"), Port("map", "map")

    def draw(self, sketch: Sketch, x: Given, *others: Given) -> dict[str, PortRef]:
        x.type.require_sequence()
        require_divides("heads", self.heads, x.width, "features")
        source, masks = (others[0], others[1:]) if self.cross else (x, others)
        values = x.width // self.heads if self.shares_values else x.width
        parts = (
            sketch.add("dense", "query", x, units=x.width, **self.pretrained_part("self.query")),
            sketch.add("dense", "key", source, units=x.width, **self.pretrained_part("self.key")),
            sketch.add("dense", "value", source, units=values, **self.pretrained_part("self.value")),
        )
        chosen = self.model_dump(include={"heads", "causal", "with_mask"})
        mixed = sketch.add("attend", "attend", *parts, *masks, shared_values=self.shares_values, **chosen)
        joined = sketch.add("dense", "join", mixed, units=x.width, **self.pretrained_part("output.dense"))
        return {"output": joined, "map": mixed["map"]}

    def caption(self) -> str:
        return _caption(self.heads, self.causal)


class InterpretableAttention(Attention):
    """Attention whose heads share their values, so that one attention map explains the output.

    Each head has its own queries and keys, of size features / heads. Their averaged map is applied to one value
    projection, which is projected back to the input's size.
    """

    name = "interpretable_attention"
    title = "Interpretable attention"
    aliases = ("tft",)

    causal: bool = setting(True, _CAUSAL)

    @property
    def shares_values(self) -> bool:
        return True


class AdditiveAttention(Layer):
    """Bahdanau attention: sums a sequence, weighting each step by its match to a query.

    a = softmax_j(v · tanh(e_j A + s B)), and the output is Σ a_j e_j. The query s is features, or steps×features for an
    output at each of its steps. Padding gets no weight.
    """

    name = "additive_attention"
    title = "Additive attention"
    aliases = ("bahdanau", "AdditiveAttention")
    family = Family.ATTENTION

    units: int = setting(32, "Hidden size for scoring steps against the query.", ge=1, le=100_000)

    def input_ports(self) -> Ports:
        return Port("input"), Port("query", "query")

    def output_ports(self) -> Ports:
        return Port("output"), Port("map", "map")

    def build(self, builder: Builder, x: Signal, query: Signal) -> dict[str, Signal]:
        x.require_sequence()
        if len(query.shape) > 1:
            query.require_sequence()
        (steps, width), n_queries = x.shape, math.prod(query.shape[:-1])
        keys = ops.Project()(x.value, builder.weights("weight", (width, self.units)))
        wishes = ops.Project()(query.value, builder.weights("query_weight", (query.shape[-1], self.units)))
        pairs = ops.Add()(
            ops.Reshape((BATCH, 1, steps, self.units))(keys), ops.Reshape((BATCH, n_queries, 1, self.units))(wishes)
        )
        scores = ops.Project()(ops.Curve("tanh")(pairs), builder.weights("score_weight", (self.units, 1)))
        weights = ops.Softmax()(_within_lengths(ops.Reshape((BATCH, n_queries, steps))(scores), x))
        results = {"output": ops.MatMul()(weights, x.value), "map": weights}
        return {
            port: query.becomes(ops.Reshape((*query.value.shape[:-1], value.shape[2]))(value))
            for port, value in results.items()
        }


class PositionalEncoding(Learner, Pretrained):
    """Adds a vector that encodes each step's position, since attention ignores order.

    Feature 2i gets sin(step / 10000^(2i / features)), and feature 2i + 1 the cosine. The vectors can also be learned.
    """

    name = "positional_encoding"
    title = "Positional encoding"
    aliases = ("PositionEmbedding", "SinePositionEncoding")
    family = Family.ATTENTION

    kind: Literal["waves", "learned"] = setting("waves", "Fixed sinusoidal vectors, or learned ones.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        if self.kind == "learned":
            places = builder.graph.leaf(ops.Parameter("weight", x.shape, ops.Initializer(0, 0.02, "normal")))
        else:
            steps, features = np.indices(x.shape)
            places = builder.constants(
                np.sin(steps / 10000 ** (features // 2 * 2 / x.shape[1]) + features % 2 * np.pi / 2)
            )
        return x.becomes(ops.Add()(x.value, places), SEQUENCE)

    def caption(self) -> str:
        return self.kind


_NAMES_IN_BERT = {
    "attention": "attention",
    "self_norm": "attention.output.LayerNorm",
    "cross_attention": "crossattention",
    "cross_norm": "crossattention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "dense_norm": "output.LayerNorm",
}


class TransformerBlock(Composite, Pretrained):
    """Self-attention and a feed-forward network, each with a residual connection and layer norm.

    x + attention(norm(x)), then x + dense(norm(x)); or with the norm after each sum. Cross-attention, if enabled, comes
    between them. The shape stays steps×features. Pretrained weights have the names of BERT.
    """

    name = "transformer_block"
    title = "Transformer block"
    aliases = ("TransformerEncoderLayer", "TransformerDecoderLayer", "TransformerEncoder", "TransformerDecoder")
    family = Family.ATTENTION

    heads: int = setting(4, "Number of attention heads.", ge=1)
    hidden: int = setting(256, "Hidden size of the feed-forward network.", ge=1, le=1_000_000)
    activation: ActivationName = setting("gelu", "The feed-forward network's activation.")
    dropout: float = setting(0.1, "Dropout rate for each branch's output.", ge=0, lt=1)
    causal: bool = setting(False, "Hide later steps from each step.")
    cross: bool = setting(False, "Add an input for cross-attention to a second sequence.")
    norm_first: bool = setting(True, "Apply layer norm before each branch, instead of after each sum.")
    epsilon: float = setting(1e-5, "Added to the variance in layer norm, to avoid dividing by 0.", gt=0)

    def input_ports(self) -> Ports:
        return (Port("input"), Port("source", "source")) if self.cross else (Port("input"),)

    def _norm(self, sketch: Sketch, branch: str, x: PortRef) -> PortRef:
        name = f"{branch}_norm"
        return sketch.add("layer_norm", name, x, epsilon=self.epsilon, **self.pretrained_part(_NAMES_IN_BERT[name]))

    def draw(self, sketch: Sketch, given: Given, *sources: Given) -> PortRef:
        given.type.require_sequence()
        branches: dict[str, list[tuple[str, str, tuple[PortRef, ...], dict[str, Any]]]] = {
            "self": [("attention", "attention", (), {"heads": self.heads, "causal": self.causal})],
            "cross": [("attention", "cross_attention", sources, {"heads": self.heads, "cross": True})],
            "dense": [
                ("dense", "widen", (), {"units": self.hidden, "activation": self.activation}),
                ("dense", "narrow", (), {"units": given.width}),
            ],
        }
        if not self.cross:
            del branches["cross"]
        x: PortRef = given
        for branch, layers in branches.items():
            inner = self._norm(sketch, branch, x) if self.norm_first else x
            for kind, name, others, settings in layers:
                inner = sketch.add(kind, name, inner, *others, **settings, **self.pretrained_part(_NAMES_IN_BERT[name]))
            inner = sketch.add("dropout", f"{branch}_dropout", inner, rate=self.dropout) if self.dropout else inner
            x = sketch.add("add", f"{branch}_sum", x, inner)
            x = x if self.norm_first else self._norm(sketch, branch, x)
        return x

    def caption(self) -> str:
        return f"{self.heads} heads · {self.hidden}"


TYPES = (Attention, TransformerBlock, PositionalEncoding, AdditiveAttention, InterpretableAttention, Attend)
