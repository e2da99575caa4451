"""A graph bound to one batch size: a flat list of kernels on fixed buffers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from ..backends import Array, Backend, Step, Workspace
from ..errors import GradwireError
from ..graph import Call, TensorGraph, Value, ops
from .memory import plan_memory

_SURELY_FITS = 2**26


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
        guarded: Whether the back end may check the first run, and fall back on the reference kernels.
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
        plan = plan_memory(graph, batch, backend.dtype().itemsize, reuse=reuse_memory)
        # The system grants more than it has, and then ends the process that uses it.
        if plan.arena_bytes > _SURELY_FITS and plan.arena_bytes > (capacity := backend.capacity()):
            raise GradwireError(
                f"A batch of {batch:,} needs {plan.arena_bytes / 1e6:,.0f} MB of memory, and the device has "
                f"{capacity / 1e6:,.0f} MB. Use a smaller batch, or smaller layers."
            )
        arena = (workspace or Workspace(backend)).take(plan.arena_bytes)
        memory = {call.output: state[call.op.name] for call in graph.calls if isinstance(call.op, ops.State)}
        for value in plan.constants:
            memory[value] = backend.xp.empty(value.type.size(batch), backend.dtype(value.type.dtype))
        for value, offset in plan.offsets.items():
            dtype = backend.dtype(value.type.dtype)
            memory[value] = arena[offset : offset + value.type.size(batch) * dtype.itemsize].view(dtype)

        def buffer(value: Value) -> Array:
            return memory[plan.owner(value)].reshape(value.type.bound(batch))

        def bind(call: Call) -> Step:
            return backend.bind(call.op.bound(batch), [*map(buffer, call.inputs)], [*map(buffer, call.outputs)])

        self.inputs = {call.op.name: buffer(call.output) for call in graph.calls if isinstance(call.op, ops.Input)}
        self.outputs = {name: buffer(value) for name, value in graph.outputs.items()}
        self.steps = [bind(call) for call in plan.steps]
        held = {call.op.name: state[call.op.name] for call in graph.calls if isinstance(call.op, ops.State)}
        self._calls, self._buffer = plan.steps, buffer
        persistent = [*held.values(), *self.outputs.values()] if guarded else []
        self._merged = backend.merge_steps(self.steps, list(self.inputs.values()), persistent)
        constants = [memory[value] for value in plan.constants] if guarded else []
        for step in backend.merge_steps([*map(bind, plan.once)], [], constants):
            step()

    def run(self, feeds: Mapping[str, NDArray[Any]]) -> None:
        """Upload the inputs and run all kernels. Call it inside `backend.running()`. Unused feeds are ignored."""
        upload = self.backend.upload
        for name, buffer in self.inputs.items():
            upload(buffer, feeds[name])
        for step in self._merged:
            step()

    def stepwise(self, feeds: Mapping[str, NDArray[Any]]) -> Iterator[tuple[Call, Array | None]]:
        """Run one kernel at a time, yielding each call and its first result."""
        for name, buffer in self.inputs.items():
            self.backend.upload(buffer, feeds[name])
        for call, step in zip(self._calls, self.steps, strict=True):
            step()
            yield call, self._buffer(call.output) if call.outputs else None

    def results(self) -> dict[str, NDArray[Any]]:
        """Download the outputs of the last run."""
        return {name: self.backend.download(buffer) for name, buffer in self.outputs.items()}
