"""The window's view of a study, and of the process that carries it out."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....engine.errors import GradwireError
from ....nodes.document import Graph, graph_to_data
from ....nodes.runtime.progress import Cancelled
from ....nodes.storage import paths
from ...authoring.graphs import load_graph
from ...jobs.child_process import JobProcess, ProcessLostError
from ...jobs.runner import Request
from ...jobs.study_plan import StudyUpdate, run_plan
from ...studies.apply_trial import apply_settings
from ...studies.ranges import format_range
from ...studies.relocation import copy_study, move_study
from ...studies.results import Candidate, StudyPlan, StudyResults
from ...studies.store import load_results, studies_in
from ...studies.trials import run_prefix
from ..widgets.timers import repeating_timer
from .document import Document
from .run_session import RunSession
from .run_state import Phase

_ANEW = "The study starts again from the beginning, since its data has changed or another process is running it."


class StudyController(QObject):
    """Runs the graph's studies in a child process, one at a time, and holds the results of the one in view."""

    changed = Signal()
    switched = Signal()
    """Another study is shown, or none."""
    started = Signal()

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document)
        self._document, self._session = document, session
        self.results: StudyResults | None = None
        self.studies: list[Path] = []
        """The folders of the graph's studies, oldest first."""
        self.error = ""
        self.stopping = False
        self._child: JobProcess[list[str]] | None = None
        self._destination: Path | None = None
        """After the graph has been saved under a new name, where its studies are still to go."""
        self._resumed: Path | None = None
        self._timer = repeating_timer(self, self._poll, 100)
        document.replaced.connect(self._open)
        document.saved.connect(self._follow_save)
        session.mover.moved.connect(self._follow_runs)

    @property
    def active(self) -> bool:
        """Whether a study is under way."""
        return self._child is not None

    @property
    def has_unsaved_study(self) -> bool:
        """Whether an untitled graph has one, which cannot be found again without the graph's file."""
        return self._document.path is None and (self.active or bool(self.studies))

    def _open(self) -> None:
        if self.active:
            self._document.informed.emit("The study was stopped. Open its graph to resume it.")
        self.close()
        self.studies = studies_in(paths.runs_folder(path)) if (path := self._document.path) else []
        self._set_results(None)
        if (run := self._session.own_runs.left_off) and run.title.startswith(tuple(map(run_prefix, self.studies))):
            self._session.own_runs.left_off = None  # It is for its study to resume, and not for the toolbar.
            self._session.state.changed.emit()
        while self.studies and not self.results:
            try:
                self._set_results(load_results(self.studies[-1]))
            except GradwireError as error:
                self.studies.pop()
                self._document.informed.emit(str(error))
        if self.results:
            self._document.vary({key: format_range(given) for key, given in self.results.plan.get("vary", ())})

    def _follow_save(self) -> None:
        if self.active or any(one.parents[1] == paths.runs_folder(None) for one in self.studies):
            self._destination = paths.runs_folder(self._document.path)

    def _follow_runs(self, moved: dict[Path, Path]) -> None:
        """The worker goes first, since it may have reopened a trial. It copies the studies that are not under way."""
        self.studies = [moved.get(folder, folder) for folder in self.studies]
        if self.results and self.results.folder in moved and not self.active:
            self.show(moved[self.results.folder])
        self._follow_save()
        if not self.active:
            self._relocate_studies()

    def _relocate_studies(self) -> None:
        """Once none is under way, the studies of an untitled graph move beside it, and those of another are copied."""
        runs, self._destination = self._destination, None
        session, untitled = self._session, paths.runs_folder(None)
        for place, folder in enumerate(self.studies):
            if runs is None or runs in (untitled, folder.parents[1]):
                continue
            with self._document.showing_refusal():
                in_use = session.state.run.folder if session.state.run else None
                if folder.parents[1] == untitled:
                    self.studies[place], reason = move_study(folder, runs, in_use)
                else:
                    self.studies[place], reason = copy_study(folder, runs)
                if self.results and self.results.folder == folder:
                    self.results = load_results(self.studies[place])
                self.changed.emit()
                if reason:
                    raise GradwireError(reason)

    def _set_results(self, results: StudyResults | None) -> None:
        self.results, self.error = results, ""
        self.switched.emit()
        self.changed.emit()

    def show(self, folder: Path) -> None:
        """Put a stored study in view."""
        with self._document.showing_refusal():
            self._set_results(load_results(folder))
        self.changed.emit()  # After a refusal, the list goes back to the study that is shown.

    def may_start(self) -> bool:
        """Return whether a study can start now. If not, tell the user why."""
        if self.active:
            self._document.refused.emit("A study is under way. Wait for it, or stop it on the Study tab.")
        return not self.active and self._document.check_trainable()

    def start(self, plan: StudyPlan, graph: Graph | None = None, runs: Path | None = None) -> None:
        """Start a study, by default of the graph on the canvas. A run that trains on this machine is paused."""
        document, session = self._document, self._session
        if session.state.phase is Phase.RUNNING and session.options.scheduler is None:
            session.controller.toggle()
            document.informed.emit("The run is paused, to free the CPU for the study.")
        data, runs = graph_to_data(graph or document.graph), runs or paths.runs_folder(document.path)
        request = Request(run_plan, plan, data, runs, session.options.device, session.options.scheduler)
        self._child = JobProcess(request, "study")
        self.stopping, self._resumed = False, None
        self._timer.start()
        self._set_results(StudyResults(plan))
        self.started.emit()

    def resume(self) -> None:
        """Train the trials that are left of the study in view, with the graph that it began with."""
        if (results := self.results) and (folder := results.folder):
            with self._document.showing_refusal():
                self.start(results.plan, load_graph(folder / "graph.gradwire"), folder.parents[1])
                self._resumed = folder

    def stop(self) -> None:
        """Ask the study to stop, without waiting. The trials that have ended are kept."""
        if self._child:
            self._child.cancel()
            self.stopping = True
            self.changed.emit()

    def close(self) -> None:
        """End the study's process and wait for it, and then take the studies to where the graph was saved."""
        if self._child:
            self._timer.stop()
            self._child.close()
            self._child = None
        self._session.own_runs.busy_study = None
        self._relocate_studies()

    def apply(self, candidate: Candidate) -> None:
        """Give the graph on the canvas these settings, as one undo step."""
        document = self._document
        with document.showing_refusal():
            wanted, unseen = apply_settings(document.graph, candidate.settings)
            document.change_to(f"apply the settings of trial {candidate.number + 1}", wanted)
            more = (
                f" {one} applies only to that instance of the block, and is not shown inside it." for one in unseen[:1]
            )
            document.informed.emit(f"The graph has the settings of trial {candidate.number + 1}.{''.join(more)}")

    def _poll(self) -> None:
        if (child := self._child) is None:
            return
        updates = child.poll()
        for update in updates:
            assert isinstance(update, StudyUpdate)
            self._take_update(update)
        if child.ended:
            self._end(child)
        if updates or child.ended:
            self.changed.emit()

    def _take_update(self, update: StudyUpdate) -> None:
        if self.results is None:
            return
        trials = dict(enumerate(self.results.trials)) | update.changed
        self.results = results = replace(update.results, trials=[trials[at] for at in sorted(trials)])
        self._session.own_runs.busy_study = results.folder
        if results.folder and results.folder not in self.studies:
            self.studies.append(results.folder)
            if self._resumed:
                self._document.informed.emit(_ANEW)

    def _end(self, child: JobProcess[list[str]]) -> None:
        notices, reason = [], ""
        try:
            notices = child.result()
        except Cancelled:
            pass
        except ProcessLostError:
            reason = f"{child.loss_text()} Press Resume to continue it."
        except GradwireError as error:
            reason = str(error)
        self.close()
        self.error = reason
        if self.results and not self.results.finished:
            self.results.trials = [trial for trial in self.results.trials if trial.ended]
        if self.results and self.results.folder is None and self.studies:  # It never began.
            self.show(self.studies[-1])
        if reason:
            self._document.refused.emit(reason)
        elif notices:
            self._document.informed.emit(" ".join(notices))
