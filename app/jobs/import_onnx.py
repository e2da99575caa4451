"""Importing an ONNX file as a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from ...nodes.lowering import analyze_fitted
from ...nodes.storage.file_names import PathLike
from ..models.model_file import check_model_output
from ..models.onnx_import.importing import import_model
from .runner import job


class TensorSummary(TypedDict):
    """An input or an output of an ONNX file."""

    name: str
    shape: str
    layout: str
    type: str


class ImportOnnxResult(TypedDict):
    """What `import_onnx` returns."""

    model: str | None
    nodes: int
    parameters: int
    inputs: list[TensorSummary]
    outputs: list[TensorSummary]
    max_difference: float | None
    """As a share of the output's scale."""
    notices: list[str]
    unchecked: NotRequired[str]


@job("Importing")
def import_onnx(
    path: PathLike,
    output: PathLike | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    pixels: str = "unit",
) -> ImportOnnxResult:
    """Import an ONNX file as an editable model, and verify it against onnxruntime on random input.

    Args:
        path: The ONNX file.
        output: Where to save the model. By default it is only verified.
        shapes: Shapes for inputs with dynamic axes, batch included, by name: `{"image": [1, 3, 224, 224]}`.
        pixels: The pixel range that the network expects: "unit" is 0 to 1, "signed" −1 to 1, and "raw" 0 to 255.

    Returns:
        The path of the `model`, the numbers of its `nodes` and `parameters`, its `inputs` and `outputs`, `notices`, and
        its `max_difference` from the original. If it could not be verified, that is None and `unchecked` says why.

    Raises:
        GradwireError: If the file has operators that cannot be imported, or the model differs from the original.

    Example:
        >>> result = api.import_onnx("resnet18.onnx", "resnet18.gwmodel")  # doctest: +SKIP
    """
    if output is not None:
        check_model_output(Path(output))
    found = import_model(Path(path), shapes, pixels)
    model, conversion = found.model, found.conversion
    if output is not None:
        model.save(output)
    inputs, outputs = (
        [TensorSummary(name=one.name, shape=one.text, layout=one.layout, type=one.dtype) for one in tensors.values()]
        for tensors in (conversion.inputs, conversion.outputs)
    )
    result: ImportOnnxResult = {
        "model": None if output is None else str(output),
        "nodes": len(model.graph.nodes),
        "parameters": analyze_fitted(model.graph, model.schema, training=False).parameters,
        "inputs": inputs,
        "outputs": outputs,
        "max_difference": found.difference,
        "notices": found.notices,
    }
    if found.unchecked:
        result["unchecked"] = found.unchecked
    return result
