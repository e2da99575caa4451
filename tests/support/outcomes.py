"""Made-up predictions, and networks whose weights are set by hand."""

import numpy as np

from gradwire.app.evaluation.error_analysis import Evaluation
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.heads import Head
from gradwire.engine.training import Outcome, Snapshot, StateStore
from gradwire.engine.training.store import states_of
from gradwire.nodes.runtime.cards import SampleCard
from gradwire.nodes.runtime.inputs.numbers import Number
from gradwire.nodes.runtime.samples import Samples
from gradwire.nodes.runtime.schema import Field
from gradwire.nodes.runtime.target_steps import ClassIndex


class Numbered(Samples):
    """Samples whose cards tell their row: in the name, and in the cells or as the grey of a picture."""

    def __init__(self, count, pictures=False):
        self._rows, self._pictures = np.arange(count), pictures

    def take(self, rows):
        return {}

    def signatures(self, ports):
        return self._rows

    def card(self, row):
        if self._pictures:
            return SampleCard(f"image {row}", picture=np.full((8, 8, 1), row, np.uint8))
        return SampleCard(f"line {row}", {"x": str(row), "note": "<b>bold</b>"})


def class_outcome(probabilities, truth, **head):
    count = probabilities.shape[-1]
    return Outcome(Head("loss", shares=(1 / count,) * count, **head), probabilities, np.asarray(truth))


def class_evaluation(probabilities, truth, names, pictures=False, **head):
    outcome = class_outcome(probabilities, truth, **head)
    step = ClassIndex(column="y", classes=tuple(names), names=tuple(names), shares=outcome.head.shares)
    return Evaluation(outcome, Field(port="target", role="target", steps=(step,)), Numbered(len(truth), pictures))


def number_evaluation(predicted, truth):
    outcome = Outcome(Head("loss", scale=1.0, columns=("price",)), predicted[:, None], truth[:, None])
    target = Field(port="target", role="target", steps=(Number(column="price", mean=0, scale=1),))
    return Evaluation(outcome, target, Numbered(len(truth)))


def untrained(graph):
    """A graph's rig on NumPy, and a store with its first weights."""
    setup = TrainingSetup.of(graph, "numpy")
    store = StateStore(setup.backend)
    store.arrange(states_of(setup.network.graph))
    return setup, store


def make_linear(setup, store, slopes):
    """Have a single Dense layer give the sum of these features times their slopes, in the data's own units."""
    (field,), (target,) = setup.data.schema.inputs, setup.data.schema.targets
    scales = {step.column: step.scale for step in field.steps if isinstance(step, Number)}
    row = [slopes.get(name, 0) * scales.get(name, 1) / target.number.scale for name in field.feature_names]
    weights = {name: np.zeros_like(values) for name, values in store.snapshot().weights.items()}
    matrix = next(values for values in weights.values() if values.ndim == 2)
    matrix[:, 0] = row
    store.load(weights)
    return Snapshot(weights)
