"""How long autosave holds up the window of a long chain, beside a plain save of the same graph.

Times are the UI thread's processor time, so that other programs on the machine do not count.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from processes import machine, print_head, print_row, spread


def timed(work: Callable[[], object]) -> float:
    began = time.thread_time()
    work()
    return 1000 * (time.thread_time() - began)


def measure(count: int, rounds: int, path: Path) -> None:
    from PySide6.QtWidgets import QApplication

    from gradwire.app import api
    from gradwire.app.editor.shell.application import GarbageCollector
    from gradwire.app.editor.shell.window import MainWindow
    from gradwire.nodes.document import MoveNode

    builder = api.GraphBuilder()
    x = builder.add("toy")
    for index in range(count - 1):
        x = builder.add("dense", x, id=f"layer_{index}", units=16)
    application = QApplication([])
    GarbageCollector().setParent(application)
    window = MainWindow()
    document = window.document
    document.open(builder.graph)
    while document.analysis.waiting:
        application.processEvents()
    saves, longest, whole = [], [], []
    for turn in range(rounds):
        saves.append(timed(lambda: api.save_graph(document.graph, path)))
        document.do("move", MoveNode("layer_0", (turn, 0)))
        application.processEvents()
        turns = []
        while not window.autosave.idle:
            turns.append(timed(application.processEvents))
            time.sleep(0.004)
        longest.append(max(turns))
        whole.append(sum(turns))
    assert window.autosave.copy and len(api.load_graph(window.autosave.copy.graph_file).nodes) == count
    window.shut_down()
    print(machine(os.cpu_count() or 1, "offscreen", ["PySide6-Essentials"]))
    print_head(f"Milliseconds: median (least–most) of {rounds} rounds, and the ratio to a save.", f"{count:,} nodes")
    print_row("A save", spread(saves))
    print_row("Autosave, its longest turn of the event loop", spread(longest, saves))
    print_row("Autosave, all turns", spread(whole, saves))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"QT_QPA_PLATFORM": "offscreen", "GRADWIRE_HOME": folder}
        measure(options.nodes, options.rounds, Path(folder, "chain.gradwire"))


if __name__ == "__main__":
    main()
