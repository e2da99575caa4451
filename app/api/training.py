"""Training from start to finish, in the caller's process."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.training import Event
from ...nodes import home
from ...nodes.document import Graph
from ...nodes.files import check_writable
from .graphs import GRAPH_SUFFIX, PathLike, set_settings
from .models import Model, is_model_file, open_subject
from .run import Run


class Observer:
    """Hears how a run goes. This one keeps quiet."""

    def preparing(self, stage: str) -> None:
        pass

    def started(self, run: Run) -> None:
        pass

    def event(self, event: Event) -> None:
        pass


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl+C or SIGTERM in the middle of a step would leave half-updated weights, so the first only sets a flag."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def on_interrupt(*_: object) -> None:
        pressed.set()
        restore()

    previous = {number: signal.signal(number, on_interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield pressed
    finally:
        restore()


def _check_output(path: Path) -> None:
    check_writable(path)
    if path.suffix == GRAPH_SUFFIX:
        raise GradwireError(f"{path} is the name of a graph. Give the model a name that ends in .gwmodel.")
    if path.exists() and path.stat().st_size and not is_model_file(path):
        raise GradwireError(f"{path} exists and is not a model, so it is left alone. Give the model another name.")


def train(
    subject: Graph | Model | PathLike,
    output: PathLike | None = None,
    *,
    data: PathLike | None = None,
    test_data: PathLike | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    _observer: Observer | None = None,
) -> dict[str, Any]:
    """Train a graph, or go on from a model's weights and preprocessing.

    `output` gets the weights that were best on validation, which are also the ones scored. `settings` go by
    `ID.SETTING`. What was passed in is left unchanged.
    """
    graph, model, path = open_subject(subject)
    shortcuts = {
        "data.path": data,
        "data.test_path": test_data,
        "training.epochs": epochs,
        "training.seed": seed,
    }
    set_settings(graph, {**(settings or {}), **{name: value for name, value in shortcuts.items() if value is not None}})
    if output is not None:
        _check_output(Path(output))

    observer = _observer or Observer()
    run = Run(
        graph,
        home.runs_folder(path),
        device=device,
        threads=threads,
        start=model,
        sink=observer.event,
        tell=observer.preparing,
    )
    with _deferred_interrupt() as interrupted:
        observer.started(run)
        while not run.loop.finished and not interrupted.is_set():
            run.advance()
        result = run.close()
    if run.state == "stopped":
        raise KeyboardInterrupt(
            f"Stopped at step {run.loop.step:,}. The checkpoint is {run.folder.checkpoint('last')}."
        )
    if run.state == "diverged":
        raise GradwireError(f"{run.divergence()} They are in {run.folder.checkpoint('last')}.")
    if output is not None:
        run.model(best=True).save(output)
    return result
