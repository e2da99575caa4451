"""Resuming and reopening runs, and the choice between resuming and starting anew."""

from __future__ import annotations

from pathlib import Path

from ....nodes.document import (
    Batch,
    Graph,
    InvalidEdit,
    SetSetting,
    graph_from_data,
)
from ....nodes.library import REGISTRY
from ....nodes.storage.file_names import folder_number
from ...authoring.graph_diff import changes, summary, thresholds_chosen_since
from ...formatting import capitalized
from ...runs import checkpoints
from ...runs.relinking import candidate_moves, is_data_gone, relinked, with_data_of
from ...runs.run_folder import RunFolder
from ...worker.stored_run import is_opened_model
from .document import Document
from .run_session import RunSession
from .run_state import Phase


def reopen(document: Document, session: RunSession, path: Path) -> None:
    """Put the run in a folder in view with its graph: paused if it can train on, and otherwise only to be viewed."""
    with document.showing_refusal():
        folder = RunFolder(path)
        if session.state.active and session.state.run and session.state.run.folder == folder.path:
            raise InvalidEdit(f"{capitalized(folder.title)} is training. Stop it first.")
        graph = checkpoints.latest(folder).graph()
        chosen = thresholds_chosen_since(document.graph, graph)
        cannot_train = folder.state in ("finished", "running") or is_data_gone(with_data_of(graph, document.graph))
        if session.controller.reopen(path, graph, view_only=cannot_train or is_opened_model(folder)) and chosen:
            edits = (SetSetting(key.rpartition(".")[0], key.rpartition(".")[2], value) for key, value in chosen.items())
            document.do("keep the threshold", Batch(tuple(edits)))


def _lags_behind(document: Document, session: RunSession, last: checkpoints.Checkpoint) -> bool:
    """Whether the run has had edits that the canvas missed, and the canvas has had none of its own."""
    folder = last.folder
    edits = folder.edits()[: last.edits()]
    if session.state.run and not session.state.stored:
        return len(edits) > session.state.edits and not session.live_edits.outdated
    if not edits or not document.history.isClean() or not document.path or not document.path.exists():
        return False
    saved_since = document.path.stat().st_mtime > (folder.path / "edits.jsonl").stat().st_mtime
    return not saved_since and any(
        not changes(folder.graph_after(edits[:at]), document.graph) for at in range(len(edits))
    )


def _last_checkpoint(session: RunSession) -> checkpoints.Checkpoint:
    if session.state.run and session.state.run.folder:
        path, started = session.state.run.folder, session.state.run.started
    elif session.own_runs.left_off:
        path, started = session.own_runs.left_off.path, session.own_runs.left_off.record.get("started", "")
    else:
        raise InvalidEdit("There is no run to resume. Press Train, or reopen one under Compare.")
    if not path.exists() or (folder := RunFolder(path)).record.get("started", "") != started:
        raise InvalidEdit(f"Run {folder_number(path)} has been deleted. Press Train, or reopen another under Compare.")
    if folder.state == "running":
        raise InvalidEdit(f"{capitalized(folder.title)} is training elsewhere. Stop it first.")
    return checkpoints.latest(folder)


def _reading_as(graph: Graph, canvas: Graph) -> Graph:
    """Give a run's or a model's graph the data paths of the canvas, since its own may lead to anything by now."""
    return relinked(graph, next(candidate_moves(graph, canvas, ())))


def can_resume(session: RunSession) -> bool:
    """Return whether there is a run to resume, in view or on disk."""
    return session.state.run is not None or session.own_runs.left_off is not None


def should_resume(session: RunSession) -> bool:
    """Whether the main button resumes the last run, and does not start one from new weights.

    A graph that has changed starts anew, so that its run can be compared with the last. That does not hold for a
    model, whose weights are why it was opened, or for a run that broke off and may have needed the change.
    """
    if session.state.active or not can_resume(session) or session.state.weights_only_in_memory:
        return False
    stored = session.state.stored
    if session.state.broke_off or session.state.run is None or (stored and stored.model):
        return True
    if stored and stored.state == "running":
        return False
    has_diverged = session.state.result is not None and session.state.result["state"] == "diverged"
    return not (has_diverged or session.live_edits.outdated or session.options.scheduler)


def press_main_button(document: Document, session: RunSession) -> None:
    """Train, pause or resume, as the toolbar's main button says."""
    if should_resume(session):
        resume(document, session)
    else:
        session.controller.toggle()


def step(document: Document, session: RunSession) -> None:
    """Train on one batch, from the weights that the main button would start from."""
    if should_resume(session):
        resume(document, session)
        if not session.state.active:
            return
    session.controller.step()


def resume(document: Document, session: RunSession) -> None:
    """Continue the run that is paused or has ended, or else the one that the graph's last window left."""
    state, controller = session.state, session.controller
    if state.phase is Phase.PAUSED:
        controller.toggle()
    if state.active or not controller.may_drop_run():
        return
    with document.showing_refusal():
        if state.phase is Phase.OPENING and not session.own_runs.left_off:
            raise InvalidEdit("The trained weights are still being opened. Try again in a moment.")
        if session.mover.pending:
            raise InvalidEdit("The runs are still being copied to where the graph was saved. Try again in a moment.")
        if not state.stored or not state.stored.model:
            _resume_from(document, session, _last_checkpoint(session))
        elif document.check_trainable():
            own = graph_from_data(state.stored.graph, REGISTRY)
            controller.resume_from_model(state.stored.model, _reading_as(own, document.graph))


def further_epochs(session: RunSession) -> int:
    """Return how many more epochs to offer for a run that ended while still improving, or else 0."""
    state = session.state
    if not (state.result and state.plan and should_resume(session)) or session.live_edits.outdated:
        return 0
    return max(state.result.get("resume_settings", {}).get("training.epochs", 0) - state.plan.epochs, 0)


def train_further(document: Document, session: RunSession) -> None:
    """Resume a run that ended while still improving, with the training settings that it suggests."""
    settings = session.state.result.get("resume_settings", {}) if session.state.result else {}
    document.configure(None, {address.removeprefix("training."): value for address, value in settings.items()})
    resume(document, session)


def _resume_from(document: Document, session: RunSession, last: checkpoints.Checkpoint) -> None:
    """Settle which graph the run goes on with and for how many epochs, and start it."""
    before, title, notices = document.history.index(), capitalized(last.folder.title), []
    graph = with_data_of(last.graph(), document.graph)
    followed = session.state.run is not None and session.state.edits == last.edits()
    if (session.state.stored or not followed) and changes(graph, document.graph):
        if _lags_behind(document, session, last):
            notices.append(f"{title} has later edits, so the canvas now shows its graph.")
            document.change_to("go back to a run's graph", graph)
            followed = False
        else:
            notices.append(f"{title} resumes with the graph on the canvas: {summary(changes(graph, document.graph))}.")
    if not document.check_trainable():
        return
    done, epochs = last.position().epoch, document.analysis.training.epochs
    if done >= epochs:
        document.configure(None, {"epochs": 2 * done})
        notices.append(f"The run now has {2 * done:,} epochs instead of {epochs:,}.")
    if notices:
        document.informed.emit(" ".join(notices))
    after = document.history.index()

    def take_back() -> None:
        if document.history.index() == after:  # Else the user has built on those edits.
            document.history.setIndex(before)
        if notices:
            document.informed.emit(f"{title} could not be resumed.")

    own = _reading_as(graph, document.graph)
    session.controller.resume(last.folder.path, own, followed=followed, take_back=take_back)
