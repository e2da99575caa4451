"""The benchmark networks in PyTorch, as ordinary modules that start from Gradwire's weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from workloads import GROUPS, HEADS, KERNEL, LEARNING_RATE, QUANTILES, STAGES, WIDTHS, Arrays, Step, Weights


def holding(module: nn.Module, **arrays: Any) -> Any:
    with torch.no_grad():
        for name, values in arrays.items():
            if values is not None:
                getattr(module, name).copy_(torch.from_numpy(values))
    return module


def numbered(w: Weights, name: str) -> list[Weights]:
    return list(takewhile(bool, (w / f"{name}_{number}" for number in count(1))))


def linear(*parts: Weights) -> nn.Linear:
    """Several layers that read the same input become one product."""
    weight, bias = (np.concatenate([part[name] for part in parts], -1) for name in ("weight", "bias"))
    return holding(nn.Linear(*weight.shape), weight=weight.T, bias=bias)


def conv(w: Weights, stride: int = 1, padded: bool = True) -> nn.Conv2d:
    """A dense layer becomes a 1×1 convolution, and one over steps gets a height of 1."""
    weight = np.array(w["weight"], ndmin=4)
    *kernel, channels, filters = weight.shape
    module = nn.Conv2d(channels, filters, tuple(kernel), stride, kernel[0] // 2 * padded, bias="bias" in w)
    return holding(module, weight=weight.transpose(3, 2, 0, 1), bias=w.get("bias"))


def batch_norm(w: Weights) -> nn.BatchNorm2d:
    return holding(nn.BatchNorm2d(len(w["gain"])), weight=w["gain"], bias=w["bias"])


def layer_norm(w: Weights) -> nn.LayerNorm:
    return holding(nn.LayerNorm(len(w["gain"])), weight=w["gain"], bias=w["bias"])


def embedding(w: Weights) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.tensor(w["weight"]), freeze=False)


def lstm(w: Weights) -> nn.LSTM:
    """PyTorch's second bias stays 0. If it learned too, their sum would move twice as fast."""
    module = nn.LSTM(len(w["weight"]), len(w["state_weight"]), batch_first=True)
    module.bias_hh_l0.requires_grad_(False).zero_()
    return holding(module, weight_ih_l0=w["weight"].T, weight_hh_l0=w["state_weight"].T, bias_ih_l0=w["bias"])


def relu() -> nn.ReLU:
    return nn.ReLU(inplace=True)


def conv_norm(w: Weights, name: str, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(w / name, stride), batch_norm(w / f"{name}_norm"))


def averaged_classes(w: Weights) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), linear(w / "classes")]


def dense(w: Weights) -> nn.Module:
    hidden = [module for layer in numbered(w, "hidden") for module in (linear(layer), relu())]
    return nn.Sequential(*hidden, linear(w / "classes"))


def cnn(w: Weights) -> nn.Module:
    stages = [module for layer in numbered(w, "conv") for module in (conv(layer), relu(), nn.MaxPool2d(2))]
    # PyTorch flattens channels first, so the rows of the next matrix go in that order.
    matrix = w["hidden_1/weight"]
    matrix = matrix.reshape(-1, len(w["conv_2/bias"]), matrix.shape[1]).swapaxes(0, 1).reshape(matrix.shape)
    return nn.Sequential(*stages, nn.Flatten(), dense(Weights(w | {"hidden_1/weight": matrix})))


class ResidualBlock(nn.Module):
    def __init__(self, w: Weights, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv_norm(w, "first", stride), relu(), conv_norm(w, "second"))
        self.shortcut = conv_norm(w, "shortcut", stride) if w / "shortcut" else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet(w: Weights) -> nn.Module:
    blocks = [ResidualBlock(block, stride) for block, (_, stride) in zip(numbered(w, "block"), STAGES, strict=True)]
    return nn.Sequential(conv_norm(w, "stem"), relu(), *blocks, *averaged_classes(w))


class Bottleneck(ResidualBlock):
    def __init__(self, w: Weights, stride: int) -> None:
        nn.Module.__init__(self)
        layers = conv_norm(w, "narrow"), relu(), conv_norm(w, "middle", stride), relu(), conv_norm(w, "widen")
        self.branch = nn.Sequential(*layers)
        self.shortcut = conv_norm(w, "shortcut", stride) if w / "shortcut" else nn.Identity()


