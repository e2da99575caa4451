"""Sending a process Ctrl+C or a request to end, on every system."""

import ctypes
import os
import signal
import subprocess
import sys

import pytest

OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` of such a process. On Windows, the keys reach all programs in a console, so it needs its own."""

needs_stop_signal = pytest.mark.skipif(
    os.name == "nt" and hasattr(ctypes.windll.ntdll, "wine_get_version"), reason="Wine cannot send Ctrl+Break"
)

_PRESS = """
import ctypes, signal, sys
for number in (signal.SIGINT, signal.SIGBREAK):
    signal.signal(number, signal.SIG_IGN)
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
if not (kernel.AttachConsole(int(sys.argv[1])) and kernel.GenerateConsoleCtrlEvent(int(sys.argv[2]), 0)):
    raise ctypes.WinError()
"""


def send_signal(process, number):
    if os.name != "nt":
        process.send_signal(number)
        return
    key = signal.CTRL_C_EVENT if number == signal.SIGINT else signal.CTRL_BREAK_EVENT
    command = [sys.executable, "-c", _PRESS, str(process.pid), str(int(key))]
    subprocess.run(command, creationflags=OWN_CONSOLE, check=True, timeout=120)
