"""A drawing as PDF or PNG.

Qt embeds fonts and finds letters of any script. It runs in a child process, since it aborts where it cannot start, and
since the caller may have no application, or be on another thread of one.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from importlib.util import find_spec

from ...engine.errors import GradwireError
from .. import qt_libraries
from ..process import python_running
from .drawing import Drawing
from .text_metrics import single_line

_SCRIPT = f"import runpy; runpy.run_module('{__package__}.qt_painter', run_name='__main__')"


def render(drawing: Drawing, title: str, format: str) -> bytes:
    """Paint a drawing in the `format` "pdf" or "png", and return the file's bytes. Raises GradwireError if Qt fails."""
    if find_spec("PySide6") is None:
        raise GradwireError(
            f"A {format.upper()} figure is painted by Qt, and Gradwire was installed without it. Export SVG, or "
            "install PySide6-Essentials."
        )
    marks = [vars(mark) for mark in drawing.marks]
    size = {"width": drawing.width, "height": drawing.height}
    job = {"format": format, "title": single_line(title), **size, "marks": marks}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QT_")}
    if sys.platform not in ("win32", "darwin"):  # There, only the system's own platform knows its fonts.
        environment["QT_QPA_PLATFORM"] = "offscreen"
    done = subprocess.run(
        python_running(_SCRIPT, interrupt=True),
        input=json.dumps(job).encode(),
        capture_output=True,
        env=environment,
        check=False,
    )
    if done.returncode or not done.stdout:
        errors = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        absent = qt_libraries.missing(qt_libraries.ALWAYS)
        raise GradwireError(
            f"A {format.upper()} figure is painted by Qt, which failed here ({errors[-1][:200]}). You can export SVG, "
            "which needs neither Qt nor a font. "
            + (qt_libraries.advice(absent) if absent else "Or check that PySide6-Essentials and a font are installed.")
        )
    return done.stdout
