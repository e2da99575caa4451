"""Running generated PyTorch code in this process, beside the engine and with the engine's noise."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from gradwire.app.export.torch_verify import difference_of, with_lengths
from gradwire.app.jobs.model import Model, open_model
from gradwire.engine.backends import open_backend
from gradwire.engine.compiler import Program, gradients, prune
from gradwire.engine.graph import ops
from gradwire.nodes.exchange import deploy
from gradwire.nodes.exchange.pytorch import generate
from gradwire.nodes.exchange.verify import (
    BATCHES,
    TOLERANCE,
    engine_predictions,
    largest_difference,
    random_feeds,
    with_fed_noise,
)
from gradwire.nodes.lowering import analyze_fitted, assemble

torch = pytest.importorskip("torch", reason="PyTorch is not installed, so its code cannot be run")


@contextmanager
def drawing(noises, feeds, count, dtype):
    """PyTorch's draws are answered in turn with the engine's, and all must be asked for."""
    waiting = list(noises)

    def draw(*_, **__):
        noise = waiting.pop(0)
        values = feeds.get(noise.stream, np.ones([count if size < 0 else size for size in noise.shape]))
        values = torch.tensor(values, dtype=dtype)
        return values.movedim(-1, 1) if noise.first else values

    def dropout(x, rate, training, inplace):
        if not training:
            return x
        mask = draw()
        assert all(value in (0, pytest.approx(1 / (1 - rate))) for value in mask.unique().tolist())
        return x * mask

    with mock.patch.multiple(torch, rand=draw, randn=draw), mock.patch("torch.nn.functional.dropout", dropout):
        yield
    assert waiting == []


@contextmanager
def doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


class Twin:
    """A network in the engine and in its generated code."""

    def __init__(self, predicting, training, schema, weights, labels=None):
        self.analyses, self.weights = {False: predicting, True: training}, weights
        self.deployment = deploy(predicting, schema, weights)
        self.code = generate(self.deployment, training, "test", labels)
        self.source = self.code.source
        self.names = {"__file__": "model.py"}
        exec(compile(self.source, "model.py", "exec"), self.names)

    @classmethod
    def of(cls, model):
        model = open_model(model) if isinstance(model, Model) else model
        analyses = (analyze_fitted(model.graph, model.schema, training=mode) for mode in (False, True))
        labels = {name: node.label for name, node in model.graph.nodes.items()}
        return cls(*analyses, model.schema, model.weights, labels)

    def model(self):
        model = self.names["Model"]()
        model.load_state_dict({key: torch.tensor(values) for key, values in self.code.state(self.weights).items()})
        return model.eval()

    def call(self, method, signature, feeds, count, training=False):
        dtype = torch.get_default_dtype()
        given = {name: torch.tensor(values) for name, values in self.code.arguments(signature, feeds).items()}
        given = {name: values.to(dtype) if values.is_floating_point() else values for name, values in given.items()}
        with drawing(signature.noise[training], feeds, count, dtype):
            return method(*[count] * signature.counted, **given)

    def prediction_gap(self):
        """In float32, as users run it."""
        model, extended, gaps = self.model(), with_lengths(self.deployment), []
        for count in BATCHES:
            feeds = random_feeds(extended, count)
            found = self.call(model.predict, self.code.predict, feeds, count)
            found = zip(self.deployment.results, found if isinstance(found, tuple) else [found], strict=True)
            named = {result.name: values.detach().numpy() for result, values in found}
            gaps.append(difference_of(named, engine_predictions(extended, feeds, count)))
        return max(gaps)

    def engine_step(self, training, count, amend):
        """The feeds, the losses and gradients, and the state afterwards."""
        whole = assemble(self.analyses[training]).graph
        losses = {name: value for name, value in whole.outputs.items() if name.rpartition(":")[2] == "loss"}
        tensors = prune(whole.with_outputs(losses))
        feeds = amend(random_feeds(replace(self.deployment, tensors=tensors), count))
        graph = with_fed_noise(tensors)
        learned = {call.output: call.op.name for call in graph.calls if getattr(call.op, "rate", 0)}
        learned |= {
            call.output: call.op.name
            for call in graph.calls
            if isinstance(call.op, ops.Input) and call.op.name in self.code.inputs and call.op.type.dtype == "float"
        }
        found = gradients(graph.outputs["loss"], list(learned))
        graph.outputs |= {f"gradient of {learned[value]}": gradient for value, gradient in found.items()}
        state, backend = (
            {name: np.array(x, np.float64) for name, x in self.weights.items()},
            open_backend("numpy", "float64"),
        )
        program = Program(prune(graph), count, backend, state)
        with backend.running():
            program.run(feeds)
        return feeds, program.results(), state

    def gradient_gap(self, training, count, amend=lambda feeds: feeds):
        """Of losses, gradients and running statistics. In float64, where no ReLU flips by rounding."""
        feeds, expected, state = self.engine_step(training, count, amend)
        inputs = {}

        def losses(*count, **given):
            inputs.update({name: x.requires_grad_() for name, x in given.items() if x.is_floating_point()})
            return model.losses(*count, **given)

        with doubles():
            model = self.model().train(training)
            spare = {
                name: np.ones(kind.bound(count), "i4" if kind.dtype == "int" else "f4")
                for name, (_, kind) in self.code.inputs.items()
            }
            parts = self.call(losses, self.code.losses, spare | feeds, count, training)
            if (total := sum(parts.values())).requires_grad:
                total.backward()
        pairs = {loss: (parts[name].detach(), expected[f"{loss}:loss"]) for loss, name in self.code.loss_names.items()}
        tensors, slopes = model.state_dict(keep_vars=True), {}
        for binding in (binding for binding in self.code.bindings if binding.values is None):
            tensor, layout = tensors[binding.key], binding.layout
            assert tensor.requires_grad == bool(getattr(binding.rule, "rate", 0)), binding.key
            pairs[binding.key] = tensor.detach(), layout.of(state[binding.name])
            if (wanted := expected.pop(f"gradient of {binding.name}", None)) is not None:
                slopes[binding.key] = tensor.grad[layout.before :], layout.of(wanted)[layout.before :]
        for key, (name, kind) in self.code.inputs.items():
            if (wanted := expected.pop(f"gradient of {key}", None)) is not None:
                slopes[key] = inputs[name].grad.movedim(1, -1) if len(kind.shape) == 4 else inputs[name].grad, wanted
        assert not [name for name in expected if name.startswith("gradient of")]
        # A gradient that is 0 by symmetry, as that of a bias before a norm, holds only rounding.
        floor = 1e-6 * max((np.abs(wanted).max() for _, wanted in slopes.values()), default=0)
        pairs |= {f"gradient of {key}": [np.append(x, floor) for x in pair] for key, pair in slopes.items()}
        return max(largest_difference({"": np.asarray(ours)}, {"": theirs}) for ours, theirs in pairs.values())

    def assert_agrees(self, amend=lambda feeds: feeds):
        assert self.prediction_gap() <= TOLERANCE, self.source
        assert self.gradient_gap(False, 1, amend) <= TOLERANCE, self.source
        assert self.gradient_gap(True, 7, amend) <= TOLERANCE, self.source


def ruff_complaints(folder, formatted=True):
    """With ruff's defaults, and with a wider choice of rules and lines."""
    pytest.importorskip("ruff")
    wider = ["--select", "B,C4,E,F,I,PIE,PTH,RET,RUF,SIM,UP,W", "--line-length", "120"]
    commands = [["check"], ["check", *wider], *[["format", "--diff"], ["format", "--diff", *wider[2:]]] * formatted]
    runs = (
        subprocess.run(
            [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", str(folder)],
            capture_output=True,
            text=True,
        )
        for command in commands
    )
    return "".join(run.stdout + run.stderr for run in runs if run.returncode)
