"""Opening an ONNX file, and giving its network data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ....nodes.document import Edit, graph_from_data, graph_text
from ....nodes.library import REGISTRY
from ....nodes.numerals import number_text
from ....nodes.runtime.progress import Cancelled
from ...authoring.graphs import copy_of
from ...jobs.child_process import run_in_child
from ...jobs.runner import Request
from ...models.onnx_import.adaptation import adaptation
from ...models.onnx_import.importing import ImportedGraph, open_onnx
from ..state.document import Document
from ..state.preferences import Preferences

NEXT_STEP = "To fine-tune it, drop your data on the window."


class Importer:
    """Imports ONNX files in the background, and adapts an imported network to the user's data."""

    def __init__(
        self,
        document: Document,
        preferences: Preferences,
        make_room: Callable[[bool], Document | None],
        show_error: Callable[[str], object],
        open_model: Callable[[Path, Path, bool], object],
    ) -> None:
        """`make_room` gets the `beside` of `open`, and returns the document to open the graph in, or None to cancel.

        `open_model` gets the file of a model that has been restored, the ONNX file that held it, and `beside`.
        """
        self._document, self._preferences = document, preferences
        self._make_room, self._show_error, self._open_model = make_room, show_error, open_model

    def open(self, path: Path, *, beside: bool = False) -> None:
        """Import a file and show its graph. With `beside`, a graph that is open here stays open."""
        work = partial(run_in_child, Request(open_onnx, path), "import", "Reading")
        self._document.background.submit("import", work, partial(self._show, path, beside))

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self._show_error(str(error))

    def _show(self, path: Path, beside: bool, found: ImportedGraph | Exception) -> None:
        if isinstance(found, Exception):
            self._failed(found)
            return
        if found.restored:
            self._open_model(found.restored, path, beside)
            return
        if (document := self._make_room(beside)) is None:
            return
        document.open(graph_from_data(found.graph_data, REGISTRY), name=path.stem)
        self._preferences.add_recent(path)
        verdict = (
            f"It could not be checked. {found.unchecked}"
            if found.difference is None
            else (
                f"Its outputs differ from the original's by {number_text(found.difference, 1)}, relative to their "
                "scale."
            )
        )
        document.informed.emit(" ".join([f"Imported {path.name}.", verdict, *found.notices, NEXT_STEP]))

    def give_data(self, data: Path) -> None:
        """Add a data node, a head and a loss for this data to an imported network, as one undo step."""
        graph = self._document.graph
        work, done = partial(adaptation, copy_of(graph), data), partial(self._adapt, graph_text(graph))
        self._document.background.submit("starter", work, done)

    def _adapt(self, asked_for: str, edit: Edit | Exception) -> None:
        document = self._document
        if isinstance(edit, Exception):
            self._failed(edit)
        elif graph_text(document.graph) != asked_for:
            document.refused.emit("The graph has changed while the data was read. Drop the data again.")
        else:
            document.go("")
            if document.do("add the data", edit):
                document.informed.emit(
                    "The network now has your data, a head for its target, and a loss. Check that the normalisation "
                    "is the one that it was trained with, and press Train."
                )
                document.data_opened.emit()
