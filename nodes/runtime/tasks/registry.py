"""Finding the tasks. A module of this package adds some by listing them in its `TASKS`."""

from __future__ import annotations

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from ..schema import Field
from .task import Task


@cache
def all_tasks() -> dict[str, type[Task]]:
    """Return every task class by its key."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [import_module(f".{name}", __package__) for name in names]
    return {task.key: task for module in modules for task in getattr(module, "TASKS", ())}


def task_for(target: Field) -> type[Task]:
    """Choose the task that a starter network gives a target. Of those that suit it, a subclass goes before its base."""
    return max((task for task in all_tasks().values() if task.suits(target)), key=lambda task: len(task.mro()))
