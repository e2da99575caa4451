"""The commands that take networks out and bring them in."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..application import app, running_job, show, terminable
from ..options import (
    AsJson,
    Assignments,
    file_argument,
    parse_assignments,
)

if TYPE_CHECKING:
    from ...jobs.export import ExportResult
    from ...jobs.import_onnx import ImportOnnxResult


class ExportFormat(StrEnum):
    """The choices of `--to`."""

    onnx = "onnx"
    pytorch = "pytorch"
    numpy = "numpy"
    svg = "svg"
    png = "png"
    pdf = "pdf"
    report = "report"
    bundle = "bundle"


@app.command()
def export(
    subject: Annotated[Path, file_argument("GRAPH|MODEL", "What to export.")],
    to: Annotated[ExportFormat, typer.Option(help="The format.")],
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="PATH", help="The file to write, or the folder for pytorch and numpy."),
    ],
    run: Annotated[
        str | None,
        typer.Option(
            "--run", metavar="RUN", help="The run to export: its number, name or folder. By default, the latest."
        ),
    ] = None,
    untrained: Annotated[
        bool, typer.Option("--untrained", help="Export the graph with its initial weights instead of a run's.")
    ] = False,
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Have ONNX take and give only float32, as OpenCV and TensorRT need."),
    ] = False,
    data: Annotated[
        bool | None,
        typer.Option(
            "--with-data/--no-data",
            help="Include rows of data. By default a bundle has them, and PyTorch code and a report do not.",
            show_default=False,
        ),
    ] = None,
    weights: Annotated[bool, typer.Option(help="Include the trained weights in a bundle.")] = True,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The network's name. By default, the file's name.")] = "",
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Export a network as ONNX, code, a figure, a report or a bundle, and verify its outputs."""
    with running_job(as_json), terminable():
        from ... import api

        settings = parse_assignments(assignments)
        result = api.export(
            subject,
            to.value,
            output,
            run=run,
            untrained=untrained,
            plain=plain,
            with_data=data,
            with_weights=weights,
            settings=settings,
            name=name,
        )
    show(result, as_json, export_text)


def export_text(result: "ExportResult") -> str:
    """Say what was written, and how closely it agrees with the engine."""

    lines = [f"Wrote {file}" for file in result["files"]]
    if len(lines) > 10:
        lines = [f"Wrote {len(lines)} files in {os.path.commonpath(result['files'])}"]
    if (difference := result.get("max_difference")) is not None:
        lines.append(f"Its outputs differ from Gradwire's by {difference:.1e}, relative to their scale.")
    if "unchecked" in result:
        lines.append(f"It could not be checked. {result['unchecked']}")
    return "\n".join(lines)


class PixelsChoice(StrEnum):
    """The choices of `--pixels`."""

    unit = "unit"
    signed = "signed"
    raw = "raw"


def _shapes(written: list[str]) -> dict[str, list[int]]:
    shapes = {}
    for text in written:
        name, _, sizes = text.rpartition("=")
        if not re.fullmatch(r"(N|[1-9]\d{0,8})([x×,](N|[1-9]\d{0,8}))*", sizes):
            raise typer.BadParameter(f'"{text}" is not a shape. Write sizes such as 1x3x224x224.', param_hint="--shape")
        shapes[name] = [int(size) for size in re.split("[x×,]", sizes.replace("N", "1"))]
    return shapes


@app.command("import")
def import_onnx(
    file: Annotated[Path, file_argument("FILE.onnx", "What to import.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]SIZES", help="The shape of an input with dynamic axes, such as 1x3x224x224. Repeatable."
        ),
    ] = None,
    pixels: Annotated[
        PixelsChoice, typer.Option(help="The pixel range that the network expects: 0 to 1, −1 to 1, or 0 to 255.")
    ] = PixelsChoice.unit,
    as_json: AsJson = False,
) -> None:
    """Import an ONNX file as an editable model, and verify it against onnxruntime."""
    shapes = _shapes(shape or [])
    with running_job(as_json):
        from ... import api

        result = api.import_onnx(file, output, shapes=shapes, pixels=pixels.value)
    show(result, as_json, import_onnx_text)


def import_onnx_text(result: "ImportOnnxResult") -> str:
    """Describe the imported model, and how closely it agrees with the original."""
    from ..text_output import table_text

    rows = [
        [title, tensor["name"], tensor["shape"], tensor["type"]]
        for title, tensors in (("Input", result["inputs"]), ("Output", result["outputs"]))
        for tensor in tensors
    ]
    verdict = (
        f"It could not be checked. {result['unchecked']}"
        if result["max_difference"] is None
        else f"Its outputs differ from onnxruntime's by {result['max_difference']:.1e}, relative to their scale."
    )
    counts = f"{result['nodes']:,} nodes and {result['parameters']:,} parameters"
    return "\n".join([f"Wrote {result['model']}, with {counts}.", table_text(rows, left=4), verdict])