def whole_resnet(weights: Weights, unit: type[ResidualBlock]) -> nn.Module:
    w = weights / "resnet"
    layers = [conv_norm(w, "stem", 2), relu(), nn.MaxPool2d(3, 2, 1)]
    for stage in range(1, 5):
        for place, block in enumerate(numbered(w, f"stage_{stage}")):
            layers.append(unit(block, 2 if stage > 1 and place == 0 else 1))
    return nn.Sequential(*layers, *averaged_classes(weights))


class TextCNN(nn.Module):
    """A text is an image one pixel high, so that its convolutions can have either memory format."""

    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.embedding = embedding(w / "embedding")
        self.phrases = nn.ModuleList(conv(w / f"phrases/filters_{width}", padded=False) for width in WIDTHS)
        self.classes = linear(w / "classes")

    def forward(self, text: Tensor) -> Tensor:
        x = self.embedding(text)[:, None].permute(0, 3, 1, 2)
        x = x.contiguous() if self.phrases[0].weight.is_contiguous() else x
        return self.classes(torch.cat([layer(x).squeeze(2).max(2).values for layer in self.phrases], 1).relu())


class LastState(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.lstm, self.classes = lstm(w / "lstm"), linear(w / "classes")

    def forward(self, x: Tensor) -> Tensor:
        _, (state, _) = self.lstm(x)
        return self.classes(state[0])


class Involution(nn.Module):
    """A sum of shifted slices, which is several times faster than `unfold`."""

    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.kernels = nn.Sequential(conv(w / "reduce"), batch_norm(w / "norm"), relu(), conv(w / "span"))

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        kernels = self.kernels(x).unflatten(1, (GROUPS, 1, -1)).unbind(3)
        padded = F.pad(x, [KERNEL // 2] * 4).unflatten(1, (GROUPS, -1))
        rows = (padded.narrow(3, top, height) for top in range(KERNEL))
        shifted = [row.narrow(4, left, width) for row in rows for left in range(KERNEL)]
        total = shifted[0] * kernels[0]
        for part, kernel in zip(shifted[1:], kernels[1:], strict=True):
            total += part * kernel
        return total.flatten(1, 2)


def involution(w: Weights) -> nn.Module:
    pairs = zip(numbered(w, "involution"), numbered(w, "norm"), strict=True)
    stages = [module for layer, norm in pairs for module in (Involution(layer), batch_norm(norm), relu())]
    return nn.Sequential(conv(w / "stem"), *stages, *averaged_classes(w))


def heads_of(x: Tensor) -> Tensor:
    return x.unflatten(2, (HEADS, -1)).transpose(1, 2)


class TransformerBlock(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        projections = linear(*(w / f"attention/{part}" for part in ("query", "key", "value")))
        self.project, self.join = nn.Sequential(layer_norm(w / "self_norm"), projections), linear(w / "attention/join")
        self.dense = nn.Sequential(layer_norm(w / "dense_norm"), linear(w / "widen"), nn.GELU(), linear(w / "narrow"))

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.project(x).chunk(3, 2)
        mixed = F.scaled_dot_product_attention(heads_of(queries), heads_of(keys), heads_of(values))
        x = x + self.join(mixed.transpose(1, 2).flatten(2))
        return x + self.dense(x)


class Transformer(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.body = nn.Sequential(embedding(w / "embedding"), *map(TransformerBlock, numbered(w, "block")))
        self.classes = linear(w / "classes")

    def forward(self, text: Tensor) -> Tensor:
        return self.classes(self.body(text).mean(1))


class GateAddNorm(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.both, self.norm = linear(w / "glu/value", w / "glu/gate"), layer_norm(w / "norm")

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.norm(F.glu(self.both(x)) + residual)


class GatedResidual(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.inner = nn.Sequential(linear(w / "first"), nn.ELU(), linear(w / "second"))
        self.skip = linear(w / "skip") if w / "skip" else nn.Identity()
        self.gate = GateAddNorm(w / "gate")

    def forward(self, x: Tensor) -> Tensor:
        return self.gate(self.inner(x), self.skip(x))


class VariableSelection(nn.Module):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.embed = nn.ModuleList(map(linear, numbered(w, "embed")))
        self.refine = nn.ModuleList(map(GatedResidual, numbered(w, "refine")))
        self.score = GatedResidual(w / "score")

    def forward(self, x: Tensor) -> Tensor:
        embedded = [embed(variable) for embed, variable in zip(self.embed, x.split(1, 2), strict=True)]
        shares = self.score(torch.cat(embedded, 2)).softmax(2).split(1, 2)
        parts = [refine(one) * share for refine, one, share in zip(self.refine, embedded, shares, strict=True)]
        return sum(parts[1:], parts[0])


class InterpretableAttention(nn.Module):
    """The heads share their values, so the mean of their results is what their mean map gives."""

    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.query, self.key, self.value, self.join = (linear(w / part) for part in ("query", "key", "value", "join"))

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        asked, offered = x.shape[1], source.shape[1]
        allowed = x.new_ones(asked, offered, dtype=torch.bool).tril(offered - asked)
        values = self.value(source)[:, None].expand(-1, HEADS, -1, -1)
        mixed = F.scaled_dot_product_attention(heads_of(self.query(x)), heads_of(self.key(source)), values, allowed)
        return self.join(mixed.mean(1))


class TFT(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        w = weights / "tft"
        self.select_past = VariableSelection(w / "select_past")
        self.select_future = VariableSelection(w / "select_future")
        self.encoder, self.decoder = lstm(w / "encoder"), lstm(w / "decoder")
        self.enrich, self.refine = GatedResidual(w / "enrich"), GatedResidual(w / "refine")
        self.gate_lstm, self.gate_attention, self.gate_output = (
            GateAddNorm(w / f"gate_{part}") for part in ("lstm", "attention", "output")
        )
        self.attention, self.project = InterpretableAttention(w / "attention"), linear(w / "project")

    def forward(self, past: Tensor, future: Tensor) -> Tensor:
        before, after = self.select_past(past), self.select_future(future)
        encoded, state = self.encoder(before)
        decoded, _ = self.decoder(after, state)
        gated = self.gate_lstm(torch.cat([encoded, decoded], 1), torch.cat([before, after], 1))
        enriched = self.enrich(gated)
        queries = enriched[:, past.shape[1] :]
        x = self.refine(self.gate_attention(self.attention(queries, enriched), queries))
        return self.project(self.gate_output(x, gated[:, past.shape[1] :]))


class QuantileLoss(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.quantiles = nn.Buffer(torch.tensor(QUANTILES))

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        errors = target - prediction
        return torch.maximum(self.quantiles * errors, (self.quantiles - 1) * errors).sum(2).mean()


NETWORKS: dict[str, Callable[[Weights], nn.Module]] = {
    "tiny": dense,
    "mlp": dense,
    "cnn": cnn,
    "resnet": resnet,
    "text-cnn": TextCNN,
    "lstm": LastState,
    "involution": involution,
    "transformer": Transformer,
    "tft": TFT,
    "resnet-18": partial(whole_resnet, unit=ResidualBlock),
    "resnet-50": partial(whole_resnet, unit=Bottleneck),
    "encoder": Transformer,
}


def configure(threads: int, arithmetic: str = "float32") -> None:
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = arithmetic != "float32"


@contextmanager
def stepping(
    name: str,
    weights: Weights,
    batches: list[Arrays],
    threads: int,
    device: str,
    compiled: bool,
    channels_last: bool,
    arithmetic: str = "float32",
) -> Iterator[Step]:
    configure(threads, arithmetic)
    memory_format = torch.channels_last if channels_last else torch.contiguous_format
    model = NETWORKS[name](weights).to(device)
    model = model.to(memory_format=memory_format) if channels_last else model
    criterion = QuantileLoss().to(device) if name == "tft" else F.cross_entropy
    optimizer = torch.optim.Adam([one for one in model.parameters() if one.requires_grad], LEARNING_RATE, fused=True)

    def tensor(values: Any) -> Tensor:
        x = torch.from_numpy(values).to(device)
        if x.ndim == 4:
            return x.permute(0, 3, 1, 2).clone(memory_format=memory_format)
        return x if x.is_floating_point() else x.long()

    def forward(inputs: list[Tensor], target: Tensor) -> Tensor:
        return criterion(model(*inputs), target)

    loss_of = torch.compile(forward, dynamic=False) if compiled else forward
    feeds = [
        ([tensor(batch[port]) for port in batch if port != "target"], tensor(batch["target"])) for batch in batches
    ]

    def step(index: int) -> Tensor:
        optimizer.zero_grad()
        loss = loss_of(*feeds[index])
        loss.backward()
        optimizer.step()
        return loss.detach()

    yield step
