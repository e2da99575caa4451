"""Exporting from the window. The job runs in a child process, so the window stays free."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtWidgets import QWidget

from ....nodes.numerals import number_text
from ....nodes.runtime.progress import Cancelled, report_progress
from ....nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX
from ...authoring.graphs import save_graph
from ...export.formats import FORMATS
from ...jobs.child_process import run_in_child
from ...jobs.export import ExportResult, export
from ...jobs.runner import Request
from ...runs.latest_run import latest_run
from ...runs.run_folder import RunFolder
from ..state.document import Document
from ..state.run_session import RunSession
from ..widgets.dialogs import ask_choice, ask_path

_DATA_QUESTIONS = {
    "pytorch": (
        "Include your data in the folder? The training script can then read it, and so can anyone who gets the code."
    ),
    "report": "Should the report show rows of your data, such as the samples with the largest errors?",
}
_ONNX_QUESTION = (
    "Which program will run the ONNX file?\n\n"
    "ONNX Runtime: the file takes your columns as they are, and gives the predicted label.\n\n"
    "OpenCV or TensorRT: a plain file, which takes and gives only float32 tensors. The labels are in its metadata."
)
_USUAL_SECONDS = 4

_Stored = tuple[str, RunFolder | Path]
"""What to call some stored weights, and the run or the model file that has them."""


@dataclass(frozen=True)
class _Options:
    """The arguments of the export job that the user chooses."""

    with_data: bool | None = None
    with_weights: bool = True
    run: Path | None = None
    plain: bool = False


_CONTENTS = {
    "Graph, data and weights": _Options(),
    "Graph and weights": _Options(with_data=False),
    "Graph and data": _Options(with_weights=False),
    "Graph only": _Options(with_data=False, with_weights=False),
}


def _run(request: Request[ExportResult], stage: str, scratch: TemporaryDirectory[str]) -> ExportResult:
    started = time.monotonic()

    def show_time(*_: object) -> None:
        seconds = time.monotonic() - started
        report_progress(stage, seconds, seconds + _USUAL_SECONDS)  # The job's own stages do not tell how long it takes.

    with scratch:
        return run_in_child(request, "export", stage, show_time)


def may_give_up_exports(session: RunSession) -> bool:
    """Return whether the window may close, asking first if exports or predictions are still being written."""
    names = " and ".join(file.name for file in session.job_queue.unfinished)
    question = f"Gradwire is still writing {names}. Closing the window cancels that."
    return not names or ask_choice(question, ["Close anyway"], careful=True) == 0


class Exporter:
    """Asks what to export and where, and runs the export job. `opened_model` is the model that the graph came from."""

    def __init__(self, parent: QWidget, document: Document, session: RunSession, opened_model: Path | None) -> None:
        self._parent, self._document, self._session = parent, document, session
        self._opened_model = opened_model

    def _ask_path(self, to: str) -> Path | None:
        document, kind = self._document, FORMATS[to]
        start = document.folder / f"{document.name}{kind.suffix or f'_{to}'}"
        pattern = f"{kind.title} (*{kind.suffix})" if kind.suffix else ""
        title = f"Export: {kind.title}" if kind.suffix else f"Export: {kind.title}, as a new folder"
        return ask_path(self._parent, title, start, pattern, save_as=kind.suffix, new_folder=not kind.suffix)

    def _latest_run(self, *, diverged_too: bool = False) -> RunFolder | None:
        document = self._document
        latest = latest_run(document.graph, document.path, diverged_too=diverged_too) if document.path else None
        return latest.folder if latest else None

    def _stored(self) -> _Stored | None:
        """Return the stored weights that a window with no run can export, if there are any."""
        if self._session.state.run:
            return None
        if run := self._latest_run():
            return run.title, run
        opened = self._opened_model
        return (opened.name, opened) if opened else None

    def _ask_options(self, to: str, *, has_weights: bool) -> _Options | None:
        """Ask what a format should include. Return None if the user cancels."""
        run = self._session.state.run
        if to == "bundle":
            offered = [title for title in _CONTENTS if has_weights or "weights" not in title]
            question = "What goes into the bundle?"
            if run and self._session.live_edits.outdated:
                question += (
                    " The graph has changed since it was trained. A bundle with weights contains the graph as it was "
                    "trained."
                )
            chosen = ask_choice(question, offered)
            return None if chosen is None else _CONTENTS[offered[chosen]]
        if to == "onnx":
            chosen = ask_choice(_ONNX_QUESTION, ["ONNX Runtime", "OpenCV or TensorRT"])
            return None if chosen is None else _Options(plain=bool(chosen))
        if to not in _DATA_QUESTIONS:
            return _Options()
        if (chosen := ask_choice(_DATA_QUESTIONS[to], ["Without the data", "With the data"])) is None:
            return None
        options = _Options(with_data=bool(chosen))
        if to == "report" and run:
            return replace(options, run=run.folder)
        if to == "report" and (latest := self._latest_run(diverged_too=True)):
            return replace(options, run=latest.path)
        return options

    def export(self, to: str) -> None:
        """Export to one of `FORMATS`: the model that is best on validation if there is one, and else the graph."""
        document, kind = self._document, FORMATS[to]
        if not document.graph.nodes:
            document.refused.emit("There is nothing to export yet. Add some nodes, or start from a template.")
            return
        stored = self._stored() if kind.predicts or to == "bundle" else None
        if stored and kind.predicts:
            question = f"Export the trained network of {stored[0]}, or the current graph with untrained weights?"
            if (chosen := ask_choice(question, ["Trained", "Untrained"])) is None:
                return
            stored = None if chosen else stored
        has_weights = bool(self._session.state.run or stored)
        if self._session.state.run and self._session.live_edits.outdated and kind.predicts:
            question = (
                "The graph has changed since it was trained. Export the network as it was trained, or the current "
                "graph with untrained weights?"
            )
            if (chosen := ask_choice(question, ["As trained", "Current graph"])) is None:
                return
            has_weights = not chosen
        if kind.predicts and not has_weights and not document.can_predict():
            document.refused.emit("The graph has errors, so it cannot predict. F8 lists them.")
            return
        if (options := self._ask_options(to, has_weights=has_weights)) is None or (path := self._ask_path(to)) is None:
            return
        weighted = has_weights and (kind.predicts or (to == "bundle" and options.with_weights))
        self._start(to, path, options, stored if weighted else None, is_live=weighted and not stored)

    def _start(self, to: str, path: Path, options: _Options, stored: _Stored | None, *, is_live: bool) -> None:
        """Export with `stored` weights, or with the present run's if `is_live`, or else with none."""
        document, weights = self._document, "."
        scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        subject = given = Path(scratch.name, f"network{MODEL_SUFFIX if is_live else GRAPH_SUFFIX}")
        if stored:
            title, holder = stored
            weights = f", with the weights of {title}."
            if isinstance(holder, RunFolder):
                options = replace(options, run=holder.path)
            else:
                given = holder
        differs = ""
        if self._session.live_edits.outdated:
            differs = " The graph has changed since then, so the export uses the run's graph."
        request = Request(
            export,
            given,
            to,
            path,
            run=options.run,
            plain=options.plain,
            with_data=options.with_data,
            with_weights=options.with_weights,
            name=document.name,
        )

        def start(weights: str) -> None:
            work = partial(_run, request, f"Exporting {path.name}", scratch)
            document.exports.submit(path, work, partial(self._show_result, path, weights))

        if is_live:
            viewed = self._session.state.stored

            def start_with(step: int) -> None:
                start(f", with the weights of {viewed.title if viewed else f'step {step:,}'}.{differs}")

            self._session.job_queue.save_for_export(subject, path, start_with)
        else:
            with document.showing_refusal():
                save_graph(document.graph, subject)
                start(weights)

    def _show_result(self, path: Path, weights: str, result: ExportResult | Exception) -> None:
        if isinstance(result, Cancelled):
            self._document.informed.emit(f"The export of {path.name} was cancelled.")
        elif isinstance(result, Exception):
            self._document.refused.emit(str(result))
        else:
            parts = [f"Wrote {path}{weights}"]
            if (difference := result.get("max_difference")) is not None:
                parts.append(
                    f"Its outputs differ from Gradwire's by {number_text(difference, 1)}, relative to their scale."
                )
            if "unchecked" in result:
                parts.append(f"It could not be checked. {result['unchecked']}")
            self._document.informed.emit(" ".join([*parts, *result["notices"]]))
