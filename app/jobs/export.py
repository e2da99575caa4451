"""Exporting a network, and verifying the export against the engine."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from ...engine.errors import GradwireError
from ...nodes.document import Graph, folder_of
from ...nodes.exchange.verify import TOLERANCE
from ...nodes.numerals import number_text
from ...nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX, PathLike
from ..authoring.graphs import copy_of, set_settings
from ..data_paths.folder_names import with_clean_texts
from ..data_paths.overwrite_check import protect_data
from ..export.formats import FORMATS, Format
from ..export.request import ExportCheck, ExportRequest
from ..export.run_choice import as_drawn_now, choose_run, model_of
from ..export.staging import staged
from ..models.onnx_import.importing import ONNX_SUFFIX
from ..runs.lookup import find_run
from ..runs.run_folder import RunFolder
from .model import Subject, open_subject
from .runner import job


class ExportResult(TypedDict):
    """What `export` returns."""

    files: list[str]
    notices: list[str]
    run: NotRequired[str]
    max_difference: NotRequired[float | None]
    """As a share of the output's scale."""
    unchecked: NotRequired[str]


def _check_name(kind: Format, output: Path) -> None:
    """A slip in the name must not cost the user's data or model, or give a file that passes for another kind."""
    if not kind.suffix or (suffix := output.suffix.lower()) == kind.suffix:
        return
    advice = f"Choose a name that ends in {kind.suffix}."
    if os.path.isfile(output):  # noqa: PTH113 (Path.is_file raises if access is denied)
        raise GradwireError(f"{output} exists and is another kind of file, so it is not overwritten. {advice}")
    if suffix and suffix in (GRAPH_SUFFIX, MODEL_SUFFIX, *(other.suffix for other in FORMATS.values())):
        raise GradwireError(f"{output} is the name of another kind of file. {advice}")


def _run_to_export(graph: Graph, source: Path | None, kind: Format) -> tuple[RunFolder | None, list[str]]:
    """Choose the run for a graph that was given none, with notices. Only a bundle may go without the one it had."""
    choice = choose_run(graph, source)
    if not choice.obstacle:
        return choice.run, choice.notices
    if kind.predicts:
        raise choice.refusal()
    return None, [f"{choice.obstacle} The bundle has the current graph, without trained weights."]


@job("Exporting")
def export(
    subject: Subject,
    to: str,
    output: PathLike,
    *,
    run: PathLike | None = None,
    untrained: bool = False,
    plain: bool = False,
    with_data: bool | None = None,
    with_weights: bool = True,
    settings: Mapping[str, Any] | None = None,
    name: str = "",
) -> ExportResult:
    """Write a network as ONNX, code, a figure, a report or a bundle.

    ONNX, PyTorch code and the NumPy predictor are verified on samples. If their outputs differ from Gradwire's, or
    anything else fails, nothing is written.

    Args:
        subject: A graph or a model, or the path of one. A graph gets the best weights of its latest run.
        to: The format: "onnx", "pytorch", "numpy", "svg", "pdf", "png", "report" or "bundle".
        output: The file to write or, for "pytorch" and "numpy", the folder.
        run: The run to export: its number, name or folder. By default, the latest.
        untrained: Whether to export a graph with its initial weights instead of a run's.
        plain: Whether ONNX is to take and give only float32, with the labels in its metadata, as OpenCV needs.
        with_data: Whether to include rows of data. By default a bundle has them, and PyTorch code and a report do not.
        with_weights: Whether a bundle gets trained weights.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        name: The network's name in the export. By default, that of its file.

    Returns:
        The `files` that were written, `notices`, and the `run` whose weights were taken, if any. A format that predicts
        has its `max_difference` from the engine. If it could not be verified, that is None and `unchecked` says why.

    Raises:
        GradwireError: If the network cannot be written in that format, or the export differs from the engine.

    Example:
        >>> api.export("penguins.gwmodel", "onnx", "penguins.onnx")["max_difference"] < 1e-4
        True
    """
    if to not in FORMATS:
        raise GradwireError(f'There is no format "{to}". Choose one of {", ".join(FORMATS)}.')
    if plain and to != "onnx":
        raise GradwireError("Only ONNX can be plain. Export --to onnx, or leave out --plain.")
    if isinstance(subject, str | os.PathLike) and Path(subject).suffix.lower() == ONNX_SUFFIX:
        raise GradwireError(f"{subject} is an ONNX file. Make a model of it with gradwire import, and export that.")
    kind, output = FORMATS[to], Path(output)
    graph, model, source = open_subject(subject)
    if source and output.resolve() == source.resolve():
        raise GradwireError(f"{output} is what you are exporting. Choose another name.")
    _check_name(kind, output)
    if untrained and (model or run):
        given = "A model" if model else "A run"
        raise GradwireError(f"{given} has trained weights. Give a graph and no --run, or leave out --untrained.")
    protect_data(output, graph)
    notices: list[str] = []
    chosen = None
    if run and to != "report":
        if model:
            raise GradwireError("A model has its own weights. Give the run's graph instead, or leave out --run.")
        chosen = find_run(run, source)
    elif not model and not untrained and (kind.predicts or (to == "bundle" and with_weights)):
        chosen, notices = _run_to_export(graph, source, kind)
    if chosen:
        model, about_weights = model_of(chosen, graph, settings or {})
        if to == "bundle":
            model = as_drawn_now(model, graph)
        if kind.predicts or (to == "bundle" and with_weights):
            notices += about_weights
        graph = copy_of(model.graph)
    if settings:
        set_settings(graph, settings)
        if model:
            model.analyze(graph)
    if chosen or settings:  # They may name other data.
        protect_data(output, graph)
    graph = with_clean_texts(graph)
    if model:
        model = replace(model, graph=graph)
    request = ExportRequest(
        graph,
        model,
        name or (source or output).stem,
        source,
        run=Path(run) if run else None,
        with_data=with_data,
        with_weights=with_weights,
        format=to,
        untrained=untrained,
        plain=plain,
        folder=folder_of(output),
    )
    files: list[Path] = []
    with staged(output, files, folder=not kind.suffix) as draft:
        verified: ExportCheck = import_module(f"..export.{kind.module}", __package__).write(request, draft)
        if verified.difference is not None and not verified.difference <= TOLERANCE + verified.rounding:
            raise GradwireError(
                f"The {kind.title} export's outputs differ from Gradwire's by {number_text(verified.difference, 2)} "
                f"relative to their scale, where {number_text(TOLERANCE)} is allowed, so nothing was written. Very "
                "large weights can cause that. Otherwise this is a bug in Gradwire: try another format, and report it "
                "with the graph."
            )
    if kind.predicts and request.has_starting_weights:
        notices.append("The graph is untrained, so the export has its initial weights.")
    result: ExportResult = {"files": list(map(str, files)), "notices": notices + verified.notices}
    if chosen:
        result["run"] = str(chosen.path)
    if kind.predicts:
        result["max_difference"] = verified.difference
    if verified.unchecked:
        result["unchecked"] = verified.unchecked
    return result
