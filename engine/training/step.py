"""One training step: for each of its stages forward, backward and the optimiser, as one Program."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Array, Feeds, Workspace
from ..compiler import TRAINING, Program, gradient_name, plan_memory, prune, run_passes
from ..graph import TensorGraph, TensorType, Value, ops, random
from .frozen import FrozenSplit, changing_states, split_frozen
from .recipe import UPDATES, Recipe, Stage
from .store import AVERAGE, ParameterGroup, StateStore, average_of, states_of

StageGraph = tuple[TensorGraph, list[ParameterGroup]]

_STATISTICS_RATE = f"@statistics {AVERAGE}"
"""The input with this step's weight in the moving averages of the running statistics."""


def _parts(forward: TensorGraph) -> list[str]:
    """The outputs that the loss is made of, if there are several."""
    names = [name for name in forward.outputs if name.endswith(":loss")]
    return names if len(names) > 1 else []


def _stage_part(forward: TensorGraph, stage: Stage) -> TensorGraph:
    """The part that a stage's losses need, in which only its own parameters learn and its own nodes keep state."""
    wanted = forward.with_outputs(
        {
            name: forward.outputs[name]
            for name in [f"{loss}:loss" for loss in stage.losses] or ["loss", *_parts(forward)]
        }
    )
    calls = forward.calls
    if stage.losses:
        used = {
            call.origin for call in prune(wanted.with_calls([call for call in calls if not call.op.writes_state])).calls
        }
        calls = [call for call in calls if not call.op.writes_state or call.origin in used]
    graph = wanted.with_calls(
        [
            replace(call, op=ops.State(call.op.name, call.op.shape))
            if isinstance(call.op, ops.Parameter) and not (call.op.rate and stage.trains(call.op.name))
            else call
            for call in calls
        ]
    )
    total = graph.outputs.get("loss") or reduce(ops.Add(), graph.outputs.values())
    graph.outputs = {name: graph.outputs[name] for name in _parts(forward) if name in graph.outputs} | {"loss": total}
    return graph


def _groups(graphs: Sequence[TensorGraph], recipe: Recipe, earlier: Mapping[str, int]) -> list[list[ParameterGroup]]:
    """By stage. Parameters share a group if they are treated alike, and learn in the same stages."""
    stages: dict[ops.Parameter, list[int]] = defaultdict(list)
    for index, graph in enumerate(graphs):
        states = {state.name: state for state in states_of(graph)}
        for name, state in states.items():
            if isinstance(state, ops.Parameter) and gradient_name(name) in states:
                stages[state].append(index)
    members = defaultdict(list)
    for parameter, indices in stages.items():
        before = earlier.get(parameter.name, 0)
        members[parameter.decays, parameter.optimizer, parameter.rate, tuple(indices), before].append(parameter)
    found: list[list[ParameterGroup]] = [[] for _ in graphs]
    for (decays, optimizer, rate, learning, before), parameters in members.items():
        words = ["@weights" if decays else "@biases"]
        if optimizer:
            words.append(optimizer)
        if rate != 1:
            words.append(f"×{rate!r}")
        if len(graphs) > 1:
            words.append(f"in {learning}")
        if before:
            words.append(f"after {before}")
        name, optimizer = " ".join(words), optimizer or recipe.optimizer
        slots = (*UPDATES[optimizer][1], AVERAGE) if recipe.ema_decay else UPDATES[optimizer][1]
        for index in learning:
            found[index].append(ParameterGroup(name, decays, tuple(parameters), optimizer, slots, rate, before))
    return found


def _limited(gradients: list[Value], recipe: Recipe) -> list[Value]:
    if recipe.clip_value:
        gradients = [ops.Clamp(-recipe.clip_value, recipe.clip_value)(gradient) for gradient in gradients]
    if recipe.clip_norm:
        norm = ops.Power(0.5)(reduce(ops.Add(), (ops.Reduce((0,))(ops.Power(2)(gradient)) for gradient in gradients)))
        factor = ops.Power(-1)(ops.Clamp(1, math.inf)(ops.Affine(1 / recipe.clip_norm)(norm)))
        gradients = [ops.Multiply()(gradient, factor) for gradient in gradients]
    return gradients


