"""With this folder on PYTHONPATH, every Python lacks what Windows lacks in `os`, and notes in the file NO_FORK_LOG
where our code, or what it exported, leaves an encoding to the locale.
"""

import locale
import os
import sys
import sysconfig
import warnings
from pathlib import Path

for name in ("fork", "forkpty", "nice", "sched_getaffinity", "sched_setaffinity"):
    vars(os).pop(name, None)


def note(line):
    with Path(os.environ["NO_FORK_LOG"]).open("a", encoding="utf-8", errors="replace") as log:
        print(line, file=log)


def show(message, category, file, line, *rest, original=warnings.showwarning):
    others = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    if category is not EncodingWarning:
        original(message, category, file, line, *rest)
    elif not file.startswith(others) or file.startswith(tuple(str(Path(one, "gradwire")) for one in others)):
        note(f"no encoding at {file}:{line}")


warnings.showwarning = show
note(f"started in {'utf-8' if sys.flags.utf8_mode else locale.getencoding().lower()}")
