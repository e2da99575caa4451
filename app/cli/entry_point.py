"""Where the `gradwire` command starts."""

import atexit
import gc
import io
import sys
from pathlib import Path

from .commands import app

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_SHORT_COMMANDS = ("new", "data", "check")
"""These run no network, whose garbage could hold large arrays."""


def _collect_seldom() -> None:
    """A short command makes many objects that last until it ends, and searching them for garbage is wasted time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


class _NoPandas:
    """An import hook that hides pandas."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _spare_pandas() -> None:
    """Keep Arrow from importing pandas, which is slow, only to see whether a list is a Series. It looks just once."""
    import pyarrow as pa

    sys.meta_path.insert(0, hook := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(hook)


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
    if arguments[0] in _SHORT_COMMANDS and {"-h", "--help"}.isdisjoint(arguments):
        _collect_seldom()
        _spare_pandas()
    app(arguments, prog_name="gradwire")
