"""The commands, in modules by subject. The text of the command `NAME` is the function `NAME_text` beside it.

Each function imports what it needs when it runs, so that `--help` is quick.
"""

from ..application import app

# The help lists the commands in the order of these imports.
from . import exchange, runs, studies, graphs, models, doctor, shortcut  # isort: skip

__all__ = ["app", "doctor", "exchange", "graphs", "models", "runs", "shortcut", "studies"]
