"""Opening and saving, with the dialogs that go with them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from ....engine.errors import GradwireError
from ....nodes.data.downloads import PUBLIC_SETS
from ....nodes.document import Graph, graph_from_data
from ....nodes.library import REGISTRY
from ....nodes.runtime.inputs import kind_of_file
from ....nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX
from ...authoring.graphs import save_graph
from ...data_paths.overwrite_check import protect_data
from ...jobs.model import open_subject
from ...jobs.new import new
from ...labelling.label_places import labels_following
from ...models.bundles.archive import BUNDLE_SUFFIX, is_bundle
from ...models.onnx_import.adaptation import awaits_data
from ...models.onnx_import.importing import ONNX_SUFFIX, start_from
from ...runs.lookup import graphs_around
from ...runs.relinking import relinked
from ...runs.run_folder import RunFolder
from ..state.document import Document
from ..state.preferences import Preferences
from ..state.run_session import RunSession
from ..state.starters import Starters
from ..state.stored_work import StoredWork
from ..state.study_controller import StudyController
from ..state.table_setup import TableSetup
from ..widgets.dialogs import DATA_PATTERN, ask_choice, ask_path
from .drop_data import DroppedData
from .import_onnx import NEXT_STEP, Importer
from .model_files import ModelFiles
from .windows import WindowList


class FilesOwner(Protocol):
    """What opening and saving need of the window that they belong to."""

    files: Files

    @property
    def shows_graph(self) -> bool:
        """Whether the window shows its graph, and not the welcome page."""

    def has_unsaved_work(self) -> bool:
        """Return whether the graph has unsaved edits, counting what is half typed in a field."""

    def open_another(self) -> FilesOwner:
        """Open a new window."""

    def show_runs(self) -> None:
        """Turn to the list of the graph's earlier runs."""


class OverwriteGuard(Protocol):
    """Knows of changes that other programs have made to the graph's file."""

    def overwrite_question(self, path: Path) -> str:
        """Return the question to ask before the graph is written to this path, or "" if there is none."""

    def allow_overwrite(self, path: Path) -> None:
        """Note that the user has chosen to overwrite the file."""


