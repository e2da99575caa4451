"""Running each side in a fresh process on the same processors, and writing the figures down."""

import json
import os
import platform
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any


class Failure(Exception):
    """A side gave no figure. The message is for its cell."""


def pin(threads: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def run(script: str, arguments: Sequence[str], limit: float, environment: Mapping[str, str] | None = None) -> Any:
    """The last line that a script prints, as JSON."""
    command, variables = [sys.executable, script, *arguments], {**os.environ, **(environment or {})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables, start_new_session=True) as process:
        try:
            output, _ = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            raise Failure(f"over {limit:g} s") from None
        finally:
            if process.poll() is None:
                # Its compilers end with it, or they would slow the next side.
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    if process.returncode:
        raise Failure("failed")
    return json.loads(output.splitlines()[-1])


def machine(threads: int, device: str, packages: Iterable[str]) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.processor())
    versions = ", ".join(f"{one} {metadata.version(one)}" for one in dict.fromkeys(["numpy", "llvmlite", *packages]))
    return f"{name}, {threads} threads, device {device}; {versions}"


def spread(figures: Sequence[float], ours: Sequence[float] = ()) -> str:
    """Median (least–most), and the ratio to the median of `ours`."""
    median = statistics.median(figures)
    middle, least, most = (f"{one:.0f}" if one >= 100 else f"{one:.3g}" for one in (median, min(figures), max(figures)))
    return f"{middle} ({least}–{most})" + (f" **{median / statistics.median(ours):.2f}×**" if ours else "")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(caption: str, *columns: str) -> None:
    print(f"\n{caption}\n")
    print_row("", *columns)
    print("|" + "---|" * (1 + len(columns)), flush=True)
