"""A graph bound to one batch size: a flat list of kernels on fixed buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..backends import Array, Backend, Feeds, Step, Workspace
from ..errors import GradwireError
from ..graph import BATCH, Call, Op, TensorGraph, Value, ops
from .memory import plan_memory

_SURELY_FITS = 2**26
_CHECKED_ROWS = 4


@dataclass(frozen=True)
class _Bound:
    """A graph's kernels on their buffers. Those that compute constants run only `once`."""

    inputs: dict[str, Array]
    once: list[Step]
    calls: list[Call]
    steps: list[Step]
    buffer: Callable[[Value], Array]


class Program:
    """A graph compiled for one batch size and back end. It is planned once, and then run many times.

    Args:
        graph: The graph, after its passes.
        batch: The batch size.
        backend: Where the arrays live, and which kernels run.
        state: An array for each State of the graph.
        workspace: Memory for the activations. Programs that share it overwrite each other's outputs, so read one's
            before running the next.
        reuse_memory: Whether values that are never alive together share memory.
        guarded: Whether the back end may check its kernels on a few rows before the first run, and fall back on the
            reference kernels.
    """

    def __init__(
        self,
        graph: TensorGraph,
        batch: int,
        backend: Backend,
        state: Mapping[str, Array],
        workspace: Workspace | None = None,
        *,
        reuse_memory: bool = True,
        guarded: bool = True,
    ) -> None:
        self.backend = backend
        self._graph, self._batch, self._workspace = graph, batch, workspace or Workspace(backend)
        self._state = {call.output: state[call.op.name] for call in graph.calls if isinstance(call.op, ops.State)}
        self._reuse_memory, self._guarded = reuse_memory, guarded
        self._has_started = False
        self._build()

    def _build(self) -> None:
        backend = self.backend
        self._bound = self._bind(self._batch, backend.bind)
        self.inputs, self.steps = self._bound.inputs, self._bound.steps
        self.outputs = {name: self._bound.buffer(value) for name, value in self._graph.outputs.items()}
        self._runner = backend.runner(self.steps, self.inputs)
        self._is_tuned = not backend.notices

    def _bind(self, batch: int, bind: Callable[[Op, Sequence[Array], Sequence[Array]], Step]) -> _Bound:
        backend, graph = self.backend, self._graph
        plan = plan_memory(graph, batch, backend.dtype().itemsize, reuse=self._reuse_memory)
        # The system grants more than it has, and then ends the process that uses it.
        if plan.arena_bytes > _SURELY_FITS and plan.arena_bytes > (capacity := backend.capacity()):
            raise GradwireError(
                f"A batch of {batch:,} needs {plan.arena_bytes / 1e6:,.0f} MB of memory, but the device has "
                f"{capacity / 1e6:,.0f} MB. Use a smaller batch, or smaller layers."
            )
        arena, memory = self._workspace.take(plan.arena_bytes), dict(self._state)
        for value in plan.constants:
            memory[value] = backend.xp.empty(value.type.size(batch), backend.dtype(value.type.dtype))
        for value, offset in plan.offsets.items():
            dtype = backend.dtype(value.type.dtype)
            memory[value] = arena[offset : offset + value.type.size(batch) * dtype.itemsize].view(dtype)

        def buffer(value: Value) -> Array:
            return memory[plan.owner(value)].reshape(value.type.bound(batch))

        def step(call: Call) -> Step:
            return bind(call.op.bound(batch), [*map(buffer, call.inputs)], [*map(buffer, call.outputs)])

        inputs = {call.op.name: buffer(call.output) for call in graph.calls if isinstance(call.op, ops.Input)}
        return _Bound(inputs, [*map(step, plan.once)], plan.steps, [*map(step, plan.steps)], buffer)

    def _check(self, feeds: Feeds) -> None:
        """Let the back end check each kernel on the first few rows."""
        rows = min(self._batch, _CHECKED_ROWS)
        trial = self._bind(rows, self.backend.bind_checked)
        inputs = (call.op for call in self._graph.calls if isinstance(call.op, ops.Input))
        by_row = {op.name for op in inputs if op.type.shape[:1] == (BATCH,)}
        some = {name: feeds[name][:rows] if name in by_row else feeds[name] for name in trial.inputs}
        for name, buffer in trial.inputs.items():
            self.backend.upload(buffer, some[name])
        for step in (*trial.once, *trial.steps):
            step()

    def _start(self, feeds: Feeds) -> None:
        if self._guarded and self.backend.needs_check(self._graph):
            self._check(feeds)
        if self._is_tuned and self.backend.notices:
            self._build()
        for step in self.backend.merge_steps(self._bound.once):
            step()
        self._has_started = True

    def run(self, feeds: Feeds) -> None:
        """Upload the inputs and run all kernels. Call it inside `backend.running()`. Unused feeds are ignored."""
        if not self._has_started:
            self._start(feeds)
        self._runner(feeds)

    def stepwise(self, feeds: Feeds) -> Iterator[tuple[Call, Array | None]]:
        """Run one kernel at a time, yielding each call and its first result."""
        if not self._has_started:
            self._start(feeds)
        for name, buffer in self.inputs.items():
            self.backend.upload(buffer, feeds[name])
        for call, step in zip(self._bound.calls, self.steps, strict=True):
            step()
            yield call, self._bound.buffer(call.output) if call.outputs else None

    def results(self) -> dict[str, NDArray[Any]]:
        """Download the outputs of the last run."""
        return {name: self.backend.download(buffer) for name, buffer in self.outputs.items()}
