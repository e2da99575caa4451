"""The written file `model.py`: the class Model with its methods, after all that it needs."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import TensorGraph, TensorType
from ...document.blocks import is_ensemble
from ...lowering import Analysis, assemble
from ...runtime.tasks.categorical import CategoricalTask
from ..deployment import Deployment, Result
from .classes import ClassOutline, Constructor, literal
from .dataflow import Dataflow, ValueRef
from .helpers import HELPERS
from .methods import Method, Module, NoiseDraw, Term, is_image
from .modules import ModuleCall, ModuleWriter, Terms
from .names import VARIABLES, Namespace, identifier, prose
from .outputs import Decider, output_code
from .printing import WeightStore, can_print
from .weights import Binding, attribute, covering, ties
from .wrapping import docstring, indented, wrapped

WEIGHTS_FILE = "weights.safetensors"

_LOAD = '''def load(path: str | Path = WEIGHTS) -> Model:
    """The model with its weights, ready to predict."""
    model = Model()
    model.load_state_dict(safetensors.torch.load(Path(path).read_bytes()))
    return model.eval()
'''


@dataclass(frozen=True)
class Signature:
    """What a generated method takes, and which random numbers it draws."""

    inputs: list[str]
    """The engine's names of its parameters. With none, it may take the number of samples."""
    counted: bool
    noise: dict[bool, list[NoiseDraw]]
    """What it draws, in order, by whether the model is training."""


