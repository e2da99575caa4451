"""The `gradwire` command.

`commands` has each command with its text. They share `options`, `application` (running a job and printing its result),
`progress`, `training_progress` and `text_output`.
"""

from .entry_point import main

__all__ = ["main"]
