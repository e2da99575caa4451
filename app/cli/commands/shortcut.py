"""The command that puts Gradwire on the desktop."""

import sys
from typing import Annotated

import typer

from ..application import app, reporting_failure


@app.command()
def shortcut(
    remove: Annotated[bool, typer.Option("--remove", help="Remove the entry and the file types.")] = False,
) -> None:
    """Add Gradwire to your desktop's menu, and open its files by a double click."""
    with reporting_failure():
        from ...desktop.shortcut import add_shortcut, remove_shortcut

        change = remove_shortcut() if remove else add_shortcut()
    for notice in change.notices:
        print(notice, file=sys.stderr)
    if change.entry is None:
        print("Gradwire has no menu entry.")
    elif remove:
        print(f"Removed {change.entry} and the file types.")
    else:
        print(f"Added {change.entry}. Gradwire is in your menu, and opens its graphs, models and bundles.")