def _running_statistics(graph: TensorGraph) -> list[ops.State]:
    """The states that a forward pass overwrites, such as batch norm's mean and variance."""
    changing = changing_states(graph)
    return [state for state in states_of(graph) if state.name in changing and not isinstance(state, ops.Parameter)]


def _add_averaging(graph: TensorGraph, state: ops.State, rate_name: str) -> None:
    weights, average = graph.leaf(state), graph.leaf(average_of(state))
    rate = graph.leaf(ops.Input(rate_name, TensorType((1,))))
    ops.Assign().outputs(average, ops.Add()(average, ops.Multiply()(ops.Subtract()(weights, average), rate)))


def _add_updates(graph: TensorGraph, groups: list[ParameterGroup], recipe: Recipe) -> None:
    gradients = _limited([graph.leaf(group.buffer("gradient")) for group in groups], recipe) if groups else []
    for group, gradient in zip(groups, gradients, strict=True):
        weights, *slots = (graph.leaf(group.buffer(slot)) for slot in ("", *UPDATES[group.optimizer][1]))
        if recipe.l1 and group.decays:
            gradient = ops.Add()(gradient, ops.Affine(recipe.l1)(ops.Curve("sign")(weights)))
        rates = ops.Input(group.name, TensorType((len(recipe.rates(group.optimizer, 1, 1, group.decays)),)))
        UPDATES[group.optimizer][0].outputs(weights, gradient, *slots, graph.leaf(rates))
        for member in group.members if recipe.max_norm and group.decays else ():
            ops.LimitNorm(recipe.max_norm).outputs(graph.leaf(member))
        if recipe.ema_decay:
            _add_averaging(graph, group.buffer(), f"{group.name} {AVERAGE}")


def _stage_graphs(parts: Sequence[TensorGraph], recipe: Recipe, earlier: Mapping[str, int]) -> list[StageGraph]:
    graphs = [run_passes(part, TRAINING) for part in parts]
    stages = list(zip(graphs, _groups(graphs, recipe, earlier), strict=True))
    for part, (graph, groups) in zip(parts, stages, strict=True):
        _add_updates(graph, groups, recipe)
        # The latest statistics are those of the latest weights, and would not suit the averaged ones.
        for state in _running_statistics(part) if recipe.ema_decay else ():
            _add_averaging(graph, state, _STATISTICS_RATE)
    return stages


def _all_groups(stages: list[StageGraph]) -> list[ParameterGroup]:
    return list({group.name: group for _, groups in stages for group in groups}.values())


def step_memory(forward: TensorGraph, recipe: Recipe, float_bytes: int = 4) -> int:
    """Count the bytes for weights, gradients, optimiser state, activations and scratch space, but allocate none."""
    stages = _stage_graphs([_stage_part(forward, stage) for stage in recipe.stages], recipe, {})
    stored = sum(math.prod(state.shape) for state in states_of(forward))
    stored += sum(sum(group.sizes) * (1 + len(group.slots)) for group in _all_groups(stages))
    arenas = (plan_memory(graph, recipe.batch_size, float_bytes).arena_bytes for graph, _ in stages)
    scratch = max(call.op.scratch(call, recipe.batch_size) for graph, _ in stages for call in graph.calls)
    return (stored + scratch) * float_bytes + max(arenas)


