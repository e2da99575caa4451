"""Uses of every node type, each with the same in PyTorch. Importing this skips the tests if that is not installed."""

import numpy as np
import pytest

from support.networks import SHARES

torch = pytest.importorskip("torch", reason="PyTorch is not installed, so there is nothing to compare against")

from torch.nn import functional as F  # noqa: E402

from support import torch_augmentations as changing  # noqa: E402
from support import torch_layers as their  # noqa: E402
from support.torch_layers import filters, planar  # noqa: E402

PICTURE, STEPS, ROW = (7, 6, 3), (9, 3), (5,)
LABELS, MASKS, TOKENS, CHANCES = ((), "classes"), ((3, 2), "classes"), ((11,), "tokens"), ((5,), "chances")
SAMPLES = 4
MOVING = ("random_flip", "random_crop", "random_resized_crop", "random_shift", "random_rotation")
AUGMENTATIONS = (*MOVING, "random_colour", "random_erasing", "noise")


def case(name, inputs, expected, training=False, **settings):
    return pytest.param(name, settings, inputs, training, expected, id=f"{name} {settings}{' training' * training}")


def conv(pad=(0, 0), **options):
    return planar(
        lambda w, x: (F.conv1d if x.ndim == 3 else F.conv2d)(F.pad(x, pad), filters(w), w.get("bias"), **options)
    )


def transposed(w, x, *padding):
    return F.conv_transpose2d(x, filters(w).transpose(0, 1), w["bias"], (2, 3), *padding)


def text_encoder(w, x):
    embedded = F.embedding(x, w["words/weight"]) + w["positions/weight"] + w["token_type/weight"]
    tokens = their.transformer(w / "layer_1", their.layer_norm(w / "embedding_norm", embedded), norm_first=False)
    return tokens.mean(1), tokens


def rbm(w, x):
    hidden = their.dense(w, x).sigmoid()
    return hidden, F.linear(hidden, w["weight"], w["visible_bias"]).sigmoid()


