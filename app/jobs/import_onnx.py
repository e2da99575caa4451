"""One import, from reading the file to judging its check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...nodes.lowering import analyze_fitted
from ..authoring.graphs import PathLike
from ..models.model_file import check_model_output
from ..models.onnx_import.importing import imported


def import_onnx(
    path: PathLike,
    output: PathLike | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    pixels: str = "unit",
) -> dict[str, Any]:
    """Make a model of an ONNX file, run both on random input, and save the model at `output` if they agree.

    `shapes` settle free sizes, by input and with the batch. `pixels` is what the pixels of image files become when
    the model predicts: unit, signed or raw.
    """
    if output is not None:
        check_model_output(Path(output))
    found = imported(Path(path), shapes, pixels)
    model, conversion = found.model, found.conversion
    if output is not None:
        model.save(output)
    ends = {
        title: [{"name": one.name, "shape": one.text, "layout": one.layout, "type": one.dtype} for one in ones.values()]
        for title, ones in (("inputs", conversion.inputs), ("outputs", conversion.outputs))
    }
    return {
        "model": None if output is None else str(output),
        "nodes": len(model.graph.nodes),
        "parameters": analyze_fitted(model.graph, model.schema, training=False).parameters,
        **ends,
        "max_difference": found.difference,
        "notices": found.notices,
    } | ({"unchecked": found.unchecked} if found.unchecked else {})
