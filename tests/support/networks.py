"""Running one node, or one block, as lowering builds it: its values and gradients in float64."""

import json

import numpy as np

from gradwire.app import api
from gradwire.engine.backends import Backend
from gradwire.engine.compiler import Program, gradients, prune
from gradwire.engine.graph import BATCH, TensorType, ops, random
from gradwire.nodes.data import DataReport
from gradwire.nodes.declaration import Family, NodeType, Port, Signal, axes_for, setting
from gradwire.nodes.document import Graph
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering import analyze, splice
from gradwire.nodes.runtime.inputs.category_index import CategoryIndex
from gradwire.nodes.runtime.inputs.subwords import Subwords
from gradwire.nodes.runtime.inputs.text import Tokens
from gradwire.nodes.runtime.schema import Field
from gradwire.nodes.runtime.target_steps import ClassIndex, Mask

SHARES = [0.1, 0.4, 0.2, 0.25, 0.05]
_CLASSES = {"column": "y", "classes": tuple("abcde"), "names": tuple("abcde"), "shares": tuple(SHARES)}

_ENCODER = {
    "model_type": "bert",
    "hidden_size": 4,
    "intermediate_size": 3,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "layer_norm_eps": 1e-5,
}


class Fed(NodeType):
    """An input that a test feeds."""

    name, title, family = "fed", "Fed", Family.TENSOR

    key: str = setting("x0", "The name of the feed.")
    shape: tuple = setting((), "Its shape.")
    holds: str = setting("numbers", "numbers, classes, tokens, subwords, or ragged steps.")

    @classmethod
    def declared(cls):
        return {}

    def input_ports(self):
        return ()

    def output_ports(self):
        return (Port("output"),)

    def build(self, builder):
        shape, field = tuple(self.shape), None
        if self.holds == "tokens":
            field = Field(
                port="x",
                role="input",
                steps=(Tokens(column="x", unit="words", lowercase=True, length=shape[0], vocabulary=tuple("abc")),),
            )
        elif self.holds == "subwords":
            step = Subwords(column="x", length=shape[0], size=5, padding=0, tokenizer="", model=json.dumps(_ENCODER))
            field = Field(port="x", role="input", steps=(step,))
        elif self.holds == "category":
            step = CategoryIndex(column="x", categories=tuple("abc"), had_blanks=True)
            field = Field(port="x", role="input", steps=(step,))
        elif self.holds == "classes":
            field = Field(
                port="y",
                role="target",
                steps=(Mask(shape=shape, values=tuple(range(5)), **_CLASSES) if shape else ClassIndex(**_CLASSES),),
            )
        value = builder.graph.leaf(ops.Input(self.key, TensorType((BATCH, *shape), "int" if field else "float")))
        lengths = ops.Input(f"{self.key}:lengths", TensorType((BATCH,), "int"))
        return Signal(
            value,
            axes_for(len(shape)),
            field,
            extras={"lengths": builder.graph.leaf(lengths)} if self.holds == "ragged" else {},
        )


def workbench():
    builder = api.GraphBuilder()
    builder.graph = Graph({**REGISTRY, "fed": Fed})
    return builder


def analysis_of(graph, training=False):
    """Its problems are those of nodes, since it has no data."""
    analysis = analyze(graph, lambda source: DataReport(), training=training)
    analysis.problems = [problem for problem in analysis.problems if problem.node]
    return analysis


class Bench:
    """The node `name` of a graph, with random weights."""

    def __init__(self, graph, name, training=False):
        self.analysis = analysis_of(graph, training)
        assert self.analysis.problems == []
        self.graph, values = splice(self.analysis, self.analysis.nodes)
        self.graph.outputs = values[name]
        states = self.analysis.states
        self.state = {
            name: 0.6 * random.normal(1, name, int(np.prod(state.shape))).reshape(state.shape)
            for name, state in states.items()
        }
        self.state |= {name: np.abs(values) + 0.2 for name, values in self.state.items() if name.endswith("variance")}

    def run(self, feeds, weights=None, step=0, backend=None):
        """The outputs and, given a weight for each value of some, `gradient of NAME` for inputs and parameters."""
        graph = self.graph.with_calls(self.graph.calls)
        sources = {
            call.op.name: call.output
            for call in graph.calls
            if isinstance(call.op, ops.Input | ops.Parameter) and call.output.type.dtype == "float"
        }
        loss = graph.leaf(ops.Constant(0.0))
        for port in weights or ():
            weighed = ops.Multiply()(
                graph.outputs[port], graph.leaf(ops.Input(f"weights of {port}", graph.outputs[port].type))
            )
            loss = ops.Add()(loss, ops.Reduce(tuple(range(len(weighed.shape))))(weighed))
        found = gradients(loss, list(sources.values()))
        graph.outputs |= {f"gradient of {name}": found[value] for name, value in sources.items() if value in found}
        state = self.state
        if backend:
            state = {name: backend.xp.empty(values.shape, backend.dtype()) for name, values in state.items()}
            for name, values in self.state.items():
                backend.upload(state[name], values)
        program = Program(prune(graph), len(next(iter(feeds.values()), "four")), backend or Backend("float64"), state)
        program.run(
            feeds
            | {f"weights of {port}": values for port, values in (weights or {}).items()}
            | {ops.STEP_KEY: random.key_for(0, step)}
        )
        return program.results()


def one_node(name, settings, inputs, training=False):
    """`inputs` are shapes, or pairs of a shape and what it holds."""
    builder = workbench()
    given = [(shape, "numbers") if not shape or isinstance(shape[0], int) else shape for shape in inputs]
    fed = [builder.add("fed", key=f"x{place}", shape=shape, holds=holds) for place, (shape, holds) in enumerate(given)]
    builder.add(name, *fed, id="node", **settings)
    return Bench(builder.graph, "node", training)
