"""Making a model of an ONNX file, and checking it against the original."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ....engine.errors import GradwireError
from ....engine.training import Snapshot
from ....nodes.data.sources.described import DescribedSource, PixelRange
from ....nodes.document import Graph, configure, graph_text, graph_to_data
from ....nodes.lowering import analyze_fitted, source_of
from ....nodes.numerals import number_text
from ....nodes.runtime.progress import Cancelled, report_progress
from ....nodes.runtime.wording import listed
from ....nodes.storage import paths
from ....nodes.storage.file_names import MODEL_SUFFIX, portable_name
from ....nodes.storage.files import writing
from ...authoring.graphs import copy_of
from ..model_file import TrainedModel, first_misfit
from .adaptation import awaits_data

if TYPE_CHECKING:
    from ....nodes.exchange.onnx_in import Conversion, OnnxFile

ONNX_SUFFIX = ".onnx"

_CLOSE, _CLOSE_FOR_HALF = 1e-4, 1e-2
_LISTED_CLASSES = 30
_ROUNDING = 10
"""Up to this many times those, a difference can be the original's own rounding."""


@dataclass(frozen=True)
class ImportedModel:
    """An ONNX file as a model, with its `difference` from the original or the reason why it is `unchecked`."""

    model: TrainedModel
    conversion: Conversion
    difference: float | None
    unchecked: str
    notices: list[str]
    is_restored: bool = False
    """Whether it is the very model that the file was exported from."""


def _model_of(conversion: Conversion) -> TrainedModel:
    source = source_of(conversion.graph)
    assert isinstance(source, DescribedSource)
    schema = source.schema()
    if name := first_misfit(analyze_fitted(conversion.graph, schema, training=False), conversion.weights):
        raise GradwireError(
            f"The ONNX file is damaged: the weights for {name} do not fit. Export or download it again."
        )
    return TrainedModel(conversion.graph, schema, Snapshot(conversion.weights))


def _attempt(original: OnnxFile, shapes: Mapping[str, Sequence[int]], pixels: str, batched: bool) -> ImportedModel:
    from ....nodes.exchange.onnx_in import convert, fixed_batch
    from .verify import Unchecked, difference_from

    report_progress("Converting", 1, 4)
    with np.errstate(all="ignore"):  # Weights that are not finite are refused at the end.
        conversion = convert(original, shapes, batched=batched, pixels=pixels)
    model, notices = _model_of(conversion), list(conversion.notices)
    if not batched:
        notices.append(
            "The inputs have no batch axis of independent samples, so each whole input is treated as one sample."
        )
    report_progress("Checking", 2, 4)
    try:
        difference = difference_from(original, conversion, model)
    except Unchecked as reason:
        if batched and fixed_batch(original) not in (0, 1):  # Only a run shows whether that axis is a batch.
            with suppress(GradwireError):
                return _attempt(original, shapes, pixels, False)
        return ImportedModel(model, conversion, None, str(reason), notices)
    close = _CLOSE_FOR_HALF if original.is_half else _CLOSE
    if not difference <= close * _ROUNDING:
        amount = (
            f"by {number_text(difference, 2)} relative to the output's scale"
            if math.isfinite(difference)
            else "in shape"
        )
        raise GradwireError(
            f"The import of {original.name} differs from the original {amount}, so it is not kept. A network that "
            "mixes the samples of a batch causes that: export it with a batch of 1. Otherwise this is a bug in "
            "Gradwire, so report it with the file."
        )
    if difference > close:
        notices.append(
            f"It differs from the original by more than {number_text(close)}. Rounding errors can be that large in a "
            "deep network."
        )
    return ImportedModel(model, conversion, difference, "", notices)


