"""The benchmark networks in Gradwire, wired from ordinary nodes and lowered as the editor's are.

`lowered(name)` gives a workload's analysis for training and its batches by port, and `stepping` trains on them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from workloads import (
    ALL_WORKLOADS,
    GROUPS,
    HEADS,
    KERNEL,
    LEARNING_RATE,
    QUANTILES,
    STAGES,
    WIDTHS,
    Arrays,
    Step,
    Workload,
)

from gradwire.app.api import GraphBuilder
from gradwire.app.authoring.graphs import Outlet
from gradwire.engine.backends import open_backend
from gradwire.engine.training import ArrayDataset, StateStore, TrainingStep
from gradwire.nodes.lowering import Analysis, analyze_fitted, assemble
from gradwire.nodes.runtime.inputs.images import Pixels
from gradwire.nodes.runtime.inputs.numbers import ScaledNumber
from gradwire.nodes.runtime.inputs.text import FIRST_TOKEN, Tokens
from gradwire.nodes.runtime.schema import Field, Schema
from gradwire.nodes.runtime.target_steps import ClassIndex
from gradwire.nodes.storage import paths


def dense(builder: GraphBuilder, x: Outlet, widths: tuple[int, ...]) -> Outlet:
    """Dense layers with ReLU."""
    for number, units in enumerate(widths, start=1):
        x = builder.add("dense", x, id=f"hidden_{number}", units=units, activation="relu")
    return x


def cnn(builder: GraphBuilder, x: Outlet) -> Outlet:
    """3×3 convolutions of 32 and 64, each with ReLU and 2×2 max pooling; Dense 128."""
    for number, filters in enumerate((32, 64), start=1):
        x = builder.add("max_pool", builder.add("conv2d", x, id=f"conv_{number}", filters=filters, activation="relu"))
    return dense(builder, builder.add("flatten", x), (128,))


def resnet(builder: GraphBuilder, x: Outlet) -> Outlet:
    """ResNet-8. Its strided convolutions are padded on both sides, as the original's are."""
    x = builder.add("conv2d", x, id="stem", filters=16, bias=False)
    x = builder.add("relu", builder.add("batch_norm", x, id="stem_norm"))
    for number, (filters, stride) in enumerate(STAGES, start=1):
        inner = {"first": {"padding": "explicit", "pad": [1]}} if stride > 1 else {}
        x = builder.add("residual_block", x, id=f"block_{number}", filters=filters, stride=stride, inner=inner)
    return builder.add("global_average_pool", x)


def text_cnn(builder: GraphBuilder, x: Outlet) -> Outlet:
    """An embedding of 128; 100 filters of each width, with ReLU; the maximum over the steps."""
    x = builder.add("embedding", x, id="embedding", size=128)
    return builder.add("text_convolution", x, id="phrases", widths=WIDTHS, filters=100)


def lstm(builder: GraphBuilder, x: Outlet) -> Outlet:
    """The last state of an LSTM of 128."""
    return builder.add("lstm", x, id="lstm", units=128, returns="last")


def involution(builder: GraphBuilder, x: Outlet) -> Outlet:
    """A 3×3 convolution to 64; two involutions, each with batch norm and ReLU; the global average."""
    x = builder.add("conv2d", x, id="stem", filters=64)
    for number in (1, 2):
        x = builder.add("involution", x, id=f"involution_{number}", kernel=KERNEL, groups=GROUPS)
        x = builder.add("relu", builder.add("batch_norm", x, id=f"norm_{number}"))
    return builder.add("global_average_pool", x)


def transformer(builder: GraphBuilder, x: Outlet, width: int, hidden: int, blocks: int) -> Outlet:
    """An embedding; blocks with the norm first and a feed-forward with GELU; the mean."""
    x = builder.add("embedding", x, id="embedding", size=width)
    for number in range(1, blocks + 1):
        x = builder.add("transformer_block", x, id=f"block_{number}", heads=HEADS, hidden=hidden, dropout=0)
    return builder.add("mean_over_time", x)


def whole_resnet(builder: GraphBuilder, x: Outlet, kind: str) -> Outlet:
    """The node for ResNet-18 or ResNet-50, untrained. After another node, it does not scale the images."""
    return builder.add(kind, builder.add("dropout", x, rate=0), id="resnet", pretrained="")


def tft(builder: GraphBuilder, past: Outlet, future: Outlet) -> Outlet:
    """Width 32. There are 8 numeric variables in the past, of which 4 are known in the future, and no static ones.

    It forecasts three quantiles of one target.
    """
    return builder.add("tft", past, future, id="tft", hidden=32, heads=HEADS, dropout=0)


