"""How a job is declared, requested and run.

A job is a function marked with `@job`. Its signature is the type of its request, and it returns a typed result. It
calls `report_progress` as it works. Whoever runs it may listen to that, and cancels it by raising from the listener.
"""

from collections.abc import Callable
from functools import wraps
from typing import Generic, ParamSpec, TypeVar

from ...nodes.runtime.progress import report_progress

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

JOBS: dict[str, Callable[..., object]] = {}
"""The jobs whose modules have been imported, by name."""


def job(stage: str) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Declare a function as a job. Progress shows `stage`, such as "Exporting", until the job reports its own."""

    def declare(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @wraps(function)
        def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            report_progress(stage)
            return function(*args, **kwargs)

        JOBS[function.__name__] = run
        return run

    return declare


class Request(Generic[Result]):
    """A call of a job that is yet to be made, perhaps in another process. mypy checks its arguments as for a call."""

    def __init__(
        self, function: Callable[Parameters, Result], /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> None:
        self._function: Callable[..., Result] = function
        self._args, self._kwargs = args, kwargs

    def run(self) -> Result:
        """Run the job in this process, and return its result."""
        return self._function(*self._args, **self._kwargs)
