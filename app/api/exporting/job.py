"""One export, from choosing its format to judging its check."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ....nodes import home
from ....nodes.document import Graph
from ..graphs import GRAPH_SUFFIX, PathLike, set_settings
from ..importing import ONNX_SUFFIX, awaits_data
from ..models import MODEL_SUFFIX, Model, open_subject
from ..run_list import find_run
from ..steering.changes import chosen_since
from ..steering.run_folder import RunFolder
from .comparing import TOLERANCE
from .order import Order, Verdict
from .staging import staged


@dataclass(frozen=True)
class Format:
    title: str
    module: str
    """It has `write(order, path) -> Verdict`, and is imported when it is asked for."""
    suffix: str
    """Empty for a folder."""
    predicts: bool = False


FORMATS = {
    "onnx": Format("ONNX", "onnx_file", ".onnx", predicts=True),
    "pytorch": Format("PyTorch code", "torch_folder", "", predicts=True),
    "numpy": Format("NumPy predictor", "numpy_folder", "", predicts=True),
    "svg": Format("Figure (SVG)", "figure", ".svg"),
    "pdf": Format("Figure (PDF)", "figure", ".pdf"),
    "png": Format("Figure (PNG)", "figure", ".png"),
    "report": Format("Report", "report", ".html"),
    "bundle": Format("Bundle", "bundle", ".gwpack"),
}


def _check_name(kind: Format, output: Path) -> None:
    """A slip in the name must not cost the user's data or model, or give a file that passes for another kind."""
    if not kind.suffix or (suffix := output.suffix.lower()) == kind.suffix:
        return
    advice = f"Choose a name that ends in {kind.suffix}."
    if os.path.isfile(output):  # noqa: PTH113 (Path.is_file raises if access is denied)
        raise GradwireError(f"{output} exists and is another kind of file, so it is left alone. {advice}")
    if suffix and suffix in (GRAPH_SUFFIX, MODEL_SUFFIX, *(other.suffix for other in FORMATS.values())):
        raise GradwireError(f"{output} is the name of another kind of file. {advice}")


def export(
    subject: Graph | Model | PathLike,
    to: str,
    output: PathLike,
    *,
    run: PathLike | None = None,
    with_data: bool = True,
    with_weights: bool = True,
    settings: Mapping[str, Any] | None = None,
    name: str = "",
) -> dict[str, Any]:
    """Write a graph or a model in one of the formats onnx, pytorch, numpy, svg, pdf, png, report and bundle.

    The first three are run on samples beside the engine. If they differ, or anything else fails, nothing is written.
    `run` is the run that a report tells of; in the other formats, its graph and best weights stand in for a graph.
    A bundle may go without its data or its weights.
    """
    if to not in FORMATS:
        raise GradwireError(f'There is no format "{to}". Choose one of {", ".join(FORMATS)}.')
    if isinstance(subject, str | os.PathLike) and Path(subject).suffix.lower() == ONNX_SUFFIX:
        raise GradwireError(f"{subject} is an ONNX file. Make a model of it with gradwire import, and export that.")
    kind, output, (graph, model, source) = FORMATS[to], Path(output), open_subject(subject)
    if source and output.resolve() == source.resolve():
        raise GradwireError(f"{output} is what you are exporting. Choose another name.")
    _check_name(kind, output)
    notices: list[str] = []
    if run and to != "report":
        if model:
            raise GradwireError("A model has its own weights. Give the run's graph instead, or leave out --run.")
        present, (graph, model, _) = graph, open_subject(find_run(run, source).best_checkpoint())
        chosen = {key: value for key, value in chosen_since(present, graph).items() if key not in (settings or {})}
        notices += [f"{key} is {value}, as in the graph and not as in the run." for key, value in chosen.items()]
        settings = chosen | dict(settings or {})
    if settings:
        set_settings(graph, settings)
        if model:
            model._analyze(graph)
            model = Model(graph, model._schema, model._state)
    name = name or (source or output).stem
    order = Order(graph, model, name, source, Path(run) if run else None, with_data, with_weights, to)
    files: list[Path] = []
    with staged(output, files, folder=not kind.suffix) as draft:
        verdict: Verdict = import_module(f".{kind.module}", __package__).write(order, draft)
        if verdict.difference is not None and not verdict.difference <= TOLERANCE + verdict.rounding:
            raise GradwireError(
                f"The {kind.title} export differs from the engine by {verdict.difference:.2g} of the output's scale, "
                f"where {TOLERANCE:g} is allowed, so nothing was written. Very large weights can cause that. "
                "Otherwise it is a fault of ours: try another format, and send us the graph."
            )
    is_fresh = kind.predicts and not model and not awaits_data(graph)
    advice = " For trained ones, add --run last." * bool(source and RunFolder.all_in(home.runs_folder(source)))
    untrained = [f"The graph is untrained, so the export has its starting weights.{advice}"] * is_fresh
    result: dict[str, Any] = {"files": list(map(str, files)), "notices": notices + untrained + verdict.notices}
    if kind.predicts:
        result["max_difference"] = verdict.difference
    return result | ({"unchecked": verdict.unchecked} if verdict.unchecked else {})