class TrainingStep:
    """Takes training steps that lower the output "loss" of the graph `forward`, or a stage's `NAME:loss`.

    It arranges `store` for the graph. With `room`, a stage leaves out a frozen front that gives up to so many values
    for a sample, and is fed those.
    """

    def __init__(
        self,
        forward: TensorGraph,
        recipe: Recipe,
        store: StateStore,
        workspace: Workspace | None = None,
        room: float = 0,
    ) -> None:
        self.recipe = recipe
        """Its rates may be replaced between steps."""
        self._store = store
        self._workspace = workspace or Workspace(store.backend)
        parts = [_stage_part(forward, stage) for stage in recipe.stages]
        self.changing = [changing_states(part) for part in parts]
        """By stage, the states that do not stay as they are while it lasts."""
        self.splits: list[FrozenSplit | None]
        if recipe.in_turn:
            self.changing = [set[str]().union(*self.changing)] * len(parts)
            split = split_frozen(forward, self.changing[0], room)
            self.splits = [split] * len(parts)
            parts = [_stage_part(split.rest, stage) for stage in recipe.stages] if split else parts
        else:
            self.splits = [split_frozen(part, names, room) for part, names in zip(parts, self.changing, strict=True)]
            parts = [split.rest if split else part for split, part in zip(self.splits, parts, strict=True)]
        self._stages = _stage_graphs(parts, recipe, store.position.earlier)
        self.parts = _parts(forward)
        self.timings: defaultdict[str, float] | None = None
        """While it is set, steps add the seconds of their kernels to it, by the node that each came from."""
        self._programs: dict[int, list[Program]] = {}
        averaged = _running_statistics(forward) if recipe.ema_decay else []
        store.arrange(states_of(forward), _all_groups(self._stages), averaged)

    def program(self, batch: int, stage: int = 0) -> Program:
        """Return a stage's Program for a batch size, compiling it if it is new."""
        if batch not in self._programs:
            self._programs[batch] = [
                Program(graph, batch, self._store.backend, self._store.arrays, self._workspace)
                for graph, _ in self._stages
            ]
        return self._programs[batch][stage]

    def counts(self) -> dict[str, tuple[str, int]]:
        """Return, for each parameter that learns, its optimiser and the steps that this has taken."""
        taken = self._store.position.counts
        return {
            member.name: (group.optimizer, group.earlier + taken.get(group.name, 0))
            for group in _all_groups(self._stages)
            for member in group.members
        }

    def key(self, stage: int = 0) -> dict[str, NDArray[Any]]:
        """Return the input that seeds the next step's random numbers."""
        return {ops.STEP_KEY: random.key_for(self._store.seed, self._store.position.step * len(self._stages) + stage)}

    def run(self, batch: int, samples: Feeds, progress: float = 0.0, parts: Array | None = None) -> Array:
        """Take a step inside `backend.running()`. The loss stays on the device until another Program runs.

        The vector `parts` gets those of `self.parts` that the step works out.
        """
        if len(self._stages) == 1:
            loss = self._run_stage(0, progress, batch, samples, parts)
        elif self.recipe.in_turn:
            loss = sum(self._run_stage(stage, progress, batch, samples, parts) for stage in range(len(self._stages)))
        else:
            loss = self._run_stage(*self.recipe.stage_at(progress), batch, samples, parts)
        self._store.position.step += 1
        return loss

    def _run_stage(self, stage: int, progress: float, batch: int, samples: Feeds, parts: Array | None) -> Array:
        program, position, feeds = self.program(batch, stage), self._store.position, dict(samples)
        if ops.STEP_KEY in program.inputs:
            feeds |= self.key(stage)
        if _STATISTICS_RATE in program.inputs:
            feeds[_STATISTICS_RATE] = np.array([self.recipe.average_rate(position.step + 1)])
        for group in self._stages[stage][1]:
            position.counts[group.name] = position.counts.get(group.name, 0) + 1
            count = group.earlier + position.counts[group.name]
            rate = group.rate * self.recipe.rate(count, progress, position.drops, stage, position.restart)
            feeds[group.name] = np.array(self.recipe.rates(group.optimizer, rate, count, group.decays))
            if self.recipe.ema_decay:
                feeds[f"{group.name} {AVERAGE}"] = np.array([self.recipe.average_rate(count)])
        if self.timings is None:
            program.run(feeds)
        else:
            began = time.perf_counter()
            for call, _ in program.stepwise(feeds):
                program.backend.wait()
                seconds = time.perf_counter() - began
                origins = call.op.origins if isinstance(call.op, ops.Group | ops.Batched) else (call.origin,)
                for origin in origins:
                    self.timings[origin] += seconds / len(origins)
                began = time.perf_counter()
        for place, name in enumerate(self.parts):
            if parts is not None and name in program.outputs:
                parts[place] = program.outputs[name]
        return program.outputs["loss"]
