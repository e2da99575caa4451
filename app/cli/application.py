"""The program that the commands join, and how each shows its result or its failure."""

import json
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import typer

from ...engine.errors import GradwireError, failure_text

Result = TypeVar("Result", bound=Mapping[str, Any])

app = typer.Typer(
    help="Design neural networks on a canvas, and train them. With no command, or with just a file, the editor opens.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"gradwire {metadata.version('gradwire')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@contextmanager
def reporting_failure(as_json: bool = False) -> Iterator[None]:
    """End on the user's problems with a sentence instead of a traceback."""
    try:
        yield
    except (GradwireError, OSError, MemoryError) as error:
        message, status = failure_text(error), 1
    except KeyboardInterrupt as interrupt:
        message, status = str(interrupt) or "Stopped.", 130
    else:
        return
    print(message, file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(status)


@contextmanager
def running_job(as_json: bool) -> Iterator[None]:
    """Show the progress of the job that is run within, and end with a sentence if it fails."""
    with reporting_failure(as_json):
        from .progress import progress_bar

        with progress_bar():
            yield


@contextmanager
def terminable() -> Iterator[None]:
    """Take SIGTERM, or Ctrl+Break on Windows, as Ctrl+C, so that drafts are cleared away and workers stopped."""
    from ..process import STOP_SIGNAL

    before = signal.signal(STOP_SIGNAL, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(STOP_SIGNAL, before)


def show(result: Result, as_json: bool, text: Callable[[Result], str], *, with_notices: bool = True) -> None:
    """Print a result as JSON or as its text, after its notices. A run has printed those before it started."""
    from ...nodes.storage.strict_json import without_nan

    if with_notices:
        for notice in result.get("notices", ()):
            print(notice, file=sys.stderr)
    print(json.dumps(without_nan(result), indent=2) if as_json else text(result))
