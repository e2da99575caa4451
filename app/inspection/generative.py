"""What autoencoders and generators make: reconstructions, samples, and the decoding of codes that the user chooses."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import Value, ops, random
from ...nodes.declaration import IMAGE
from ...nodes.runtime.schema import Field
from .focus import Focus
from .pictures import DETAIL, Picture, Slider
from .probe import ActivationProbe, Arrays
from .try_it import EncodedSample

_GALLERY, _GENERATED, _WALK_STEPS = 12, 24, 6
_RANGE_SAMPLES, _MAX_SLIDERS = 256, 128


@dataclass(frozen=True)
class Autoencoder:
    """The values of a network that rebuilds its input from a code."""

    original: Value
    """What its loss compares the output with."""
    output: Value
    code: Value
    field: Field | None
    """The data's input that the output has the size of."""


def image_port(probe: ActivationProbe, path: str) -> str | None:
    """Return the data's port whose images this node's output is shaped like, if it can be shown as one."""
    wire, inputs = probe.type(path), probe.schema.inputs
    makes_masks = any(task and task.unit == "pixel" for task in map(probe.network.task, probe.network.targets))
    if wire.axes != IMAGE or wire.shape[2] not in (1, 3) or makes_masks:
        return None
    return next((field.port for field in inputs if field.pixels and field.shape == wire.shape), None)


def _is_learned(probe: ActivationProbe, value: Value, after: Value | None = None) -> bool:
    """Whether weights lie on the way to a value, from the inputs or from another value."""
    return any(isinstance(call.op, ops.Parameter) for call in probe.calls_before(value, after))


def _reads_data(probe: ActivationProbe, value: Value, after: Value | None = None) -> bool:
    return not probe.inputs_of(value, after).isdisjoint(field.port for field in probe.schema.inputs)


def _given(probe: ActivationProbe, path: str, place: int) -> Value:
    wire = probe.nodes[path].wires[place]
    return probe.network.values[wire.source][wire.source_port]


def variational_code(probe: ActivationProbe, output: Value) -> Value | None:
    """Find the mean on the way to this output that a KL loss holds near the normal distribution."""
    losses = [path for path in probe.setup.analysis.losses if probe.nodes[path].settings.name == "normal_kl"]
    earlier = {call.output for call in probe.calls_before(output)} if losses else set()
    return next((mean for loss in losses if (mean := _given(probe, loss, 0)) in earlier), None)


def _bottleneck(probe: ActivationProbe, output: Value) -> Value | None:
    """The smallest value between an encoder and a decoder that all data passes through. Of equals, the last."""
    earlier = {call.output for call in probe.calls_before(output)}
    values = [value for path in reversed(probe.nodes) if (value := probe.output(path)) in earlier]
    for value in sorted(values, key=lambda value: value.type.size()):
        if not _reads_data(probe, output, value) and _is_learned(probe, value) and _is_learned(probe, output, value):
            return value
    return None


def find_autoencoder(probe: ActivationProbe) -> Autoencoder | None:
    """Find the part of the network whose loss compares what it makes with its own input."""
    for loss in probe.setup.analysis.losses:
        if loss in probe.network.targets or len(probe.nodes[loss].wires) < 2:
            continue
        output, original = _given(probe, loss, 0), _given(probe, loss, 1)
        if _is_learned(probe, original) or not _reads_data(probe, original) or not _reads_data(probe, output):
            continue
        code = variational_code(probe, output) or _bottleneck(probe, output)
        if code and output.type.size() == original.type.size():
            ports, size = probe.inputs_of(original), output.type.size()
            inputs = probe.schema.inputs
            fields = (field for field in inputs if field.port in ports and math.prod(field.shape) == size)
            return Autoencoder(original, probe.network.values[loss].get("prediction", output), code, next(fields, None))
    return None


def image_makers(probe: ActivationProbe) -> list[str]:
    """List the nodes whose learned output is shaped like the input images, with the network's predictions first."""
    paths = [*(prediction.name for prediction in probe.network.predictions), *reversed(probe.nodes)]
    return [path for path in dict.fromkeys(paths) if image_port(probe, path) and _is_learned(probe, probe.output(path))]


def can_generate(probe: ActivationProbe, path: str) -> bool:
    """Whether a node makes its images from noise, or from a code that may be drawn at random."""
    output = probe.output(path)
    return image_port(probe, path) not in probe.inputs_of(output) or variational_code(probe, output) is not None


def _decode(probe: ActivationProbe, output: Value, code: Value, codes: NDArray[Any], batch: Arrays) -> NDArray[Any]:
    """The output for some codes. Whatever else it reads comes from the first sample of the batch."""
    graph = probe.network.graph.with_outputs({"": output})
    others = {port: np.repeat(values[:1], len(codes), axis=0) for port, values in batch.items()}
    feeds = others | {":code": codes.reshape(code.type.bound(len(codes)))}
    return probe.run(("decode", output, code), lambda: graph.with_input(code, ops.Input(":code", code.type)), feeds)[""]


