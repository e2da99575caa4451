"""What is said of a process that has ended without an answer."""

import os

import pytest

from gradwire.app.worker.endings import ending_of

DUMP = '\n\nCurrent thread 0x0024 (most recent call first):\n  File "memory allocation.py", line 1 in step'


@pytest.mark.parametrize(
    ("status", "log", "cause"),
    [
        (0xC0000005, f"A warning\nWindows fatal exception: access violation{DUMP}", "with the exception 0xC0000005"),
        (0xC000001D, "", "with the exception 0xC000001D"),
        (3, f"Fatal Python error: Aborted{DUMP}", "with a crash"),
        (-11, f"Fatal Python error: Segmentation fault{DUMP}", "with the signal SIGSEGV"),
        (1, "", "with status 1"),
        (1, "Traceback\nImportError: DLL load failed", "with status 1 (ImportError: DLL load failed)"),
    ],
)
def test_a_crash_or_an_error_is_not_blamed_on_memory(status, log, cause):
    ending = ending_of(status, log)
    assert ending.cause == cause
    assert "report it" in ending.remedy and "smaller" not in ending.remedy


@pytest.mark.parametrize(
    ("status", "log"),
    [
        (0xC0000017, ""),
        (0xC0000409, f"LLVM ERROR: out of memory\nFatal Python error: Aborted{DUMP}"),
        (1, "Traceback\nMemoryError"),
        pytest.param(-9, "", marks=pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")),
    ],
)
def test_a_lack_of_memory_is_named(status, log):
    ending = ending_of(status, log)
    assert ending.cause.endswith("for lack of memory") and "smaller network" in ending.remedy
