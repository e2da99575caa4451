"""Where stages in sequence begin, in a run whose epochs may change under way."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import accumulate, pairwise

from ...engine.training import TrainingLoop
from ...engine.training.recipe import Recipe

Ends = tuple[tuple[float, int], ...]
"""For stages from the first on, the epochs and the steps that are done at their end."""

_MIN_EPOCHS = 1e-6


def with_fixed_stages(recipe: Recipe, ends: Ends) -> Recipe:
    """Fix the finished stages at their lengths. The others divide the epochs that are left by their shares."""
    if not ends:
        return recipe
    edges, later = [0.0, *(epochs for epochs, _ in ends)], recipe.stages[len(ends) :]
    scale = (recipe.epochs - edges[-1]) / sum(stage.share for stage in later)
    lengths = [end - start for start, end in pairwise(edges)] + [one.share * scale for one in later]
    stages = zip(recipe.stages, lengths, strict=True)
    return replace(recipe, stages=tuple(replace(stage, share=max(length, _MIN_EPOCHS)) for stage, length in stages))


def planned_ends(loop: TrainingLoop, ends: Ends) -> Ends:
    """Return the ends of all stages but the last, given the `ends` that are settled."""
    recipe, position = loop.recipe, loop.store.position
    if recipe.in_turn:
        return ()
    scale = recipe.epochs / sum(stage.share for stage in recipe.stages)
    # Earlier epochs may have had another batch size.
    offset = loop.step - position.epoch * loop.steps_per_epoch - position.consumed // loop.batch
    later = list(accumulate(stage.share * scale for stage in recipe.stages[:-1]))[len(ends) :]
    return (*ends, *((epochs, offset + math.ceil(epochs * loop.steps_per_epoch - 1e-6)) for epochs in later))


def finished_ends(loop: TrainingLoop, ends: Ends, before: Recipe, after: Recipe) -> Ends:
    """Return the ends of the stages that are over at an edit. One that changes their shares divides the run anew."""
    if after.in_turn or [stage.share for stage in before.stages] != [stage.share for stage in after.stages]:
        return ()
    if ends and before.epochs <= ends[-1][0]:
        return ends
    return planned_ends(loop, ends)[: max(len(ends), loop.stage)]