def _with_or_without_batch(original: OnnxFile, shapes: Mapping[str, Sequence[int]], pixels: str) -> ImportedModel:
    from ....nodes.exchange.onnx_in import Unsupported, fixed_batch

    batch = fixed_batch(original)
    try:
        return _attempt(original, shapes, pixels, batch is not None)
    except GradwireError as error:
        if not batch or batch == 1 or isinstance(error, Cancelled):
            raise
        try:  # A fixed first axis need not be a batch.
            return _attempt(original, shapes, pixels, False)
        except GradwireError as second:
            raise second if isinstance(second, Unsupported) and not isinstance(error, Unsupported) else error from None


def _own_export(original: OnnxFile, path: Path) -> ImportedModel | None:
    """Return the model that a plain export holds, unless another program has changed the file."""
    from ....nodes.exchange.onnx_in import Conversion
    from .own_exports import conventions_of, difference_from_model, embedded_model

    if (model := embedded_model(original, path)) is None:
        return None
    report_progress("Checking", 2, 4)
    if not (difference := difference_from_model(original, model)) <= _CLOSE:
        return None
    graph = original.model.graph
    conversion = Conversion(model.graph, model.weights, conventions_of(graph.input), conventions_of(graph.output), [])
    notice = "It is a plain export of Gradwire's, so the model has its original graph and preprocessing."
    return ImportedModel(model, conversion, difference, "", [notice], is_restored=True)


def import_model(path: Path, shapes: Mapping[str, Sequence[int]] | None = None, pixels: str = "unit") -> ImportedModel:
    """Convert an ONNX file, and compare the result with the original.

    `shapes` settles the inputs whose sizes the file leaves open, and `pixels` names the range of its images.
    """
    from ....nodes.exchange.onnx_in import keep_rows, read_onnx, scores_of
    from .own_exports import takes_raw_pixels

    if pixels not in get_args(PixelRange):
        raise GradwireError(f'pixels is "{pixels}". Choose one of {", ".join(get_args(PixelRange))}.')
    report_progress("Reading", 0, 4)
    original = read_onnx(path)
    if restored := _own_export(original, path):
        return restored
    scores = scores_of(original)
    keep_rows(scores.file)
    found = _with_or_without_batch(scores.file, shapes or {}, "raw" if takes_raw_pixels(original) else pixels)
    if scores.dropped:
        found.notices.append(
            f"The imported network outputs the scores, and leaves out the predicted label: {listed(scores.dropped, 3)}."
        )
    if scores.classes and [one.sizes for one in found.conversion.outputs.values()] == [(len(scores.classes),)]:
        order = f"The scores are those of these classes, in this order: {listed(scores.classes, _LISTED_CLASSES)}."
        found.notices.append(order)
        graph, (output,) = found.model.graph, found.conversion.outputs
        graph.apply(configure(graph, output, {"classes": scores.classes}))
        graph.description += f" {order}"
    return found


def store_model(model: TrainedModel, name: str) -> Path:
    """Save a model in the user's data folder. Graphs go on naming the file, so another model never replaces it."""
    digest = hashlib.sha256(graph_text(model.graph).encode())
    for values in model.weights.values():
        digest.update(values.tobytes())
    path = paths.imports() / f"{portable_name(name, 40)}-{digest.hexdigest()[:12]}{MODEL_SUFFIX}"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    model.save(path)
    return path


def start_from(graph: Graph, model: Path) -> None:
    """Have a graph's runs start from the weights in a model file."""
    graph.apply(configure(graph, None, {"start_from": str(model.absolute())}))


@dataclass(frozen=True)
class ImportedGraph:
    """An import without its weights, which is small enough to send to another process."""

    graph_data: dict[str, Any]
    difference: float | None
    unchecked: str
    notices: list[str]
    restored: Path | None
    """The file of the model that was exported, if it was restored."""


def open_onnx(path: Path) -> ImportedGraph:
    """Convert an ONNX file to a graph to edit, whose runs start from its weights."""
    found = import_model(path)
    graph = copy_of(found.model.graph)
    start_from(graph, stored := store_model(found.model, path.stem))
    restored = stored if found.is_restored and not awaits_data(graph) else None
    return ImportedGraph(graph_to_data(graph), found.difference, found.unchecked, found.notices, restored)
