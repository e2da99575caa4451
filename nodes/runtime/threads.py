"""Spreading work over the cores. NumPy, Arrow and Pillow let other threads run while they compute."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .progress import report_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
_MIN_ROWS = 20_000


def in_threads(stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield the results of `work` in order, and report the progress of `stage`.

    Only a few items are worked ahead, which bounds memory and the wait to cancel.
    """
    if len(items) < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future[Result]] = deque(pool.submit(work, item) for item in items[: 2 * _THREADS])
        for done in range(len(items)):
            report_progress(stage, done, len(items))
            if done + 2 * _THREADS < len(items):
                ahead.append(pool.submit(work, items[done + 2 * _THREADS]))
            yield ahead.popleft().result()


def by_column(stage: str, work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> Iterator[Result]:
    """Do as `in_threads` for work on columns of this many rows. Short ones take less time than handing them over."""
    if rows >= _MIN_ROWS or len(items) < 2:
        yield from in_threads(stage, work, items)
        return
    for done, item in enumerate(items):
        report_progress(stage, done, len(items))
        yield work(item)
