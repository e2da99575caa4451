"""Layers in PyTorch's words, written from their definitions. Each takes our weights by name, then the inputs."""

import math

import torch
from torch.nn import functional as F


class Weights(dict):
    def __truediv__(self, node):
        return Weights(
            {name.removeprefix(f"{node}/"): value for name, value in self.items() if name.startswith(f"{node}/")}
        )


def planar(function):
    """PyTorch wants channels first."""
    return lambda w, x: function(w, x.movedim(-1, 1)).movedim(1, -1)


def filters(w):
    return w["weight"].permute(-1, -2, *range(w["weight"].ndim - 2))


def dense(w, x):
    return F.linear(x, w["weight"].T, w.get("bias"))


def layer_norm(w, x):
    return F.layer_norm(x, x.shape[-1:], w["gain"], w["bias"])


def batch_norm(w, x, eps=1e-5):
    return F.batch_norm(x, None, None, w.get("gain"), w.get("bias"), True, eps=eps)


def recurrent(kind, w, x, *first, both=False, **options):
    module = kind(x.shape[-1], len(w["state_weight"]), batch_first=True, bidirectional=both, **options).double()
    given = {}
    for ours, theirs in (("", ""), ("_backward", "_reverse"))[: 1 + both]:
        bias, inner = w[f"bias{ours}"], w.get(f"inner_bias{ours}", torch.zeros(0).double())
        parts = {"weight_ih": w[f"weight{ours}"].T, "weight_hh": w[f"state_weight{ours}"].T, "bias_ih": bias}
        given |= {
            f"{name}_l0{theirs}": value
            for name, value in (parts | {"bias_hh": F.pad(inner, (len(bias) - len(inner), 0))}).items()
        }
    first = [part.unflatten(1, (1 + both, -1)).transpose(0, 1) for part in first]
    steps, last = torch.func.functional_call(module, given, (x, first[0] if len(first) == 1 else tuple(first) or None))
    return steps, *(part.transpose(0, 1).flatten(1) for part in (last if isinstance(last, tuple) else [last]))


def minimal_gated(w, x):
    state, states = x.new_zeros(len(x), len(w["state_weight"])), []
    for of_gate, of_fresh in (step.chunk(2, 1) for step in dense(w, x).unbind(1)):
        to_gate, to_fresh = w["state_weight"].chunk(2, 1)
        gate = (of_gate + state @ to_gate).sigmoid()
        state = (1 - gate) * state + gate * (of_fresh + (gate * state) @ to_fresh).tanh()
        states.append(state)
    return torch.stack(states, 1)


def later(queries, keys):
    return torch.ones(queries.shape[1], keys.shape[1], dtype=bool).triu(keys.shape[1] - queries.shape[1] + 1)


def attention(w, x, source, heads, causal=False):
    matrices, biases = ([w[f"{part}/{name}"] for part in ("query", "key", "value")] for name in ("weight", "bias"))
    packed = torch.cat(matrices, 1).T, torch.cat(biases), None, None, False, 0.0, w["join/weight"].T, w["join/bias"]
    queries, keys = x.transpose(0, 1), source.transpose(0, 1)
    result, shares = F.multi_head_attention_forward(
        queries, keys, keys, x.shape[2], heads, *packed, attn_mask=later(x, source) if causal else None
    )
    return result.transpose(0, 1), shares


def interpretable(w, x, source, heads):
    pairs = zip(dense(w / "query", x).chunk(heads, 2), dense(w / "key", source).chunk(heads, 2), strict=True)
    maps = [(q @ k.mT / math.sqrt(q.shape[2])).masked_fill(later(x, source), -math.inf).softmax(2) for q, k in pairs]
    return dense(w / "join", sum(shares @ dense(w / "value", source) for shares in maps) / heads), sum(maps) / heads


def additive(w, x, query):
    shares = ((x @ w["weight"] + (query @ w["query_weight"])[:, None]).tanh() @ w["score_weight"]).softmax(1)
    return (shares * x).sum(1), shares[..., 0]


