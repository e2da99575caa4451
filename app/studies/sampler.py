"""Choosing the next settings. A choice follows from the seed and the scores so far, so a study resumes from its log."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...engine.errors import GradwireError
from ...engine.graph import random
from .ranges import Range
from .trials import Settings

METHODS = "grid", "random", "tpe"
_USUAL_TRIALS, _MAX_TRIALS = 20, 10_000
_RANDOM_FIRST = 6
"""How many candidates are random before TPE takes over."""

Scored = Sequence[tuple[Settings, float]]
"""Higher is better, and −∞ stands for settings that failed."""


def grid_size(ranges: Mapping[str, Range]) -> int:
    """Return the number of combinations of the listed values, or 0 if any range is continuous."""
    return math.prod(len(one.choices) for one in ranges.values())


def _on_grid(ranges: Mapping[str, Range], number: int) -> Settings:
    found = {}
    for address, one in reversed([*ranges.items()]):
        number, place = divmod(number, len(one.choices))
        found[address] = one.choices[place]
    return {address: found[address] for address in ranges}


def _by_tpe(ranges: Mapping[str, Range], seed: int, scored: Scored) -> Settings:
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def distribution(one: Range) -> Any:
        if one.choices:  # By place, since Optuna takes no lists.
            return CategoricalDistribution(range(len(one.choices)))
        if one.whole:
            return IntDistribution(int(one.low), int(one.high), log=one.log)
        return FloatDistribution(one.low, one.high, log=one.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {address: distribution(one) for address, one in ranges.items()}
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=1, seed=seed))
    for settings, score in scored:
        given = {key: one.choices.index(settings[key]) if one.choices else settings[key] for key, one in ranges.items()}
        study.add_trial(optuna.trial.create_trial(params=given, distributions=distributions, value=score))
    asked = study.ask(distributions).params
    return {key: one.choices[asked[key]] if one.choices else one.rounded(asked[key]) for key, one in ranges.items()}


def propose(method: str, ranges: Mapping[str, Range], seed: int, number: int, scored: Scored) -> Settings:
    """Return the settings of the candidate with this number, by one of `METHODS`. Only TPE looks at `scored`."""
    if method == "grid":
        return _on_grid(ranges, number)
    if method == "tpe" and len(scored) >= _RANDOM_FIRST:
        return _by_tpe(ranges, (seed + number) % 2**32, scored)
    size = grid_size(ranges)
    if 0 < size <= 2**20:  # Among listed values, none comes twice.
        return _on_grid(ranges, int(random.permutation(seed, "sweep", size)[number % size]))
    return {key: one.at(float(random.uniform(seed, f"{key}/{number}", 1)[0])) for key, one in ranges.items()}


def resolve_method(ranges: Mapping[str, Range], method: str, trials: int | None) -> tuple[str, int]:
    """Return the method to use in place of "auto", and how many candidates it tries."""
    size = grid_size(ranges)
    if method == "auto" and not size:
        method = "tpe"
    elif method == "auto":
        method = "grid" if (trials or size) >= size else "random"
    if method == "grid" and not size:
        raise GradwireError("A grid needs listed values. Write them as A,B,C, or use the method random or tpe.")
    if trials is None:
        trials = size if method == "grid" else _USUAL_TRIALS
    count = min(trials, size) if size else trials
    if not 0 < count <= _MAX_TRIALS:
        raise GradwireError(f"A sweep has 1 to {_MAX_TRIALS:,} trials. Give their number, or list fewer values.")
    return method, count
