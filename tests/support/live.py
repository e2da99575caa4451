"""A run that takes edits, without a window."""

from pathlib import Path

from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.runs.launcher import Launcher
from gradwire.nodes import document
from gradwire.nodes.data import describe
from gradwire.nodes.document import AddNode, Batch, Node, Wire
from gradwire.nodes.lowering import analyze


class Live:
    """A run, and a graph that is edited in place as the editor's is."""

    def __init__(self, graph, steps=7, device="numpy"):
        self.graph, self.marks = graph, analyze(graph, describe).marks
        self.run = Launcher(device).begin(copy_of(graph), Path("g.runs"))
        self.go(steps)

    def go(self, steps):
        end = self.run.loop.step + steps
        while self.run.loop.step < end and not self.run.loop.finished:
            self.run.advance(end - self.run.loop.step)

    def sync(self):
        before, self.marks = self.marks, analyze(self.graph, describe).marks
        return self.run.edit(copy_of(self.graph), (before, self.marks))

    def set(self, settings):
        set_settings(self.graph, settings)
        return self.sync()

    def apply(self, edit):
        undo = self.graph.apply(edit)
        self.sync()
        return undo

    def insert(self, after, type_name, **settings):
        wire, name = self.graph.outgoing[after][0], self.graph.new_id(type_name)
        self.graph.apply(AddNode(Node(name, type_name, settings)))
        self.graph.apply(document.AddWire(Wire(after, wire.source_port, name, "input")))
        self.apply(document.connect(self.graph, Wire(name, "output", wire.target, wire.target_port)))
        return name

    def remove(self, name):
        into, (out,) = self.graph.incoming[name]["input"], self.graph.outgoing[name]
        healed = document.AddWire(Wire(into.source, into.source_port, out.target, out.target_port))
        return self.apply(Batch((document.delete(self.graph, [name]), healed)))

    @property
    def state(self):
        return self.run.loop.store.snapshot()

    @property
    def predictions(self):
        return self.run.loop.results(self.run.setup.data.validation)[f"{self.run.setup.network.main_head}:prediction"]
