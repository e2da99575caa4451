"""Short experiments on a copy of a network: finding a learning rate, and overfitting one batch."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from ...engine.training import ArrayDataset, Position, Snapshot, TrainingLoop
from ...nodes.numerals import number_text
from .diagnostics.causes import HIGH_RATES
from .training_setup import TrainingSetup, ignore_progress

_RATES = np.geomspace(1e-6, 10, 106)
_SMOOTHING = 0.8
_SHALLOW, _TRIED, _TRY_STEPS = 0.5, 3, 100
_ONE_BATCH, _MAX_STEPS, _ENOUGH = 16, 500, 0.05


class ExperimentState(TypedDict, total=False):
    """What an experiment has found so far. Only the last one has a `verdict`."""

    done: float
    """The share of the work that is done."""
    rates: list[float]
    losses: list[float]
    suggested: float | None
    learned: bool
    verdict: str


def _loop(setup: TrainingSetup, start: Snapshot | None, batch: int, **problem: Any) -> TrainingLoop:
    """With a fresh optimiser and no schedule. Of stages in sequence, it takes the last."""
    recipe = replace(
        setup.settings.recipe(), schedule="constant", warm_up=0, patience=0, epochs=10**6, batch_size=batch
    )
    recipe = recipe if recipe.in_turn else replace(recipe, stages=recipe.stages[-1:])
    if start is None and (taken := setup.start()).given:
        start = Snapshot(taken.completed(setup.learning))
    weights = start and Snapshot(start.weights, position=Position())
    return TrainingLoop(
        replace(setup.problem, ensemble=None, **problem), recipe, setup.backend, ignore_progress, weights
    )


def _rounded(rate: float) -> float:
    return float(f"{rate:.1g}")


def _candidates(rates: list[float], losses: list[float], lowest: int, ceiling: float) -> list[float]:
    """The rates worth starting with, the lowest first. There are several where the curve cannot tell."""
    first = float(np.mean(losses[:20] or [0]))
    if not lowest or losses[lowest] >= first - 0.03 * abs(first):
        return []
    middle = (first + losses[lowest]) / 2
    halfway = max(at for at in range(lowest + 1) if not at or losses[at] >= middle)
    early = min(rates[halfway], rates[lowest] / 10)
    late = min(rates[max(at for at, loss in enumerate(losses) if loss <= middle)] / 10, ceiling)
    # A shallow fall may be no more than the outputs settling on the baseline, which the faintest rate achieves.
    if losses[lowest] > _SHALLOW * first and late > 5 * early:
        return list(map(_rounded, np.geomspace(early, late, _TRIED).tolist()))
    return [_rounded(early)]


def _try_rate(setup: TrainingSetup, start: Snapshot | None, rate: float) -> Iterator[float]:
    """Train at one rate. Gives the mean of the latest losses after each step."""
    loop, latest = _loop(setup, start, setup.settings.batch_size), deque[float](maxlen=_TRY_STEPS // 4)
    loop.stepper.recipe = replace(loop.recipe, learning_rate=rate)
    for _ in range(_TRY_STEPS):
        latest.append(float(loop.take_steps(1)[0][0]))
        if not math.isfinite(latest[-1]):
            yield math.inf
            return
        yield sum(latest) / len(latest)


def find_rate(setup: TrainingSetup, start: Snapshot | None = None) -> Iterator[ExperimentState]:
    """Raise the rate step by step until the loss climbs. Gives what is known after each step."""
    loop, mean, rates, losses = _loop(setup, start, setup.settings.batch_size), 0.0, list[float](), list[float]()
    for count, rate in enumerate(_RATES.tolist(), start=1):
        loop.stepper.recipe = replace(loop.recipe, learning_rate=rate)
        mean = _SMOOTHING * mean + (1 - _SMOOTHING) * float(loop.take_steps(1)[0][0])
        if not math.isfinite(mean):
            break
        rates, losses = [*rates, rate], [*losses, mean / (1 - _SMOOTHING**count)]
        yield {"rates": rates, "losses": losses, "done": count / len(_RATES) / 2}
        if count > 20 and losses[-1] > 3 * abs(max(losses[:20])):
            break
    # The first few means rest on too few batches to be compared.
    lowest = 10 + int(np.argmin(losses[10:])) if len(losses) > 10 else 0
    curve: ExperimentState = {"rates": rates, "losses": losses}
    # A short try flatters a rate that kills units in the long run.
    candidates = _candidates(rates, losses, lowest, HIGH_RATES[setup.settings.optimizer] / 3)
    del loop  # Each try needs as much memory again.
    reached = dict.fromkeys(candidates, 0.0)
    for index, rate in enumerate(candidates if len(candidates) > 1 else []):
        for count, loss in enumerate(_try_rate(setup, start, rate)):
            reached[rate] = loss
            yield curve | {"done": (1 + (index + count / _TRY_STEPS) / len(candidates)) / 2}
    suggested = min(reached, key=reached.__getitem__, default=None)
    if suggested is None:
        verdict = (
            "The loss did not fall at any learning rate. The weights may be trained already; if not, try Overfit one "
            "batch."
        )
    elif len(candidates) > 1:
        tried = f"{', '.join(map(number_text, candidates[:-1]))} and {number_text(candidates[-1])}"
        verdict = (
            f"The curve is shallow, so {tried} were tried for {_TRY_STEPS} steps each. "
            f"{number_text(suggested)} did best."
        )
    else:
        verdict = (
            f"The loss was lowest at a learning rate of {number_text(rates[lowest], 2)}. A good starting value, well "
            f"below that, is {number_text(suggested)}."
        )
    yield curve | {"done": 1.0, "suggested": suggested, "verdict": verdict}


def overfit_batch(setup: TrainingSetup, start: Snapshot | None = None) -> Iterator[ExperimentState]:
    """Train on the same few rows again and again, with the same random draws each time.

    A sound network learns them by heart.
    """
    rows = np.linspace(0, len(setup.data.train) - 1, min(_ONE_BATCH, len(setup.data.train))).astype(np.intp)
    if (classes := setup.classes()) is not None:  # Rows of one class would be learned without any input.
        rows = np.argsort(classes, kind="stable")[rows]
    batch = ArrayDataset(setup.data.train.take(rows))
    loop = _loop(setup, start, len(rows), train=batch, validation=batch, balance=None, prefetch=None)
    losses: list[float] = []
    scores, position = loop.score(batch), loop.store.position
    reference = scores.get("baseline", {}).get("loss") or scores["loss"]
    while len(losses) < _MAX_STEPS and (not losses or abs(reference) * _ENOUGH < losses[-1] < math.inf):
        position.step = position.epoch = 0  # These settle the draws and the rows' order.
        losses = [*losses, float(loop.take_steps(1)[0][0])]
        yield {"losses": losses, "done": len(losses) / _MAX_STEPS}
    learned = losses[-1] <= abs(reference) * _ENOUGH
    trend = (
        f"On {len(rows)} rows the loss went from {number_text(losses[0], 3)} to "
        f"{number_text(losses[-1], 3)} in {len(losses)} steps."
    )
    verdict = (
        "The network can memorise them, so its wiring and loss work."
        if learned
        else (
            "It should get near 0. The network may be too simple, a layer may block the gradient, or the learning "
            "rate may be too high or too low."
        )
    )
    yield {"losses": losses, "done": 1.0, "learned": learned, "verdict": f"{trend} {verdict}"}