NETWORKS: dict[str, Callable[..., Outlet]] = {
    "tiny": partial(dense, widths=(64, 64)),
    "mlp": partial(dense, widths=(256, 128)),
    "cnn": cnn,
    "resnet": resnet,
    "text-cnn": text_cnn,
    "lstm": lstm,
    "involution": involution,
    "transformer": partial(transformer, width=128, hidden=256, blocks=2),
    "tft": tft,
    "resnet-18": partial(whole_resnet, kind="resnet18"),
    "resnet-50": partial(whole_resnet, kind="resnet50"),
    "encoder": partial(transformer, width=512, hidden=2048, blocks=6),
}


def _field(workload: Workload, port: str, shape: tuple[int, ...]) -> Field:
    if workload.tokens:
        words = tuple(f"w{index}" for index in range(FIRST_TOKEN, workload.tokens))
        tokens = Tokens(column=port, unit="words", lowercase=True, length=shape[0], vocabulary=words)
        return Field(port=port, role="input", steps=(tokens,))
    if len(shape) == 3:
        return Field(port=port, role="input", steps=(Pixels(column="image", shape=shape, mean=0, scale=1),))
    numbers = [ScaledNumber(column=f"c{index}", mean=0, scale=1) for index in range(shape[-1])]
    role = "target" if port == "target" else "input"
    return Field(port=port, role=role, steps=tuple(numbers), length=shape[0] if shape[1:] else None)


def _schema(workload: Workload) -> Schema:
    if workload.horizon:
        target = _field(workload, "target", (workload.horizon, 1))
    else:
        classes = tuple(str(label) for label in range(workload.classes))
        labels = ClassIndex(column="label", classes=classes, names=classes, shares=(1 / len(classes),) * len(classes))
        target = Field(port="target", role="target", steps=(labels,))
    return Schema(fields=(*(_field(workload, port, shape) for port, shape in workload.inputs.items()), target))


def _extras(workload: Workload, batch: int) -> Arrays:
    """What Gradwire's data gives beside texts and series, with values that change nothing."""
    if workload.tokens:
        return {"text:lengths": np.full(batch, workload.inputs["text"][0], np.int32)}
    if workload.horizon:
        steps, once = (np.ones((batch, length, 1), np.float32) for length in (workload.horizon, 1))
        return {"target:weights": steps, "target:naive": 0 * steps, "target:level": 0 * once, "target:spread": once}
    return {}


def analysis_of(name: str) -> Analysis:
    workload = ALL_WORKLOADS[name]
    builder = GraphBuilder(learning_rate=LEARNING_RATE, batch_size=workload.batch)
    kind = "series" if workload.horizon else "images" if "images" in workload.inputs else "table"
    data = builder.add(kind, **({"types": {"text": "text"}, "features": False} if workload.tokens else {}))
    x = NETWORKS[name](builder, *(data[port] for port in workload.inputs))
    if workload.horizon:
        builder.add("quantile_loss", x, data["target"], quantiles=QUANTILES)
    else:
        builder.add("cross_entropy", builder.add("dense", x, id="classes", units="target"), data["target"])
    return analyze_fitted(builder.graph, _schema(workload), training=True)


def lowered(name: str) -> tuple[Analysis, list[Arrays]]:
    """A workload's analysis for training, and its batches by port."""
    workload = ALL_WORKLOADS[name]
    return analysis_of(name), [batch | _extras(workload, workload.batch) for batch in workload.batches()]


def starting_weights(analysis: Analysis) -> Arrays:
    """The weights and running statistics that a step begins with, by name."""
    store = StateStore(open_backend("numpy"))
    store.arrange(analysis.states.values())
    return store.snapshot(optimizer=False).weights


@contextmanager
def stepping(
    name: str, batches: list[Arrays], threads: int, device: str = "cpu", arithmetic: str = "float32"
) -> Iterator[Step]:
    analysis, size = analysis_of(name), len(batches[0]["target"])
    options = {"capture": True, "tf32": arithmetic == "tf32", "bfloat16": arithmetic == "bfloat16"}
    store = StateStore(open_backend(device, threads=threads, kernel_cache=paths.kernel_cache(), **options))
    step = TrainingStep(assemble(analysis).graph, analysis.training.recipe(), store)
    feeds = [batch | _extras(ALL_WORKLOADS[name], size) for batch in batches]
    if device == "cuda":  # The samples stay on the GPU, as they do from a run's second epoch, and as PyTorch's do.
        data = ArrayDataset({port: np.concatenate([feed[port] for feed in feeds]) for port in feeds[0]})
        take = store.backend.resident(data)
        feeds = [take(rows) for rows in np.arange(len(data)).reshape(-1, size)]
    with store.backend.running():
        yield lambda index: step.run(size, feeds[index])
    if store.backend.notices:
        raise RuntimeError(store.backend.notices[0])
