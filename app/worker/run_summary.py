"""Describing a run to the window, when it starts and after an edit."""

from __future__ import annotations

from dataclasses import replace

from ...nodes.document import graph_to_data
from ..inspection.try_it import InputForm
from ..runs import stages
from ..runs.run import Run
from . import messages
from .stored_run import StoredRun


def plan_of(run: Run) -> messages.RunPlan:
    """Return a run's length, stages, headline metric and input form."""
    loop, ends = run.loop, stages.planned_ends(run.loop, run.setup.stage_ends)
    steps = [0, *(step for _, step in ends)] if ends else []
    starts = [(step, loop.recipe.stages[at].name or f"stage {at + 1}") for at, step in enumerate(steps)]
    form, rows = InputForm.of(run.setup.data.schema), len(loop.problem.validation)
    return messages.RunPlan(loop.total_steps, loop.recipe.epochs, loop.problem.headline, form, starts, rows)


def _plan_without_data(run: StoredRun) -> messages.RunPlan:
    """The loop does not know how long an epoch is, so the curves must tell."""
    history, epochs = run.history(), run.loop.recipe.epochs
    done = float(history.along("epoch", history.last_step))
    total_steps = round(history.last_step * epochs / done) if done else 0
    return messages.RunPlan(total_steps, epochs, run.loop.problem.headline, InputForm.of(run.setup.data.schema), [])


def started_event(run: Run, start: str) -> messages.Started:
    """Return the event that introduces a run. `start` says where its first weights came from."""
    backend, parent = run.setup.backend, run.folder.parent()
    started = messages.Started(
        folder=run.folder.path,
        device=backend.name,
        device_note=backend.note,
        plan=plan_of(run),
        history=run.history(),
        parent=parent and (parent[0].title, parent[0].history()),
        started=run.folder.record.get("started", ""),
        edits=run.loop.store.position.edits,
        start=start,
    )
    if not isinstance(run, StoredRun):
        return started
    stored = run.stored
    title, graph = stored.opened or run.folder.title, graph_to_data(run.own_graph)
    return replace(
        started,
        folder=stored.folder.path if stored.folder else None,
        plan=started.plan if run.has_data else _plan_without_data(run),
        opened=stored.opened,
        stored=messages.StoredInfo(title, stored.state, graph, run.setup.data.schema, run.has_data, stored.model_file),
    )
