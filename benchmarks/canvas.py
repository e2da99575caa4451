"""Open, pan and zoom a long chain of nodes beside NodeGraphQt, and time our edits as the chain grows.

Sides take turns in fresh processes. Each has an offscreen canvas of 1600×900 with the whole chain in view, in rows, and
gets real mouse events. Ours lies in the whole window, whose panels follow along.
"""

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import util
from itertools import pairwise
from pathlib import Path
from typing import Any

from processes import machine, print_head, print_row, run, spread

SIZE, FRAMES = (1600, 900), 40
MEASURES = {
    "open": "Open, to the first picture",
    "pan": "Pan, a frame",
    "zoom": "Zoom, a frame",
    "near": "Pan at reading size, a frame",
    "edit": "A setting changes every later shape, to the new picture",
    "drag": "Drag a node, a frame",
    "tidy": "Tidy",
    "paste": "Copy and paste all",
}


def positions(count: int) -> list[tuple[int, int]]:
    row = math.ceil(math.sqrt(count * 1.6))
    return [(index % row * 205, index // row * 185) for index in range(count)]


def timed(work: Callable[[], object]) -> float:
    """Milliseconds, with the painting that it causes."""
    from PySide6.QtWidgets import QApplication

    began = time.perf_counter()
    work()
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - began)


def dragged(canvas: Any, start: Any, button: Any) -> float:
    from PySide6.QtCore import QEvent, QObject, QPoint, Qt
    from PySide6.QtTest import QTest

    class Counter(QObject):
        paints = 0

        def eventFilter(self, watched: QObject, event: QEvent) -> bool:
            self.paints += event.type() == QEvent.Type.Paint
            return False

    window, start = canvas.window().windowHandle(), canvas.mapTo(canvas.window(), start)
    QTest.mousePress(window, button, Qt.KeyboardModifier.NoModifier, start)
    canvas.installEventFilter(counter := Counter())
    path = [start + QPoint(round(20 * math.cos(frame)), round(20 * math.sin(frame))) for frame in range(FRAMES)]
    times = [timed(lambda: QTest.mouseMove(window, point, 0)) for point in path]  # noqa: B023
    QTest.mouseRelease(window, button, Qt.KeyboardModifier.NoModifier, start)
    if counter.paints < FRAMES - 1:
        sys.exit(f"Only {counter.paints} of {FRAMES} frames were painted.")
    return statistics.median(times)


def moving_about(canvas: Any) -> dict[str, float]:
    from PySide6.QtCore import QPoint, QPointF, Qt
    from PySide6.QtTest import QTest

    window, middle = canvas.window().windowHandle(), canvas.rect().center()
    spot = QPointF(canvas.mapTo(canvas.window(), middle))
    pan = dragged(canvas, middle, Qt.MouseButton.MiddleButton)
    turns = [timed(lambda: QTest.wheelEvent(window, spot, QPoint(0, turn))) for turn in (-120, 120) * 8]  # noqa: B023
    return {"pan": pan, "zoom": statistics.median(turns)}


def with_gradwire(count: int, path: Path) -> dict[str, float]:
    from PySide6.QtCore import QPointF, Qt
    from PySide6.QtWidgets import QApplication

    from gradwire.app import api
    from gradwire.app.editor.shell.application import GarbageCollector
    from gradwire.app.editor.shell.window import MainWindow
    from gradwire.app.editor.widgets.theme import apply_theme
    from gradwire.nodes.document import MoveNode

    builder = api.GraphBuilder()
    x = data = builder.add("toy")
    for index in range(count - 3):
        # Only the first sets a width, which all the others hand on.
        kind, settings = ("dense", {"units": 16}) if index == 0 else (("layer_norm", "relu")[index % 2], {})
        x = builder.add(kind, x, id=f"layer_{index}", **settings)
    builder.add("cross_entropy", builder.add("dense", x, units="target"), data["target"])
    for name, position in zip(list(builder.graph.nodes), positions(count), strict=True):
        builder.graph.apply(MoveNode(name, position))
    api.save_graph(builder.graph, path)

    apply_theme(application := QApplication([]))
    GarbageCollector().setParent(application)
    window = MainWindow()
    canvas, document = window.canvas, window.document

    def until(done: Callable[[], object]) -> None:
        while not done():
            application.processEvents()
            time.sleep(0.001)

    window.show()
    window.show_workbench()
    for _ in range(4):
        window.resize(window.width() + SIZE[0] - canvas.width(), window.height() + SIZE[1] - canvas.height())
        application.processEvents()
    time.sleep(3)  # The worker process starts, and would share the cores.
    found = {"open": timed(lambda: (window.files.load(path), until(lambda: not document.analysis.waiting)))}
    until(lambda: document.memory or document.too_large_to_measure)
    found |= moving_about(canvas)
    canvas.centre_on(canvas.scene.node_rect("layer_0").center() + QPointF(500, 300), 1.0)
    found["near"] = dragged(canvas, canvas.rect().center(), Qt.MouseButton.MiddleButton)
    held = canvas.from_scene(canvas.scene.node_rect("layer_0").center()).toPoint()
    found["drag"] = dragged(canvas, held, Qt.MouseButton.LeftButton)
    times = []
    for units in range(20, 29):
        times.append(timed(lambda: document.configure("layer_0", {"units": units})))  # noqa: B023
        assert canvas.scene.nodes[f"layer_{count - 4}"].card.shape == str(units)
    found["edit"], steps, commands = statistics.median(times), document.history.count(), window.commands
    found["tidy"] = timed(lambda: (commands["tidy"].trigger(), until(lambda: document.history.count() > steps)))
    found["paste"] = timed(lambda: [commands[name].trigger() for name in ("select_all", "copy", "paste")])
    assert len(canvas.scene.nodes) == 2 * count
    window.shut_down()
    return found


def with_peer(count: int, path: Path) -> dict[str, float]:
    from NodeGraphQt import BaseNode, NodeGraph
    from PySide6.QtWidgets import QApplication

    class Layer(BaseNode):
        __identifier__, NODE_NAME = "chain", "Layer"

        def __init__(self) -> None:
            super().__init__()
            self.add_input("input")
            self.add_output("output")

    names = [f"layer_{index}" for index in range(count)]
    nodes = {
        name: {"type_": Layer.type_, "name": name, "pos": pos}
        for name, pos in zip(names, positions(count), strict=True)
    }
    wires = [{"out": [first, "output"], "in": [second, "input"]} for first, second in pairwise(names)]
    path.write_text(json.dumps({"nodes": nodes, "connections": wires}))

    application = QApplication([])
    graph = NodeGraph()
    graph.register_node(Layer)
    viewer = graph.viewer()
    viewer.resize(*SIZE)
    viewer.show()
    application.processEvents()
    found = {"open": timed(lambda: (graph.load_session(str(path)), graph.clear_selection(), graph.fit_to_selection()))}
    assert len(viewer.all_pipes()) == count - 1
    return found | moving_about(viewer.viewport())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="we also run ten times as many")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {"QT_QPA_PLATFORM": "offscreen", "GRADWIRE_HOME": folder}
            side = with_gradwire if options.side == "gradwire" else with_peer
            print(json.dumps(side(options.nodes, Path(folder, "chain.gradwire"))), flush=True)
        os._exit(0)  # Tearing thousands of items down takes long.
    if not util.find_spec("NodeGraphQt"):
        sys.exit("NodeGraphQt is not installed. Install it with: pip install -c constraints.txt NodeGraphQt setuptools")
    sides = ("gradwire", options.nodes), ("peer", options.nodes), ("gradwire", 10 * options.nodes)
    rounds = [
        [run(__file__, [f"--side={side}", f"--nodes={count}"], 900) for side, count in sides]
        for _ in range(options.rounds)
    ]
    print(machine(os.cpu_count() or 1, "offscreen", ["PySide6-Essentials", "NodeGraphQt"]))
    titles = (f"{'NodeGraphQt' if side == 'peer' else side}, {count:,}" for side, count in sides)
    print_head(
        f"Milliseconds: median (least–most) of {options.rounds} rounds, and the ratio to the first column.", *titles
    )
    for name, title in MEASURES.items():
        ours, *others = ([one[name] for one in results if name in one] for results in zip(*rounds, strict=True))
        print_row(title, spread(ours), *(spread(times, ours) if times else "" for times in others))


if __name__ == "__main__":
    main()
