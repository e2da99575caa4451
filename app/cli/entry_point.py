"""Where the `gradwire` command starts."""

import gc
import io
import sys
from pathlib import Path

from .commands import app

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_SHORT_COMMANDS = ("new", "data", "check")
"""These collect garbage seldom, since they run no network, whose garbage could hold large arrays."""


def main() -> None:
    """Run the command in `sys.argv`. With no command, or with just a file, open the editor."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    commands = {
        command.name or command.callback.__name__.replace("_", "-")
        for command in app.registered_commands
        if command.callback
    }
    first = arguments[0] if arguments else ""
    if not arguments or (
        first not in commands and not first.startswith("-") and (Path(first).suffix or Path(first).is_file())
    ):
        arguments.insert(0, "edit")
    if arguments[0] in commands and {"-h", "--help"}.isdisjoint(arguments):
        from ..startup import skip_needless_work

        skip_needless_work()
        if arguments[0] in _SHORT_COMMANDS:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    app(arguments, prog_name="gradwire")