@dataclass(frozen=True)
class TorchCode:
    """The source of `model.py`, with all that is needed to fill it with weights and to call it."""

    source: str
    bindings: list[Binding]
    inputs: dict[str, tuple[str, TensorType]]
    """By the engine's name, the code's name and the engine's type."""
    predict: Signature
    losses: Signature
    loss_names: dict[str, str]
    deciders: dict[str, str]
    """By result, the method that turns its probabilities into classes."""
    unsure: dict[str, str]
    """By result that has a minimum confidence, the method that marks the rows below it."""
    has_ensemble: bool

    def state(self, weights: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float32]]:
        """Convert the engine's weights to the model's state dict."""
        return {binding.key: binding.array(weights) for binding in self.bindings}

    def arguments(self, signature: Signature, batch: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Convert a batch of the engine's arrays to the keywords that a method takes."""
        return {self.inputs[name][0]: channels_first(batch[name]) for name in signature.inputs}


def channels_first(values: NDArray[Any]) -> NDArray[Any]:
    """Convert one of the engine's arrays to PyTorch's layout, with integers as int64."""
    values = np.moveaxis(values, -1, 1) if is_image(values.shape) else values
    return np.array(values, np.int64 if values.dtype.kind in "iu" else values.dtype, order="C")


def _decider_method(name: str, decider: Decider) -> list[str]:
    parameters = "probabilities: Tensor"
    if decider.threshold is not None:
        parameters += f", threshold: float = {literal(decider.threshold)}"
    body = [*docstring(decider.docstring, 2), f"return {decider.expression}"]
    lines = ["@staticmethod", f"def {name}({parameters}) -> Tensor:", *indented(body)]
    if not decider.min_confidence:
        return lines
    parameters = f"self, probabilities: Tensor, min_confidence: float = {literal(decider.min_confidence)}"
    about = docstring("Whether a row should get no answer, since the probability of its answer is too low.", 2)
    body = [*about, f"answer = self.{name}(probabilities)", f"return {decider.confidence} < min_confidence"]
    return [*lines, "", f"def {unsure_method(name)}({parameters}) -> Tensor:", *indented(body)]


def unsure_method(decider: str) -> str:
    """Name the method that marks the rows which the method `decider` should not be trusted on."""
    return decider.replace("decide", "is_unsure", 1)


def _used(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def _file(title: str, classes: list[list[str]]) -> str:
    parts = [*map(wrapped, classes), _LOAD]
    used = _used("\n".join(parts))
    for name, source in reversed(HELPERS.items()):
        if name in used:
            parts.insert(0, f"{source}\n")
            used |= _used(source)
    head = [
        *docstring(f"The network {prose(title)[:60] or 'model'}, exported from Gradwire.", 0),
        "",
        *(["import math"] if "math" in used else []),
        "from pathlib import Path",
        "",
        "import safetensors.torch",  # Its load_file takes no path but one in UTF-8.
        "import torch",
        *(["import torch.nn.functional as F"] if "F" in used else []),
        "from torch import Tensor, nn",
        "",
        f'WEIGHTS = Path(__file__).with_name("{WEIGHTS_FILE}")',
    ]
    return "\n\n".join([wrapped(head), *parts])


class _Model:
    def __init__(self, deployment: Deployment, training: Analysis, labels: Mapping[str, str]) -> None:
        self.deployment, self.analysis = deployment, deployment.analysis
        self.flow = flow = Dataflow(self.analysis, training)
        self.writer, self.module = ModuleWriter(flow, WeightStore(training.states), labels), Module()
        self.ends = {one.name: one.loss or one.name for one in assemble(self.analysis).predictions}
        """By result, the node that gives it."""
        self.raw = list(dict.fromkeys(source for end in self.ends.values() for source in self._before(end)))
        self.losses = {loss: flow.sources[loss]["loss"] for loss in self.analysis.losses}
        names = Namespace(VARIABLES | {"count", "block", "file", "allow_pickle"})
        self.inputs = {source: names.claim(identifier(source.key, "data")) for source in flow.types if not source.node}
        self.top = [path for path in self.analysis.nodes if "/" not in path]
        self.everything = flow.demand([*self.raw, *self.losses.values()])

    def _before(self, end: str) -> list[ValueRef]:
        """What `forward` gives for a result: the scores, not yet their probabilities."""
        source = self.flow.sources[end]["prediction"]
        return self.flow.reads(end, ["prediction"]) if source.node == end else [source]

    def require_printable(self) -> None:
        needs = [*self.everything.keys.items(), *((end, ["prediction"]) for end in self.ends.values())]
        faulty = TensorGraph()
        faulty.calls = [
            replace(call, origin=path)
            for path, keys in reversed(needs)
            for cut in self.flow.cuts(path, keys)
            for call in cut.calls
            if not can_print(call, cut)
        ]
        replace(self.deployment, tensors=faulty).require(lambda call: False, "PyTorch code")

    def _begin(self, needed: Iterable[ValueRef]) -> tuple[Method, Terms]:
        method, needed = Method(self.module), set(needed)
        taken = {source: name for source, name in self.inputs.items() if source in needed}
        return method, {source: method.take(name, self.flow.shape(source)) for source, name in taken.items()}

    def _signature(self, method: Method, terms: Terms) -> Signature:
        return Signature([source.key for source in self.inputs if source in terms], bool(method.counter), method.noise)

    def _through(self, wanted: Iterable[ValueRef]) -> tuple[Method, Terms]:
        own = self.flow.demand(wanted)
        method, terms = self._begin(own.users)
        for path in self.flow.in_order(own, self.top):
            # A module is written once for all methods, unless this one lacks something that another gives it.
            has_all = all(source in terms for source in self.flow.needs(self.everything, path))
            self.writer.write(method, terms, path, self.everything if has_all else own)
        return method, terms

    def forward(self) -> tuple[list[str], ModuleCall]:
        method, terms = self._through(self.raw)
        lines = method.define("forward", *method.returning([terms[source] for source in self.raw]))
        arguments = [source for source in self.inputs if source in terms]
        scored = any(result.task and result.task.gives_probabilities for result in self.deployment.results)
        names = {source: self.writer.name(source.node) if source.node else "values" for source in self.raw}
        results = names if self.raw[1:] else {self.raw[0]: "scores" if scored else "prediction"}
        return lines, ModuleCall(Constructor(""), [], arguments, results, method.noise, bool(method.counter))

    def _after(self, forward: ModuleCall, needed: Iterable[ValueRef]) -> tuple[Method, Terms]:
        method, terms = self._begin([*forward.arguments, *needed])
        self.writer.invoke(method, terms, "self", "", forward)
        return method, terms

    def _scaling(self, result: Result) -> list[ValueRef]:
        given = self.flow.sources[self.ends[result.name]]
        return [given[f"target:{name.rpartition(':')[2]}"] for name in result.scaling]

    def predict(self, forward: ModuleCall) -> tuple[list[str], Signature]:
        results, found, kinds = self.deployment.results, [], []
        method, terms = self._after(forward, (source for result in results for source in self._scaling(result)))
        for result in results:
            end, output = self.ends[result.name], output_code(result.task)
            if (source := self.flow.sources[end]["prediction"]) not in terms:
                self.writer.node(method, terms, end, ["prediction"])
            scaling = [terms[source] for source in self._scaling(result)]
            found.append(output.decode(method, terms[source], scaling))
            kinds.append(output.meaning)
        about = docstring(f"{', and '.join(dict.fromkeys(kinds)).capitalize()}. Call eval() first.", 2)
        lines = method.define("predict", *method.returning(found), about)
        return ["@torch.no_grad()", *lines], self._signature(method, terms)

    def loss_method(self, forward: ModuleCall, names: Mapping[str, str]) -> tuple[list[str], Signature]:
        read = [source for loss in self.losses for source in self.flow.reads(loss, ["loss"])]
        if {source for source in read if source.node} == set(self.raw):
            method, terms = self._after(forward, read)
            for loss in self.losses:
                self.writer.node(method, terms, loss, ["loss"])
        else:
            method, terms = self._through(self.losses.values())
        for source in self.losses.values():
            method.release(terms[source].code)
        result = ", ".join(f"'{names[loss]}': {method.tensor(terms[one])}" for loss, one in self.losses.items())
        about = docstring("Each loss with its weight, on a batch of encoded samples.", 2)
        return method.define("losses", f"{{{result}}}", "dict[str, Tensor]", about), self._signature(method, terms)

    def deciders(self) -> dict[str, tuple[str, list[str]]]:
        deciders, found = {}, {}
        for result in self.deployment.results:
            shape = self.deployment.tensors.outputs[result.name].shape
            if decider := output_code(result.task).decider(is_image(shape)):
                deciders[result.name] = decider
        for key, decider in deciders.items():
            name = self.module.names.claim(f"decide_{self.writer.name(key)}") if len(deciders) > 1 else "decide"
            found[key] = name, _decider_method(name, decider)
        return found

    def closing(self) -> list[str]:
        bindings = self.module.bindings
        frozen = [f"{attribute(key)}.requires_grad_(False)" for key in covering(bindings, lambda _, one: not one.rate)]
        parts = {"# Shared weights.": ties(bindings), "# Frozen weights.": frozen}
        return [line for comment, lines in parts.items() if lines for line in (comment, *lines)]


def generate(
    deployment: Deployment, training: Analysis, title: str = "", labels: Mapping[str, str] | None = None
) -> TorchCode:
    """Write a network as PyTorch code. Raises Unexportable.

    Args:
        deployment: The network, lowered for prediction.
        training: The same graph, lowered for training.
        title: The network's name, for the file's docstring.
        labels: The user's names for top-level nodes, by id.
    """
    model = _Model(deployment, training, labels or {})
    model.require_printable()
    taken = Namespace()
    loss_names = {loss: taken.claim(model.writer.name(loss)) for loss in model.losses}
    forward_lines, forward = model.forward()
    predict_lines, predict = model.predict(forward)
    loss_lines, losses = model.loss_method(forward, loss_names)
    deciders = model.deciders()
    parts = [forward_lines, predict_lines, *(lines for _, lines in deciders.values())]
    if loss_names:
        parts.append(loss_lines)
    shapes = (f"{model.inputs[source]} is {shape_words(model.flow.types[source])}" for source in forward.arguments)
    about = f"{'; '.join(shapes)}." if forward.arguments else "It reads no data, and makes `count` samples."
    methods = [line for part in parts for line in ("", *part)][1:]
    outline = ClassOutline("Model", about, methods, closing=model.closing())
    outline.uses[Constructor(outline, members=tuple(model.module.members.items()))] = None
    return TorchCode(
        _file(title, model.writer.classes.lines(outline)),
        model.module.bindings,
        {source.key: (name, model.flow.types[source]) for source, name in model.inputs.items()},
        predict,
        losses,
        loss_names,
        {result: name for result, (name, _) in deciders.items()},
        {
            result.name: unsure_method(deciders[result.name][0])
            for result in deployment.results
            if isinstance(result.task, CategoricalTask) and result.task.min_confidence
        },
        any(is_ensemble(node.settings) for node in training.nodes.values()),
    )


def shape_words(kind: TensorType) -> str:
    """Describe an input's shape in PyTorch's layout, as in `batch x 3 x 32 x 32`."""
    sizes = Term("", kind.shape, is_image(kind.shape)).sizes
    return " x ".join(["batch", *map(str, sizes[1:])]) + (" (int64)" if kind.dtype == "int" else "")
