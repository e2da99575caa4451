"""What the entry runs on Windows, under pythonw.exe, which has no console and no standard streams.

Windows opens a console window for any console program whose parent has no console. So the editor is given a console
with no window, and every process below it, ours or a library's, inherits that one.
"""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

from ..editor.identity import NAME

assert sys.platform == "win32"

_ERROR_ICON = 0x10
_LINES_SHOWN = 8


def run_without_window(arguments: list[str]) -> tuple[int, str]:
    """Run Python in a console that has no window, and return its exit status and the last lines that it printed."""
    with TemporaryFile() as output:
        status = subprocess.call(
            [Path(sys.executable).with_name("python.exe"), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        output.seek(0)
        return status, "\n".join(output.read().decode(errors="replace").splitlines()[-_LINES_SHOWN:])


def main(files: list[str]) -> int:
    """Run the editor, and show what it printed if it fails, since nobody would see that otherwise."""
    paths = [str(Path(file).absolute()) for file in files]
    os.chdir(Path.home())  # Windows lets nobody rename the folder that a process is in.
    status, printed = run_without_window(["-P", "-m", f"{__package__}.start", *paths])
    if status != 0:
        text = f"{NAME} has ended with the status {status}.\n\n{printed}"
        ctypes.windll.user32.MessageBoxW(None, text.strip(), NAME, _ERROR_ICON)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
