"""How soon `gradwire --help` answers and the window is up, beside bare Python and a bare PySide6 window.

python benchmarks/startup.py [--repeats N]

Each start is a fresh process, timed from outside: to its end for a command, and to the end of its first frame for a
window. The sides take turns, after one start each that is not counted. With no display, windows open offscreen.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import machine, print_head, print_row, spread

from gradwire import resources
from gradwire.engine.backends import available_threads

# It says when the first frame has been painted, with the processor time until then, and closes the window.
WATCHED = """
def watch():
    import time
    from PySide6.QtCore import QEvent, QObject, QTimer
    from PySide6.QtWidgets import QApplication

    class Watcher(QObject):
        def eventFilter(self, window, event):
            if event.type() == QEvent.Type.Paint:
                window.removeEventFilter(self)
                QTimer.singleShot(0, lambda: (print(time.process_time(), flush=True), window.close()))
            return False

    def execute(*_, original=QApplication.exec):
        (window,) = [one for one in QApplication.topLevelWidgets() if one.isVisible()]
        window.installEventFilter(Watcher(window))
        return original()

    QApplication.exec = execute
"""
BARE_WINDOW = """
watch()
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow
application, window = QApplication([]), QMainWindow()
window.setCentralWidget(QLabel("Bare"))
window.show()
application.exec()
"""
GRADWIRE = "from gradwire.app.cli import main; main()"  # As in the installed command.
EDITOR = f"""
from gradwire.app.editor import display
display.start_qt = lambda original=display.start_qt: watch() or original()
{GRADWIRE}
"""
TEMPLATE = "fashion-cnn.gradwire"

# A side's code and arguments, its peer, and the seconds that we allow it.
SIDES = {
    "bare Python": (["pass"], None, None),
    "`gradwire --help`": ([GRADWIRE, "--help"], "bare Python", 0.3),
    "bare PySide6 window": ([WATCHED + BARE_WINDOW], None, None),
    "`gradwire`": ([WATCHED + EDITOR], "bare PySide6 window", 2),
    f"`gradwire {TEMPLATE}`": ([WATCHED + EDITOR, TEMPLATE], "bare PySide6 window", 2),
}


def start(arguments: list[str], folder: str) -> tuple[float, float]:
    """Seconds on the clock and on the processor."""
    environment = os.environ | {"GRADWIRE_HOME": folder}
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    is_window, pipe = arguments[0].startswith(WATCHED), subprocess.PIPE
    command, used, started = [sys.executable, "-P", "-c", *arguments], sum(os.times()[2:4]), time.perf_counter()
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, cwd=folder, env=environment) as process:
        line = process.stdout.readline() if is_window else process.wait()
        seconds = time.perf_counter() - started
        complaints = process.communicate(timeout=120)[1]
    if process.returncode:
        sys.exit(complaints.decode(errors="replace"))
    return seconds, float(line) if is_window else sum(os.times()[2:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    for package in ("app", "nodes", "engine", "resources"):  # As pip and run.py leave them.
        compileall.compile_dir(Path(resources.__file__).parents[1] / package, quiet=1)
    with TemporaryDirectory() as folder:
        shutil.copy(resources.TEMPLATES / TEMPLATE, folder)
        rounds = [{name: start(side[0], folder) for name, side in SIDES.items()} for _ in range(1 + repeats)][1:]
    clock = {name: [one[name][0] for one in rounds] for name in SIDES}
    about = machine(available_threads(), "cpu", ["PySide6-Essentials"])
    print_head(
        f"Seconds to start: median of {repeats} (least–most). {about}", "Clock", "Processor", "Of its peer", "Aim"
    )
    for name, (_, peer, aim) in SIDES.items():
        ratio = f"{statistics.median(clock[name]) / statistics.median(clock[peer]):.1f}×" if peer else ""
        processor = statistics.median(one[name][1] for one in rounds)
        print_row(name, spread(clock[name]), f"{processor:.2f}", ratio, f"{aim}" if aim else "")


if __name__ == "__main__":
    main()