DENSE = [
    case("dense", [ROW], their.dense, units=3),
    case("dense", [PICTURE], lambda w, x: (x @ w["weight"]).tanh(), units=2, bias=False, activation="tanh"),
    case("dense", [STEPS, ROW], lambda w, x, y: their.dense(w, x) + (y @ w["weight_2"])[:, None], units=2),
    case("dense", [ROW], their.dense, units=2, noisy=True),
    case("maxout", [STEPS], lambda w, x: their.dense(w, x).unflatten(2, (3, 2)).amax(2), units=2, pieces=3),
    case("number_embedding", [ROW], their.periodic_embedding, terms=3, size=2),
    case("number_embedding", [ROW], their.piecewise_embedding, encoding="piecewise_linear", terms=4, size=2),
    case("feature_scale", [STEPS], lambda w, x: x * w["gain"]),
    case("rbm", [ROW], rbm, units=3),
    case("highway", [STEPS], their.highway),
    case("glu", [STEPS], their.glu, units=2, bias=False),
    case("glu", [PICTURE], lambda w, x: their.glu(w, x.flatten(2)), axis=1),
    case("gate_add_norm", [STEPS, (9, 4)], their.gate_add_norm),
    case("gate_add_norm", [ROW], their.gate_add_norm, with_residual=False),
    case("gated_residual", [ROW], their.gated_residual),
    case("gated_residual", [STEPS, ROW], their.gated_residual, units=4, hidden=2, with_context=True),
    case("variable_selection", [STEPS, ROW], their.selection, units=4, with_context=True),
    case("tft", [(5, 3), (2, 1)], their.tft, hidden=4, heads=2, units=3),
    case("tft", [(5, 2), (3, 2), (2,)], their.tft, hidden=4, heads=2, units=3, with_static=True),
]
IMAGES = [
    case("conv2d", [PICTURE], lambda w, x: conv(padding=1)(w, x).relu(), activation="relu"),
    case("conv2d", [PICTURE], conv(stride=2, padding=(2, 1)), kernel=[5, 3], stride=2),
    case("conv2d", [PICTURE], conv((1, 2, 0, 1)), kernel="2×4"),
    case("conv2d", [PICTURE], conv(dilation=2), dilation=2, padding="valid", bias=False),
    case("conv2d", [PICTURE], conv((2, 0, 2, 0)), padding="causal"),
    case("conv2d", [PICTURE], conv((3, 0, 1, 2)), padding="explicit", pad=[1, 2, 3, 0]),
    case(
        "conv2d",
        [(5, 4, 6)],
        conv(stride=2, padding=(0, 2), groups=3),
        filters=9,
        groups=3,
        stride=2,
        padding="explicit",
        pad="0 2",
    ),
    case(
        "conv2d_transpose",
        [(3, 2, 2)],
        planar(lambda w, x: transposed(w, x, (1, 2), (0, 2))),
        kernel=[4, 5],
        stride=[2, 3],
    ),
    case("conv2d_transpose", [(3, 2, 2)], planar(lambda w, x: transposed(w, x, 0)), stride=[2, 3], padding="valid"),
    case("max_pool", [PICTURE], planar(lambda w, x: F.max_pool2d(x, 2))),
    case("max_pool", [PICTURE], planar(lambda w, x: F.max_pool2d(x, 3, 2, 1)), size=3, padding="same"),
    case("average_pool", [PICTURE], planar(lambda w, x: F.avg_pool2d(x, 3, 1, 1)), size=3, stride=1, padding="same"),
    case("adaptive_pool", [PICTURE], planar(lambda w, x: F.adaptive_avg_pool2d(x, 4))),
    case(
        "adaptive_pool", [PICTURE], planar(lambda w, x: F.adaptive_max_pool2d(x, (3, 8))), size=[3, 8], operation="max"
    ),
    case("adaptive_pool", [PICTURE], planar(lambda w, x: F.adaptive_avg_pool2d(x, (1, 3))), size=[1, 3]),
    case("stochastic_pool", [PICTURE], planar(their.stochastic_pool)),
    case("global_average_pool", [PICTURE], lambda w, x: x.mean((1, 2))),
    case("global_max_pool", [PICTURE], lambda w, x: x.amax((1, 2))),
    case("resize", [PICTURE], planar(lambda w, x: F.interpolate(x, scale_factor=2, mode="bilinear"))),
    case(
        "resize",
        [PICTURE],
        planar(lambda w, x: F.interpolate(x, (4, 9), mode="bilinear", align_corners=True)),
        height=4,
        width=9,
        grid="corners",
    ),
    case(
        "resize",
        [PICTURE],
        planar(lambda w, x: F.interpolate(x, (7, 8))),
        factor=1,
        width=8,
        method="nearest",
        grid="origin",
    ),
    case("upsample", [PICTURE], planar(lambda w, x: F.interpolate(x, scale_factor=(2, 3))), factor=[2, 3]),
    case(
        "apply_kernels",
        [PICTURE, (4, 6, 45)],
        lambda w, x, k: their.applied(x.movedim(3, 1), k.movedim(3, 1), (3, 5), (2, 1)).movedim(1, 3),
        kernel=[3, 5],
        stride=[2, 1],
    ),
    case("involution", [(5, 4, 8)], planar(lambda w, x: their.involution(w, x, (7, 7), (1, 1))), True),
    case(
        "involution",
        [(7, 5, 6)],
        planar(lambda w, x: their.involution(w, x, (3, 5), (2, 3))),
        True,
        kernel=[3, 5],
        stride=[2, 3],
        groups=2,
        reduction=2,
        affine=False,
    ),
    case("rednet_bottleneck", [PICTURE], planar(their.bottleneck), True, width=8, stride=2, kernel=3, group_channels=4),
    case("residual_block", [PICTURE], planar(lambda w, x: their.residual(w, x, 1)), True),
    case("residual_block", [PICTURE], planar(lambda w, x: their.residual(w, x, 2)), True, filters=4, stride=2),
    case(
        "bottleneck_block", [PICTURE], planar(lambda w, x: their.resnet_bottleneck(w, x, 2)), True, filters=2, stride=2
    ),
    case(
        "resnet18",
        [(13, 12, 3)],
        lambda w, x: their.resnet(w, x.movedim(3, 1), their.residual, (2, 2)).mean((2, 3)),
        True,
        pretrained="",
        width=2,
        stages=2,
    ),
    case(
        "resnet50",
        [(13, 12, 1)],
        planar(lambda w, x: their.resnet(w, x.repeat(1, 3, 1, 1), their.resnet_bottleneck, (3,))),
        True,
        pretrained="",
        width=2,
        stages=1,
        gives="maps",
    ),
    case(
        "squeeze_excitation",
        [(3, 2, 8)],
        lambda w, x: x * their.dense(w / "excite", their.dense(w / "squeeze", x.mean((1, 2), True)).relu()).sigmoid(),
    ),
    *(case(name, [PICTURE], lambda w, x: x) for name in AUGMENTATIONS),
    case(
        "random_resized_crop",
        [PICTURE],
        planar(lambda w, x: changing.resized_crop(x, 0.2, 2)),
        True,
        smallest_area=0.2,
        aspect=2,
    ),
    case(
        "random_erasing",
        [PICTURE],
        planar(lambda w, x: changing.erasing(x, 0.7, 0.02, 0.33, 3.3)),
        True,
        probability=0.7,
    ),
    case("mixup", [PICTURE, LABELS], lambda w, x, y: changing.mixup(x, 0.2), True),
    case("mixup", [ROW, ROW], lambda w, x, y: (x, y), alpha=2),
    case("conv_block", [PICTURE], planar(their.conv_block), True, filters=4, convolutions=2),
]
SEQUENCES = [
    case("embedding", [TOKENS], lambda w, x: F.embedding(x, w["weight"]), size=3),
    case("embedding", [((), "category")], lambda w, x: F.embedding(x, w["weight"]), size=3),
    case("conv1d", [STEPS], lambda w, x: conv((1, 2))(w, x).relu(), kernel=4, activation="relu"),
    case("conv1d", [STEPS], conv((4, 0), dilation=2), padding="causal", dilation=2),
    case("conv1d", [STEPS], conv(stride=2), padding="valid", stride=2),
    case("conv1d", [STEPS], conv((3, 1), groups=3), padding="explicit", pad=[3, 1], groups=3, filters=6),
    case("conv1d", [(2, 3)], conv((0, 3)), padding="valid", kernel=5),
    case(
        "text_convolution", [(4, 3)], lambda w, x: their.text_convolution(w, x, (3, 4, 5)), filters=2, activation="tanh"
    ),
    case(
        "text_convolution",
        [STEPS],
        lambda w, x: their.text_convolution(w, x, (4,), 2),
        widths=4,
        height=2,
        filters=2,
        activation="tanh",
    ),
    case("expand_windows", [STEPS], lambda w, x: x.unfold(1, 3, 1).unfold(2, 2, 1).flatten(3), height=2),
    case("max_over_time", [STEPS], lambda w, x: x.amax(1)),
    case("mean_over_time", [STEPS], lambda w, x: x.mean(1)),
    case(
        "dense_to_steps",
        [ROW, STEPS],
        lambda w, s, x: (s @ w["weight"]).unflatten(1, (9, 2)) + F.linear(x, w["step_weight"].T, w["bias"]),
        units=2,
    ),
    case(
        "rnn",
        [STEPS],
        lambda w, x: their.recurrent(torch.nn.RNN, w, x, nonlinearity="relu")[0],
        units=2,
        activation="relu",
    ),
    case(
        "rnn",
        [STEPS],
        lambda w, x: their.recurrent(torch.nn.RNN, w, x, both=True)[1],
        units=2,
        direction="both",
        returns="last",
    ),
    case(
        "gru",
        [STEPS, (4,)],
        lambda w, *given: their.recurrent(torch.nn.GRU, w, *given, both=True),
        units=2,
        direction="both",
        state_in=True,
        state_out=True,
    ),
    case("lstm", [STEPS], lambda w, x: their.recurrent(torch.nn.LSTM, w, x)[1], units=5, returns="last"),
    case(
        "lstm",
        [(1, 3), (4,), (4,)],
        lambda w, *given: their.recurrent(torch.nn.LSTM, w, *given, both=True),
        units=2,
        direction="both",
        state_in=True,
        state_out=True,
    ),
    case("mgu", [STEPS], their.minimal_gated, units=2),
    case(
        "attend",
        [(2, 4), (5, 4), (5, 6)],
        lambda w, *parts: (
            F.scaled_dot_product_attention(*(part.unflatten(2, (2, -1)).transpose(1, 2) for part in parts))
            .transpose(1, 2)
            .flatten(2)
        ),
        heads=2,
    ),
    case("attention", [(5, 6)], lambda w, x: their.attention(w, x, x, 3, True), heads=3, causal=True),
    case("attention", [(2, 6), (7, 6)], lambda w, x, y: their.attention(w, x, y, 2), heads=2, cross=True),
    case(
        "interpretable_attention",
        [(2, 6), (5, 6)],
        lambda w, x, y: their.interpretable(w, x, y, 3),
        heads=3,
        cross=True,
    ),
    case("additive_attention", [STEPS, ROW], their.additive, units=4),
    case("positional_encoding", [STEPS], their.waves),
    case("positional_encoding", [STEPS], lambda w, x: x + w["weight"], kind="learned"),
    case("text_encoder", [((6,), "subwords")], text_encoder),
    case("transformer_block", [(5, 4)], their.transformer, heads=2, hidden=3),
    case(
        "transformer_block",
        [(5, 4), (3, 4)],
        lambda w, x, y: their.transformer(w, x, y, False, True),
        heads=2,
        hidden=3,
        cross=True,
        causal=True,
        norm_first=False,
    ),
]
NORMS = [
    case("batch_norm", [ROW], their.batch_norm, True),
    case(
        "batch_norm",
        [PICTURE],
        planar(lambda w, x: F.batch_norm(x, w["mean"], w["variance"], w["gain"], w["bias"], eps=0.1)),
        epsilon=0.1,
    ),
    case("batch_norm", [ROW], lambda w, x: F.batch_norm(x, w["mean"], w["variance"]), True, frozen=True, affine=False),
    case(
        "batch_norm",
        [ROW],
        lambda w, x: (x - w["mean"]) / (w["variance"] + 1e-5).sqrt() * w["gain"] + w["bias"],
        True,
        statistics="running",
    ),
    case("layer_norm", [STEPS], their.layer_norm),
    case("l2_norm", [STEPS], lambda w, x: F.normalize(x, dim=-1)),
    case("rms_norm", [STEPS], lambda w, x: F.rms_norm(x, [3], w["gain"], 1e-5)),
    case("group_norm", [(3, 2, 6)], planar(lambda w, x: F.group_norm(x, 3, w["gain"], w["bias"])), groups=3),
    case(
        "local_response_norm",
        [(2, 3, 7)],
        planar(lambda w, x: F.local_response_norm(x, 5, 0.3, 0.75, 2)),
        alpha=0.3,
        bias=2,
    ),
    case("normalize", [PICTURE], lambda w, x: (x - x.new_tensor([0.1, 0.2, 0.3])) / 2, mean="0.1 0.2 0.3", deviation=2),
    case("normalize", [(3, 2, 1)], lambda w, x: (x - 0.5) / x.new_tensor([1, 2, 4]), mean=0.5, deviation=[1, 2, 4]),
    case("dropout", [ROW], lambda w, x: x, rate=0.5),
    case("dropout", [STEPS], lambda w, x: x, rate=0.5, whole_steps=True),
    case("prelu", [PICTURE], planar(lambda w, x: F.prelu(x, w["slope"]))),
    case("leaky_relu", [ROW], lambda w, x: F.leaky_relu(x, 0.2), slope=0.2),
    case("softmax", [PICTURE], lambda w, x: F.softmax(x, -1)),
    *(
        case(name, [ROW], lambda w, x, name=name: getattr(F, name)(x))
        for name in ("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "softplus", "sigmoid", "tanh")
    ),
]
TENSORS = [
    case("flatten", [PICTURE], lambda w, x: x.flatten(1)),
    case("add", [ROW] * 3, lambda w, a, b, c: a + b + c),
    case("concatenate", [ROW, (2,)], lambda w, *parts: torch.cat(parts, 1)),
    case("concatenate", [PICTURE, (2, 6, 3)], lambda w, *parts: torch.cat(parts, 1), axis="height"),
    case("concatenate", [STEPS, (2, 3)], lambda w, *parts: torch.cat(parts, 1), axis="steps"),
    case("formula", [STEPS, (3,)], lambda w, a, b: a * b[:, None].sigmoid()),
    case(
        "formula",
        [(9, 1), STEPS],
        lambda w, y, x: -y / (x**2 + 1).sqrt() + x.abs().log().minimum(y.cos() * np.pi) * (x > 0.5),
        formula="-y / sqrt(x**2 + 1) + min(log(abs(x)), cos(y) * pi) * (0.5 < x)",
    ),
    *(
        case(
            "arithmetic",
            [(7, 1, 3), (6, 1)],
            lambda w, a, b, name=name: getattr(torch, name)(a, b[:, None]),
            operation=name,
        )
        for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum")
    ),
    case("weighted_sum", [(9, 6), STEPS], lambda w, x, s: torch.einsum("btpf,btp->btf", x.unflatten(2, (3, 2)), s)),
    case("matmul", [PICTURE, STEPS], lambda w, a, b: a @ b.mT[:, None], transpose_right=True),
    case("matmul", [STEPS, (9, 2)], lambda w, a, b: a.mT @ b, transpose_left=True),
    case("reduce", [PICTURE], lambda w, x: x.amin((1, 3), True), operation="min", axes=[0, -1], keep=True),
    case("reduce", [PICTURE], lambda w, x: x.amax(2), operation="max", axes=1),
    case("reduce", [STEPS], lambda w, x: x.mean(2)),
    case("reduce", [ROW], lambda w, x: x.sum(1, True), operation="sum"),
    case("reshape", [PICTURE], lambda w, x: x.reshape(SAMPLES, -1, 14), shape=[-1, 14]),
    case("permute", [PICTURE], lambda w, x: x.permute(0, 3, 1, 2), order=[-1, 0, 1]),
    case("slice", [PICTURE], lambda w, x: x[:, :, 1:-2], axis=1, start=1, stop=-2),
    case("split", [STEPS], lambda w, x: x.chunk(3, 1), parts=3, axis=0),
    case("pad", [STEPS], lambda w, x: F.pad(x, (0, 0, 2, 1), value=7), before=2, value=7),
    case("log_softmax", [ROW], lambda w, x: x.log_softmax(-1)),
    case("log_softmax", [STEPS], lambda w, x: x.log_softmax(-1)),
    case("stop_gradient", [ROW], lambda w, x: x.detach()),
    case("constant", [], lambda w: torch.full((SAMPLES, 2, 3), -2.0).double(), shape=[2, 3], value=-2),
    case("parameter", [], lambda w: w["weight"].expand(SAMPLES, 2, 3), shape=[2, 3]),
    case(
        "random_sample",
        [],
        lambda w: torch.full((SAMPLES, 1), 0.5).double(),
        distribution="uniform",
        in_prediction="mean",
    ),
]
LOSSES = [
    case("cross_entropy", [ROW, LABELS], lambda w, x, y: 0.3 * F.cross_entropy(x, y), weight=0.3),
    case(
        "cross_entropy",
        [(3, 2, 5), MASKS],
        lambda w, x, y: F.cross_entropy(x.movedim(3, 1), y, label_smoothing=0.2),
        smoothing=0.2,
    ),
    case(
        "cross_entropy",
        [ROW, LABELS],
        lambda w, x, y: F.cross_entropy(x, y, 1 / (5 * x.new_tensor(SHARES)), reduction="sum") / SAMPLES,
        class_weights="balanced",
    ),
    case("binary_cross_entropy", [ROW, ROW], lambda w, x, y: F.binary_cross_entropy_with_logits(x, y)),
    case("focal_loss", [ROW, LABELS], their.focal, gamma=1.5),
    case("hinge_loss", [ROW, LABELS], lambda w, x, y: F.multi_margin_loss(x, y, margin=0.7), margin=0.7),
    case("dice_loss", [(3, 2, 5), MASKS], their.dice),
    case("squared_error", [PICTURE, PICTURE], lambda w, x, y: F.mse_loss(x, y)),
    case("absolute_error", [STEPS, STEPS], lambda w, x, y: F.l1_loss(x, y)),
    case("huber_loss", [STEPS, STEPS], lambda w, x, y: F.huber_loss(x, y, delta=0.8), delta=0.8),
    case("quantile_loss", [(9, 6), STEPS], their.pinball, quantiles="0.9, 0.2"),
    case("kl_divergence", [ROW, CHANCES], lambda w, x, y: F.kl_div(x.log_softmax(1), y, reduction="batchmean")),
    case("normal_kl", [ROW, ROW], their.normal_kl),
    case("contrastive_divergence", [(1,)], lambda w, x: x.mean()),
    case("scalar_loss", [STEPS], lambda w, x: 2 * x.mean(), weight=2),
    case("output", [ROW], lambda w, x: x),
]
CASES = [*DENSE, *IMAGES, *SEQUENCES, *NORMS, *TENSORS, *LOSSES]


def values_for(given, random):
    shape, holds = (given, "numbers") if isinstance(given[0], int) else given
    if holds == "chances":
        return random.dirichlet(np.ones(shape), SAMPLES)
    return random.normal(size=(SAMPLES, *shape)) if holds == "numbers" else random.integers(5, size=(SAMPLES, *shape))
