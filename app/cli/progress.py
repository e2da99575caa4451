"""Progress on standard error: a bar on a terminal, and a few plain lines elsewhere."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, track

from ...nodes.runtime.progress import listening

if TYPE_CHECKING:
    from ...engine.checks import Case

QUIET_SECONDS = 5


def error_console() -> Console:
    """Return a console on standard error that prints text as it is."""
    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show a bar that follows a job's stages. Without a terminal, print a line now and then if the job is long."""
    console, line_due = error_console(), time.monotonic() + QUIET_SECONDS
    columns = TextColumn("{task.description}", markup=False), BarColumn()
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=1, visible=False)

    def show_bar(stage: str, share: float) -> None:
        bar.update(task, description=stage, completed=share, visible=True)

    def show_line(stage: str, share: float) -> None:
        nonlocal line_due
        if time.monotonic() > line_due:
            console.print(f"{stage}, {share:.0%}")
            line_due = time.monotonic() + QUIET_SECONDS

    with bar if console.is_terminal else nullcontext(), listening(show_bar if console.is_terminal else show_line):
        yield


def track_cases(cases: Iterable[Case], device: str) -> Iterable[Case]:
    """Show a bar while a device runs its self-test cases."""
    console = error_console()
    return track(cases, f"Testing {device}", console=console, transient=True, disable=not console.is_terminal)
