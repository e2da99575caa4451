"""The toolbar's line about the run, in several lengths."""

from __future__ import annotations

import math

from ...formatting import (
    capitalized,
    duration_text,
)
from ...worker.messages import StoredInfo
from ..state.document import Document
from ..state.own_runs import CUT_SHORT, has_runs
from ..state.resuming import further_epochs
from ..state.run_session import RunSession
from ..state.run_state import Phase, RunState


def status_texts(document: Document, session: RunSession) -> tuple[str, ...]:
    """Return ways to say what the run is doing, from the longest to the shortest."""
    state = session.state
    if state.phase in (Phase.IDLE, Phase.OPENING) and (left_off := session.own_runs.left_off):
        left = f"{capitalized(left_off.title)} left off"
        return f"{left} at step {left_off.record.get('steps', 0):,}", left
    if state.phase is Phase.IDLE and has_runs(document.path):
        return "Earlier runs are under Compare", "Runs: see Compare"
    if state.phase is Phase.IDLE:
        return ("Not trained yet",)
    if state.phase is Phase.OPENING:
        return "Opening the trained weights…", "Opening…"
    if state.active and session.job_queue.predictions:
        return "The run is waiting for the prediction", "Predicting"
    if state.phase is Phase.PREPARING:
        return f"{state.stage}…", "Starting…"
    if further_epochs(session):
        return f"{_ended(state)[0]}, but still improving", "Finished, but still improving", "Still improving"
    if state.phase is Phase.ENDED or state.plan is None:
        return _ended(state)
    plan, progress, step = state.plan, state.progress, state.history.last_step
    epochs = progress.epoch if progress else float(state.history.along("epoch", step))
    epoch = f"Epoch {min(max(1, math.ceil(epochs)), plan.epochs):,} of {plan.epochs:,}"
    if state.phase is Phase.PAUSED or progress is None:
        place = f"paused at step {step:,}" if state.phase is Phase.PAUSED else f"step {step:,}"
        return f"{epoch}  ·  {place}", capitalized(place)
    pace = float(f"{progress.samples_a_second:.2g}")
    # A later stage may take far longer for a step, as when it thaws a backbone.
    end = next((first for first, _ in plan.stages if first > progress.step), 0)
    share = (end - progress.step) / max(plan.total_steps - progress.step, 1) if end else 1
    left = duration_text(progress.seconds_left * share) + (" left in this stage" if end else " left")
    return f"{epoch}  ·  {left}  ·  {pace:,.0f} samples/s", f"{epoch}  ·  {left}", left, epoch


def _ended(state: RunState) -> tuple[str, str]:
    result = state.result
    if state.error or not result:
        return state.error, "Diverged" if result and result["state"] == "diverged" else "Failed"
    if state.stored:
        return _stored(state.stored, result["steps"])
    ending = "Stopped early" if result.get("stopped_early") else result["state"].capitalize()
    return f"{ending} after {result['steps']:,} steps", ending


def _stored(stored: StoredInfo, steps: int) -> tuple[str, str]:
    title = capitalized(stored.title)
    if stored.model:
        return f"Trained weights of {stored.title}", "Trained weights"
    if stored.state == "running":
        return f"{title} is training elsewhere, at step {steps:,}", f"{title} is training elsewhere"
    if stored.state in CUT_SHORT:
        return f"{title} left off at step {steps:,}", f"{title} left off"
    return f"{title} {stored.state} after {steps:,} steps", f"{title} {stored.state}"
