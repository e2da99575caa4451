"""Watching a run for the window, within a share of its time."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..inspection.placeholder import is_placeholder
from ..inspection.watcher import Activations, Watch, Watcher
from ..runs.diagnostics.layer_stats import Histogram, LayerStats
from ..runs.run import Run
from .messages import Diagnostics, Event

_LOOK_SHARE = 0.025
_EXAMINE_SECONDS, _EXAMINE_SHARE = 0.3, 0.015
_MAX_HISTOGRAMS = 20
_SLICES, _SLICING_SECONDS, _SLICING_SHARE = 12, 0.3, 0.02
"""A run is also examined after each of so many equal parts, while that has cost under these seconds plus this share."""


class RunMonitor:
    """Computes the activations, layer statistics and kernel timings that the live views show."""

    def __init__(self, run: Run, watch: Watch) -> None:
        self._run, self.watch = run, watch
        self._histograms = defaultdict[tuple[str, str], list[Histogram]](list)
        self._loop = run.loop
        self._watcher: Watcher | None = None
        self._stats: LayerStats | None = None
        self._kernel_seconds = defaultdict[str, float](float)
        self._look_due, self._examine_due = 0.0, 0.0
        self._sent_watch: object = None
        self._sent_stats: LayerStats | None = None
        self._slicing_credit = _SLICING_SECONDS

    def follow_edit(self) -> None:
        """Drop what an edit of the run has made stale."""
        if self._loop is not self._run.loop:
            self._loop, self._watcher, self._kernel_seconds = self._run.loop, None, defaultdict(float)
        self._stats, self._sent_watch, self._look_due = None, None, 0.0
        self._examine_due = min(self._examine_due, time.monotonic() + _EXAMINE_SECONDS)

    def advance(self, max_steps: int | None) -> None:
        """Train for up to `max_steps` steps. The first step after an examination is timed kernel by kernel."""
        loop, began = self._run.loop, time.monotonic()
        timed = loop.step > 0 and (not self._kernel_seconds or (self._stats and self._stats.step == loop.step))
        loop.stepper.timings = self._kernel_seconds if timed else None
        part = max(1, math.ceil(loop.total_steps / _SLICES))
        left = part - loop.step % part
        self._run.advance(1 if timed else min(max_steps or left, left))
        self._slicing_credit += (time.monotonic() - began) * _SLICING_SHARE
        if self._stats and loop.step % part == 0 and self._slicing_credit > 0 and not loop.finished:
            used = time.thread_time()  # Time that other programs take must not cost a short run its histograms.
            self._examine()
            self._slicing_credit -= time.thread_time() - used

    def _examine(self) -> None:
        began = time.monotonic()
        self._stats = stats = self._run.examine()
        for key, histogram in stats.histograms.items():
            earlier = [one for one in self._histograms[key] if one.step < stats.step]
            kept = self._histograms[key] = [*earlier, histogram]
            if len(kept) > _MAX_HISTOGRAMS:
                del kept[min(range(1, len(kept) - 1), key=lambda at: kept[at + 1].step - kept[at - 1].step)]
        self._examine_due = began + max(_EXAMINE_SECONDS, (time.monotonic() - began) / _EXAMINE_SHARE)

    def _look(self, watcher: Watcher, at_rest: bool, ended: bool) -> Activations:
        """What is tried after a run must get the answer that Predict and the exports give.

        An ensemble then shows its kept weights everywhere, since its members have trained on far past those.
        """
        loop = self._run.loop
        if not ended or loop.best is None or loop.is_at_best:
            return watcher.look(self.watch, at_rest)
        if self.watch.pages & {"try", "best"} or (loop.members and not loop.diverged):
            return watcher.look(self.watch, at_rest, loop.best)
        return replace(watcher.look(self.watch, at_rest), is_past_best=loop.best.position.step < loop.step)

    def report(self, at_rest: bool, ended: bool) -> Iterator[Event]:
        """Yield the events that are due. At rest, that is all that has changed."""
        run, began = self._run, time.monotonic()
        self._watcher = self._watcher or Watcher(run.setup, run.loop.store)
        asked = self._sent_watch is not self.watch
        if asked or at_rest or began >= self._look_due:
            yield self._look(self._watcher, at_rest, ended)
            # The first look compiles, and says little about the next.
            cost = 0.0 if asked else time.monotonic() - began
            self._sent_watch, self._look_due = self.watch, began + min(cost / _LOOK_SHARE, 10)
        stale = self._stats is None or self._stats.step != run.loop.step
        if stale and not is_placeholder(run.setup.data) and (at_rest or began >= self._examine_due):
            self._examine()
        if self._stats and (self._stats is not self._sent_stats or asked or at_rest):
            self._sent_stats = self._stats
            own = {kind: found for (kind, node), found in self._histograms.items() if node == self.watch.node}
            total = sum(self._kernel_seconds.values()) or 1
            shares = {node: seconds / total for node, seconds in self._kernel_seconds.items()}
            yield Diagnostics(run.findings, self._stats.wires, shares, self.watch.node, own)