class Files:
    """Opens and saves the graph of one window, and asks before any work would be lost."""

    def __init__(
        self,
        document: Document,
        session: RunSession,
        study_controller: StudyController,
        *,
        parent: QWidget,
        owner: FilesOwner,
        window_list: WindowList,
        preferences: Preferences,
        guard: OverwriteGuard,
    ) -> None:
        self._document, self._session, self._study_controller = document, session, study_controller
        self._parent, self._owner, self._window_list = parent, owner, window_list
        self._preferences, self._guard = preferences, guard
        self.starters = Starters(document, self.may_leave, self._show_error)
        self.table_setup = TableSetup(document, self.starters)
        self.importer = Importer(document, preferences, self._make_room, self._show_error, self._open_restored)
        self.stored_work = StoredWork(document, session)
        self.model = ModelFiles(document, session, self.stored_work, parent, owner.show_runs)
        self._dropped = DroppedData(document, session, self.model.predict_file, self.starters.start_from)
        session.controller.may_drop_run = self._may_drop_run

    @property
    def opened_model(self) -> Path | None:
        """The model, or the bundle with weights, whose graph the document began as."""
        return self.stored_work.model

    def _show_error(self, text: str) -> None:
        self._ask(text, QMessageBox.StandardButton.Ok)

    def _ask(self, text: str, buttons: QMessageBox.StandardButton) -> int:
        box = QMessageBox(QMessageBox.Icon.Warning, "Gradwire", text, buttons, self._parent)
        box.setTextFormat(Qt.TextFormat.PlainText)
        answer = box.exec()
        box.deleteLater()
        return answer

    def has_unsaved_training(self) -> bool:
        """Return whether an untitled graph has runs or studies, which cannot be found again unless it is saved."""
        return self._session.own_runs.are_unsaved or self._study_controller.has_unsaved_study

    def may_write(self, output: Path) -> bool:
        """Return whether an output would leave the data of the graph and of its run intact. If not, say so."""
        graphs, run = [self._document.graph], self._session.state.run
        if run and run.folder:
            graphs += graphs_around(RunFolder.leniently(run.folder))
        elif run and run.stored:
            graphs.append(graph_from_data(run.stored.graph, REGISTRY))
        with self._document.showing_refusal():
            protect_data(output, *graphs)
            return True
        return False

    def _with_room(self, beside: bool) -> Files | None:
        """Return the files of the window that may take another graph, or None if the user would rather stay."""
        if beside and self._document.graph.nodes:
            return self._owner.open_another().files
        return self if self.may_leave() else None

    def _make_room(self, beside: bool) -> Document | None:
        return files._document if (files := self._with_room(beside)) else None

    def _open_restored(self, model: Path, export: Path, beside: bool) -> None:
        with self._document.showing_refusal():
            graph = open_subject(model)[0]
            if files := self._with_room(beside):
                files._show(export, graph, of_model=True, weights=model)

    def may_leave(self) -> bool:
        """Offer to save unsaved changes and trained weights. Return False if the user would rather stay."""
        if not self._may_drop_run():
            return False
        name = self._document.name
        if self.has_unsaved_training():
            question = f"“{name}” has been trained, and is not saved. Save it with its weights and curves?"
        elif not self._document.history.isClean():
            question = f"Save the changes to {name}?"
        else:
            return True
        button = QMessageBox.StandardButton
        answer = self._ask(question, button.Save | button.Discard | button.Cancel)
        return self.save() if answer == button.Save else answer == button.Discard

    def _may_drop_run(self) -> bool:
        if not self._session.state.weights_only_in_memory:
            return True
        question = "The run's folder could not be written, so its weights are only in this window."
        chosen = ask_choice(question, ["Save the model…", "Discard the weights"], careful=True)
        if chosen == 0:
            self.model.save(best=True)  # That may fail too, so the user goes on once it has succeeded.
        return chosen == 1

    def new(self, template: str | None = None) -> None:
        """Replace the graph by a template, or by an empty one."""
        if self.may_leave():
            self._document.open(new(template=template), name=template or "untitled")

    def new_from_data(self, folder: bool = False) -> None:
        """Ask for a data file or a folder, and open a starter network for it."""
        if path := ask_path(self._parent, "Choose your data", self._document.folder, DATA_PATTERN, folder=folder):
            self.starters.start_from(path)

    def download(self) -> None:
        """Ask for a public data set, download it, and open a starter network for it."""
        sets = "\n".join(f"{name}: {public.summary}." for name, public in PUBLIC_SETS.items())
        question = f"Fetch a public data set, and open a starter network for it.\n\n{sets}"
        if (chosen := ask_choice(question, list(PUBLIC_SETS))) is not None:
            self.starters.download(list(PUBLIC_SETS)[chosen])

    def open_dropped(self, paths: list[Path]) -> None:
        """Open what was dropped on the window.

        All the files of a folder stand for that folder. A single photo cannot be learned from, so it is predicted.
        """
        path, notice = paths[0], ""
        if len(paths) > 1 and all(one.suffix == GRAPH_SUFFIX for one in paths):
            for one in paths:
                self.open_path(one, beside=True)
        elif len(paths) > 1 and set(paths) >= set(path.parent.glob("[!.]*")):
            self.open_path(path.parent)
        elif len(paths) > 1:
            notice = "Several things were dropped. Put those that belong together in a folder, and drop that."
        elif (kind := kind_of_file(path.name)) is None:
            self.open_path(path)
        elif self.model.is_trained:
            self.model.predict_file(path)
        else:
            notice = (
                f"One {kind.column_type} is not enough to train on. Drop a folder that has a folder for each class."
            )
        if notice:
            self._show_error(notice)

    def open_path(self, path: Path, *, beside: bool = False) -> None:
        """Open a graph, model or bundle, or start from data. With `beside`, a graph that is open here stays open."""
        try:
            if path.suffix.lower() == ONNX_SUFFIX:
                self.importer.open(path, beside=beside)
            elif path.suffix not in (GRAPH_SUFFIX, MODEL_SUFFIX) and not is_bundle(path):
                self._open_data(path)
            elif holder := self._window_list.showing(path):
                holder.show_workbench()
                holder.come_forward()
                holder.document.informed.emit(f"{path.name} is open here already.")
            elif beside and self._document.graph.nodes:
                graph, model, _ = open_subject(path)  # First, so that a bad file leaves no empty window.
                self._owner.open_another().files._show(path, graph, of_model=model is not None)
            elif self.may_leave():
                self.load(path)
        except GradwireError as error:
            self._show_error(str(error))

    def _open_data(self, path: Path) -> None:
        if awaits_data(self._document.graph):
            self.importer.give_data(path)
        elif self.model.is_trained and self._owner.shows_graph:
            self._dropped.ask(path)
        else:
            self.starters.start_from(path)

    def load(self, path: Path) -> None:
        """Open a graph, model, bundle or ONNX file here, with no questions. A bad file raises GradwireError."""
        if path.suffix.lower() == ONNX_SUFFIX:
            self.importer.open(path)
            return
        graph, model, _ = open_subject(path)
        self._show(path, graph, of_model=model is not None)

    def _show(self, path: Path, graph: Graph, *, of_model: bool, weights: Path | None = None) -> None:
        owner = "model" if of_model else ""
        if is_bundle(path):
            owner = "bundle"
        is_imported = of_model and awaits_data(graph)
        if is_imported:
            start_from(graph, path)
        self._document.open(graph, None if owner else path.absolute(), path.stem)
        self._preferences.add_recent(path)
        if is_imported:
            self._document.informed.emit(f"This is the imported model's graph, as a new document. {NEXT_STEP}")
        elif owner:
            self._document.informed.emit(f"This is the {owner}'s graph, as a new document.")
            if of_model:
                self.stored_work.open_model(weights or path)

    def open(self) -> None:
        """Ask for a file, and open it. If this window has a graph, the file gets a new window."""
        suffixes = GRAPH_SUFFIX, MODEL_SUFFIX, BUNDLE_SUFFIX, ONNX_SUFFIX
        pattern = f"Graphs, models, bundles and ONNX (*{' *'.join(suffixes)});;All files (*)"
        if path := ask_path(self._parent, "Open", self._document.folder, pattern):
            self.open_path(path, beside=True)

    def open_recent(self, path: Path) -> None:
        """Open a recent file or, if it is gone, offer to take it off the list."""
        if os.path.exists(path) or self._window_list.showing(path):  # noqa: PTH110 (Path.exists raises if access is denied)
            self.open_path(path, beside=True)
            return
        question = f"{path} has been moved or deleted, or its drive is disconnected. Find it with File > Open."
        if ask_choice(question, ["Remove from the list"]) == 0:
            self._preferences.remove_recent(path)

    def reload(self) -> None:
        """Read the graph's file again, after asking if that would lose anything."""
        document = self._document
        if not self._may_drop_run():
            return
        losses = ["discards your unsaved changes"] if self._owner.has_unsaved_work() else []
        if self._session.state.active or self._study_controller.active:
            losses.append("stops the training")
        if losses and ask_choice(f"Reloading {' and '.join(losses)}.", ["Reload"], careful=True) is None:
            return
        with document.showing_refusal():
            if document.path:
                self.load(document.path)

    def save(self) -> bool:
        """Save the graph, asking for a path if it has none. Return whether it was saved."""
        return self._write(self._document.path) if self._document.path else self.save_as()

    def save_as(self) -> bool:
        """Ask for a path, and save the graph there. Return whether it was saved."""
        start = self._document.folder / f"{self._document.name}{GRAPH_SUFFIX}"
        path = ask_path(self._parent, "Save graph", start, f"Graphs (*{GRAPH_SUFFIX})", save_as=GRAPH_SUFFIX)
        return path is not None and self._write(path)

    def _write(self, path: Path) -> bool:
        holder = self._window_list.showing(path)
        if holder and holder.document is not self._document:
            advice = "Close that window first, or choose another name."
            self._show_error(f"{path.name} is open in another window. {advice}")
            return False
        if overwrite_question := self._guard.overwrite_question(path):
            if (chosen := ask_choice(overwrite_question, ["Save as…", "Overwrite"], careful=True)) != 1:
                return chosen == 0 and self.save_as()
            self._guard.allow_overwrite(path)
        graph = self._document.graph
        try:
            with labels_following(graph, self._document.path, path) as moved:
                save_graph(relinked(graph, moved) if moved else graph, path)
        except GradwireError as error:
            return ask_choice(f"{error} Your graph is still open.", ["Save as…"]) == 0 and self.save_as()
        self._document.saved_as(path, moved)
        self._preferences.add_recent(path)
        return True
