"""One training step: forward, backward and the optimiser, as one Program."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Array, Workspace
from ..compiler import TRAINING, Program, gradient_name, plan_memory, run_passes
from ..graph import TensorGraph, TensorType, draws, ops
from .recipe import Recipe
from .store import Group, StateStore, states_of


def _step_graph(forward: TensorGraph, recipe: Recipe) -> tuple[TensorGraph, list[Group]]:
    graph = run_passes(forward.selecting({"loss": forward.outputs["loss"]}), TRAINING)
    states = states_of(graph)
    names = {state.name for state in states}
    trained = [state for state in states if isinstance(state, ops.Parameter) and gradient_name(state.name) in names]
    groups = [
        Group(name, decays, members)
        for name, decays in (("@weights", True), ("@biases", False))
        if (members := tuple(parameter for parameter in trained if parameter.decays == decays))
    ]
    for group in groups:
        buffers = [graph.leaf(group.buffer(slot)) for slot in ("", "gradient", *recipe.slots)]
        rates = ops.Input(group.name, TensorType((len(recipe.rates(1, 0, group.decays)),)))
        recipe.update.outputs(*buffers, graph.leaf(rates))
    return graph, groups


def step_memory(forward: TensorGraph, recipe: Recipe, float_bytes: int = 4) -> int:
    """Bytes for weights, gradients, optimiser state and activations, found without allocating them."""
    graph, groups = _step_graph(forward, recipe)
    stored = sum(math.prod(state.shape) for state in states_of(forward))
    stored += sum(sum(group.sizes) for group in groups) * (1 + len(recipe.slots))
    return stored * float_bytes + plan_memory(graph, recipe.batch_size, float_bytes).arena_bytes


class TrainingStep:
    """Arranges `store` for the graph `forward`, whose output "loss" is to fall."""

    def __init__(
        self, forward: TensorGraph, recipe: Recipe, store: StateStore, workspace: Workspace | None = None
    ) -> None:
        self.recipe = recipe
        """Its rates may be replaced between steps."""
        self._store = store
        self._workspace = workspace or Workspace(store.backend)
        self._graph, self._groups = _step_graph(forward, recipe)
        self._programs: dict[int, Program] = {}
        store.arrange(states_of(forward), self._groups, recipe.slots)

    def program(self, batch: int) -> Program:
        if batch not in self._programs:
            self._programs[batch] = Program(
                self._graph, batch, self._store.backend, self._store.arrays, self._workspace
            )
        return self._programs[batch]

    def run(self, batch: int, samples: Mapping[str, NDArray[Any]], progress: float = 0.0) -> Array:
        """Take a step inside `backend.running()`. The loss stays on the device until another Program runs."""
        program, position = self.program(batch), self._store.position
        feeds = dict(samples)
        if ops.STEP_KEY in program.inputs:
            feeds[ops.STEP_KEY] = draws.key_for(self._store.seed, position.step)
        for group in self._groups:
            count = position.counts[group.name] = position.counts.get(group.name, 0) + 1
            feeds[group.name] = np.array(self.recipe.rates(count, progress, group.decays))
        program.run(feeds)
        position.step += 1
        return program.outputs["loss"]
