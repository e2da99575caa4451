"""Early stopping for each member of an ensemble, on training rows that this member alone does not learn from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Dataset, Workspace
from ..compiler import prune
from ..graph import BATCH, TensorGraph, TensorType, Value, ops
from .frozen import changing_states
from .inference import Inference
from .store import Snapshot, StateStore, states_of

_LARGEST_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The members of a network, each as its loss for every row, in the graphs for training and for scoring."""

    training: Sequence[Value]
    scoring: Sequence[Value]
    draws: NDArray[Any]
    """For each training row, a number from 0 to 1 that decides which members hold it out."""

    def held_out(self, fraction: float) -> NDArray[np.bool_]:
        """Mark each member's own rows, as rows×members. They do not depend on how many members there are."""
        starts = fraction * np.arange(len(self.training))
        return np.asarray((self.draws[:, None] - starts) % 1 < fraction)


def _needed_for(graph: TensorGraph, value: Value) -> TensorGraph:
    view = graph.with_outputs({"losses": value})
    return prune(view.with_calls([call for call in graph.calls if not call.op.writes_state]))


class MemberStopping:
    """Keeps the weights with which each member did best on its own rows. The validation rows choose nothing."""

    def __init__(
        self,
        ensemble: Ensemble,
        scoring: TensorGraph,
        data: Dataset,
        fraction: float,
        store: StateStore,
        batch: int,
        workspace: Workspace,
    ) -> None:
        self._ensemble, self._data, self._store = ensemble, data, store
        held_out = ensemble.held_out(fraction)
        self._rows = [np.flatnonzero(column) for column in held_out.T]
        self._factors = np.asarray(~held_out / (1 - fraction), store.backend.dtype())
        graphs = [_needed_for(scoring, value) for value in ensemble.scoring]
        self._states = [{state.name for state in states_of(graph)} for graph in graphs]
        self._scorers = [Inference(graph, store, min(4 * batch, _LARGEST_BATCH), workspace) for graph in graphs]
        self._known: tuple[Snapshot, NDArray[Any]] | None = None
        """The best weights so far, and each member's loss with them."""

    def is_possible(self, training: TensorGraph) -> bool:
        """Whether each member has rows on both sides, and all that learns belongs to exactly one member.

        Weights that members share go on changing, and would no longer suit a member's earlier weights.
        """
        owners = Counter(name for names in self._states for name in names)
        frozen = {state.name for state in states_of(training) if isinstance(state, ops.Parameter) and not state.rate}
        are_separate = all(owners[name] == 1 for name in changing_states(training) - frozen)
        return are_separate and all(0 < len(rows) < len(self._data) for rows in self._rows)

    def training_graph(self, graph: TensorGraph) -> TensorGraph:
        """Return a copy of the training graph whose loss leaves out each member's own rows."""
        members = {f"member {index}": value for index, value in enumerate(self._ensemble.training)}
        graph = graph.with_outputs(graph.outputs | members).with_calls(graph.calls)
        columns = [ops.Reshape((BATCH, 1))(graph.outputs.pop(name)) for name in members]
        factors = graph.leaf(ops.Input(ops.ROW_FACTORS, TensorType((BATCH, len(columns)))))
        graph.outputs["loss"] = ops.mean_of_all(ops.Multiply()(ops.Concatenate(1)(*columns), factors))
        return graph

    def feeds(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return the further input that the training graph needs for these rows."""
        return {ops.ROW_FACTORS: self._factors[rows]}

    def _losses(self, weights: Snapshot | None) -> NDArray[Any]:
        take = self._store.backend.resident(self._data)
        with self._store.using_weights(weights):
            pairs = zip(self._scorers, self._rows, strict=True)
            return np.array([scorer.run(self._data, rows, take=take)["losses"].mean() for scorer, rows in pairs])

    def improved(self, best: Snapshot | None, latest: Snapshot) -> Snapshot | None:
        """Return `best` with the `latest` weights of each member that does better with those, or None if none does."""
        losses = self._losses(latest)
        if best is None:
            self._known = latest, losses
            return latest
        if self._known is None or self._known[0].weights is not best.weights:
            self._known = best, self._losses(best)
        is_better = losses < self._known[1]
        if not is_better.any():
            return None
        renewed = {name for index in np.flatnonzero(is_better) for name in self._states[index]}
        merged = replace(latest, weights=best.weights | {name: latest.weights[name] for name in renewed})
        self._known = merged, np.where(is_better, losses, self._known[1])
        return merged