def transformer(w, x, source=None, norm_first=True, causal=False):
    branches = {"self": lambda x: attention(w / "attention", x, x, 2, causal)[0]}
    branches |= {} if source is None else {"cross": lambda x: attention(w / "cross_attention", x, source, 2)[0]}
    branches["dense"] = lambda x: dense(w / "narrow", F.gelu(dense(w / "widen", x)))
    for name, branch in branches.items():
        x = (
            x + branch(layer_norm(w / f"{name}_norm", x))
            if norm_first
            else layer_norm(w / f"{name}_norm", x + branch(x))
        )
    return x


def waves(w, x):
    angles = torch.arange(x.shape[1])[:, None] * 10000 ** (-torch.arange(0, x.shape[2], 2).double() / x.shape[2])
    return x + torch.stack([angles.sin(), angles.cos()], 2).flatten(1)[:, : x.shape[2]]


def highway(w, x):
    gate = dense(w / "gate", x).sigmoid()
    return gate * dense(w / "transform", x).relu() + (1 - gate) * x


def glu(w, x):
    return F.glu(torch.cat([dense(w / "value", x), dense(w / "gate", x)], -1))


def gate_add_norm(w, x, residual=0):
    return layer_norm(w / "norm", glu(w / "glu", x) + residual)


def gated_residual(w, x, context=None):
    inner = dense(w / "first", x)
    if context is not None:
        inner = inner + (context @ w["first/weight_2"]).reshape(len(x), *[1] * (x.ndim - 2), -1)
    return gate_add_norm(w / "gate", dense(w / "second", F.elu(inner)), dense(w / "skip", x) if w / "skip" else x)


def selection(w, x, context=None):
    embedded = [dense(w / f"embed_{place}", part) for place, part in enumerate(x.split(1, -1), start=1)]
    shares = gated_residual(w / "score", torch.cat(embedded, -1), context).softmax(-1)
    refined = torch.stack(
        [gated_residual(w / f"refine_{place}", part) for place, part in enumerate(embedded, start=1)], -1
    )
    return (refined * shares[..., None, :]).sum(-1), shares


def tft(w, past, future, static=None):
    names = "selection", "enrichment", "state", "memory"
    summary = None if static is None else selection(w / "select_static", static)[0]
    choose, enrich, *first = (
        None if static is None else gated_residual(w / f"{name}_context", summary) for name in names
    )
    (before, shares), (after, _) = (
        selection(w / "select_past", past, choose),
        selection(w / "select_future", future, choose),
    )
    encoded, *state = recurrent(torch.nn.LSTM, w / "encoder", before, *([] if static is None else first))
    decoded = recurrent(torch.nn.LSTM, w / "decoder", after, *state)[0]
    gated = gate_add_norm(w / "gate_lstm", torch.cat([encoded, decoded], 1), torch.cat([before, after], 1))
    enriched, ahead = gated_residual(w / "enrich", gated, enrich), past.shape[1]
    attended, looked = interpretable(w / "attention", enriched[:, ahead:], enriched, 2)
    x = gated_residual(w / "refine", gate_add_norm(w / "gate_attention", attended, enriched[:, ahead:]))
    return dense(w / "project", gate_add_norm(w / "gate_output", x, gated[:, ahead:])), looked, shares


