"""The program that the commands join, and how each shows its result or its failure."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ...engine.errors import GradwireError

app = typer.Typer(
    help="Design neural networks on a canvas, and train them. With no command, or with just a file, the editor opens.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@contextmanager
def sentences(as_json: bool = False) -> Iterator[None]:
    """End on the user's problems with a sentence instead of a traceback."""
    try:
        yield
    except GradwireError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"The system refused an operation ({error}). Check the paths, permissions and free space.", 1
    except MemoryError:
        message, status = "There is not enough memory. Use smaller layers, a smaller batch or less data.", 1
    except KeyboardInterrupt as interrupt:
        message, status = str(interrupt) or "Stopped.", 130
    else:
        return
    print(message, file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(status)


@contextmanager
def terminable() -> Iterator[None]:
    """A request to end is taken as Ctrl+C, so that drafts are cleared away and workers stopped."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def show(result: dict[str, Any], as_json: bool, command: str) -> None:
    from ...nodes.storage.strict_json import without_nan
    from .text_output import REPORTS

    if command not in ("train", "replay"):  # They tell their notices before they start.
        for notice in result.get("notices", ()):
            print(notice, file=sys.stderr)
    print(json.dumps(without_nan(result), indent=2) if as_json else REPORTS[command](result))