def _span(values: NDArray[Any]) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def on_one_scale(probe: ActivationProbe, pictures: dict[str, Picture], sample: EncodedSample) -> dict[str, Picture]:
    """Give an autoencoder's input and output the data's black and white, so that a faint copy looks faint."""
    autoencoder = probe.cached("rebuilder", lambda: find_autoencoder(probe))
    if autoencoder is None or autoencoder.field is None or not autoencoder.field.pixels:
        return pictures
    port = autoencoder.field.port
    usual = probe.cached("image span", lambda: _span(probe.first_samples(_GALLERY)[port]))
    span = _span(np.append(sample.batch[port], usual))
    shown = {probe.setup.analysis.data_node, *(prediction.name for prediction in probe.network.predictions)}
    ends = autoencoder.original, autoencoder.output
    scaled = dict(pictures)
    for name, picture in pictures.items():
        if picture.kind == "image" and (name in shown or probe.output(name) in ends):
            scaled[name] = replace(picture, black_and_white=span)
    return scaled


def reconstructions(probe: ActivationProbe, output: Value, field: Field, sample: EncodedSample) -> Picture:
    """Picture some validation images above what the network makes of them."""
    batch = probe.first_samples(_GALLERY)
    originals = batch[field.port]
    stacks = np.stack([originals, probe.value(output, batch).reshape(originals.shape)])
    return Picture("gallery", stacks, 0, labels=("Original", "Reconstruction"), black_and_white=_span(originals))


def generated(probe: ActivationProbe, path: str, sample: EncodedSample) -> Picture:
    """Picture images made from the graph's noise or from normal draws of the code. The draws stay the same."""
    batch, output = probe.first_samples(_GENERATED), probe.output(path)
    if code := variational_code(probe, output):
        codes = random.normal(0, "code", code.type.size(_GENERATED)).reshape(_GENERATED, -1)
        images = _decode(probe, output, code, codes, batch)
    else:
        rows = np.arange(_GENERATED)
        images = probe.value(output, {port: values[rows % len(values)] for port, values in batch.items()})
    return Picture("image", images, 0, note="Generated from fixed random latent codes")


def _outputs_picture(autoencoder: Autoencoder, outputs: NDArray[Any], labels: tuple[str, ...]) -> Picture:
    """As images if they are such, and otherwise as the rows of a matrix. The first is an original."""
    field = autoencoder.field
    if field and field.is_picture:
        images = outputs.reshape(-1, *field.shape)
        return Picture("image", images, 0, labels=labels, black_and_white=_span(images[0]))
    names = tuple(field.feature_names) if field and len(field.shape) == 1 else ()
    most = DETAIL["bars"]
    return Picture("matrix", outputs[:, :most], 0, names[:most], labels, axes=("Feature", "Output"), quantity="Value")


def _flat(probe: ActivationProbe, value: Value, batch: Arrays) -> NDArray[Any]:
    values = probe.value(value, batch)
    return values.reshape(len(values), -1)


def decoded(probe: ActivationProbe, autoencoder: Autoencoder, focus: Focus, sample: EncodedSample) -> Picture:
    """Picture the sample beside what its code gives with the entries that the user has moved."""
    code = autoencoder.code
    codes = probe.cached_for_weights("codes", code, lambda: _flat(probe, code, probe.first_samples(_RANGE_SAMPLES)))
    (own,) = _flat(probe, autoencoder.code, sample.batch)
    moved = own.copy()
    for entry, value in focus.code:
        if entry < len(moved):  # A live edit may have made the code shorter.
            moved[entry] = value
    entries = np.sort(np.argsort(-codes.std(axis=0), kind="stable")[:_MAX_SLIDERS]).tolist()
    reached = np.concatenate([codes, [own, moved]])
    low, high = reached.min(axis=0).tolist(), reached.max(axis=0).tolist()
    sliders = tuple(Slider(entry, float(moved[entry]), low[entry], high[entry]) for entry in entries)
    outputs = _decode(probe, autoencoder.output, autoencoder.code, moved[None], sample.batch).reshape(1, -1)
    original = _flat(probe, autoencoder.original, sample.batch)
    picture = _outputs_picture(autoencoder, np.concatenate([original, outputs]), ("Original", "Decoded"))
    note = (
        f"Sliders for the {len(entries)} of {len(own):,} latent dimensions that vary most"
        if len(entries) < len(own)
        else ""
    )
    return replace(picture, sliders=sliders, note=note)


def walk(probe: ActivationProbe, autoencoder: Autoencoder, focus: Focus, sample: EncodedSample) -> Picture:
    """Decode the codes along the straight line from the watched sample's to another's."""
    place = focus.walk_to % len(probe.order)
    ends = sample.batch, probe.setup.data.validation.take(probe.order[place : place + 1])
    start, end = (_flat(probe, autoencoder.code, batch) for batch in ends)
    shares = np.linspace(0, 1, _WALK_STEPS)
    codes = (start + shares[:, None] * (end - start)).astype(start.dtype)
    outputs = _decode(probe, autoencoder.output, autoencoder.code, codes, sample.batch).reshape(len(codes), -1)
    first, last = (_flat(probe, autoencoder.original, batch) for batch in ends)
    labels = ("From", *(f"{100 * share:.0f} %" for share in shares), "To")
    picture = _outputs_picture(autoencoder, np.concatenate([first, outputs, last]), labels)
    return replace(picture, note=f"Linear interpolation in latent space, to sample {place + 1}")