def applied(x, kernels, size, stride):
    patches = F.unfold(x, size, padding=[side // 2 for side in size], stride=stride)
    kernels = kernels.unflatten(1, (-1, 1, size[0] * size[1]))
    return (kernels * patches.view(len(x), kernels.shape[1], -1, *kernels.shape[3:])).sum(3).flatten(1, 2)


def involution(w, x, size, stride):
    pooled = F.adaptive_avg_pool2d(x, [math.ceil(side / step) for side, step in zip(x.shape[2:], stride, strict=True)])
    reduced = batch_norm(w / "norm", F.conv2d(pooled, w["reduce/weight"].T[..., None, None])).relu()
    return applied(x, F.conv2d(reduced, w["span/weight"].T[..., None, None], w["span/bias"]), size, stride)


def conv_norm(w, name, x, stride=1):
    return batch_norm(w / f"{name}_norm", F.conv2d(x, filters(w / name), None, stride, len(w[f"{name}/weight"]) // 2))


def conv_block(w, x):
    pooled = F.max_pool2d(F.conv2d(x, filters(w / "conv_1"), padding=1), 2)
    return conv_norm(w, "conv_2", batch_norm(w / "conv_1_norm", pooled).relu()).relu()


def residual(w, x, stride):
    shortcut = conv_norm(w, "shortcut", x, stride) if w / "shortcut" else x
    return (conv_norm(w, "second", conv_norm(w, "first", x, stride).relu()) + shortcut).relu()


def resnet_bottleneck(w, x, stride):
    inner = conv_norm(w, "middle", conv_norm(w, "narrow", x).relu(), stride).relu()
    return (conv_norm(w, "widen", inner) + (conv_norm(w, "shortcut", x, stride) if w / "shortcut" else x)).relu()


def resnet(w, x, unit, depths):
    x = F.max_pool2d(conv_norm(w, "stem", x, 2).relu(), 3, 2, 1)
    for stage, depth in enumerate(depths, start=1):
        for place in range(1, depth + 1):
            x = unit(w / f"stage_{stage}_{place}", x, 2 if stage > 1 and place == 1 else 1)
    return x


def bottleneck(w, x):
    inner = batch_norm(
        w / "involution_norm", involution(w / "involution", conv_norm(w, "narrow", x).relu(), (3, 3), (2, 2))
    )
    return (conv_norm(w, "widen", inner.relu()) + conv_norm(w, "shortcut", x, 2)).relu()


def text_convolution(w, x, widths, height=None):
    found = []
    for width in widths:
        kernels = w[f"filters_{width}/weight"].movedim(-1, 0).reshape(-1, 1, width, height or x.shape[2])
        padded = F.pad(x, (0, 0, 0, max(0, width - x.shape[1])))
        found.append(F.conv2d(padded[:, None], kernels, w[f"filters_{width}/bias"]).tanh().amax((2, 3)))
    return torch.cat(found, 1)


def stochastic_pool(w, x):
    return F.avg_pool2d(x.relu() ** 2, 2) / F.avg_pool2d(x.relu(), 2).clamp(min=1e-15)


def pinball(w, x, y):
    errors, quantiles = y[..., None] - x.unflatten(-1, (-1, 2)), x.new_tensor([0.2, 0.9])
    return (quantiles * errors).maximum((quantiles - 1) * errors).sum(-1).mean()


def focal(w, x, y):
    right = x.softmax(1).gather(1, y[:, None])
    return (-((1 - right) ** 1.5) * right.log()).mean()


def dice(w, x, y):
    shares, hot = x.softmax(3), F.one_hot(y, 5)
    return 1 - ((2 * (shares * hot).sum((1, 2)) + 1) / ((shares + hot).sum((1, 2)) + 1)).mean()


def normal_kl(w, mean, log_variance):
    code = torch.distributions.Normal(mean, (log_variance / 2).exp())
    return torch.distributions.kl_divergence(code, torch.distributions.Normal(0, 1)).sum(1).mean()


def _with_vectors(w, x, terms):
    vectors = torch.einsum("bnt,nst->bns", terms, w["weight"]) + w["offset"][..., 0]
    return torch.cat([x, vectors.flatten(1)], 1)


def periodic_embedding(w, x):
    turns = x[..., None] * w["frequency"][..., 0] + w["phase"][..., 0]
    return _with_vectors(w, x, torch.cos(2 * torch.pi * turns))


def piecewise_embedding(w, x):
    """Without a table, the bins lie between the quantiles of a normal distribution."""
    levels = torch.linspace(0, 1, w["weight"].shape[-1] + 1, dtype=x.dtype).clamp(0.001, 0.999)
    edges = torch.special.ndtri(levels)
    return _with_vectors(w, x, ((x[..., None] - edges[:-1]) / edges.diff()).clamp(0, 1))
