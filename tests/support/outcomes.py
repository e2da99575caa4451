"""Made-up predictions, and networks whose weights are set by hand."""

import numpy as np

from gradwire.app.evaluation.error_analysis import Evaluation
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.training import Snapshot, StateStore
from gradwire.engine.training.store import states_of
from gradwire.nodes.runtime.cards import SampleCard
from gradwire.nodes.runtime.inputs.numbers import ScaledNumber
from gradwire.nodes.runtime.samples import Samples
from gradwire.nodes.runtime.schema import Field
from gradwire.nodes.runtime.target_steps import ClassIndex
from gradwire.nodes.runtime.tasks.classes import Classification
from gradwire.nodes.runtime.tasks.numbers import Regression
from gradwire.nodes.runtime.tasks.outcome import Outcome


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


def even_classes(count, kind=Classification, **fields):
    return kind("loss", shares=(1 / count,) * count, **fields)


def class_evaluation(probabilities, truth, names, pictures=False, **fields):
    task, outcome = even_classes(len(names), **fields), Outcome(probabilities, np.asarray(truth))
    step = ClassIndex(column="y", classes=tuple(names), names=tuple(names), shares=task.shares)
    return Evaluation(task, outcome, Field(port="target", role="target", steps=(step,)), Numbered(len(truth), pictures))


def number_evaluation(predicted, truth):
    task = Regression("loss", scale=1.0, columns=("price",))
    outcome = Outcome(predicted[:, None], truth[:, None])
    target = Field(port="target", role="target", steps=(ScaledNumber(column="price", mean=0, scale=1),))
    return Evaluation(task, outcome, target, Numbered(len(truth)))


def untrained(graph):
    """A graph's training setup on NumPy, and a store with its first weights."""
    setup = TrainingSetup.of(graph, "numpy")
    store = StateStore(setup.backend)
    store.arrange(states_of(setup.network.graph))
    return setup, store


def make_linear(setup, store, slopes):
    """Have a single Dense layer give the sum of these features times their slopes, in the data's own units."""
    (field,), (target,) = setup.data.schema.inputs, setup.data.schema.targets
    scales = {step.column: step.scale for step in field.steps if isinstance(step, ScaledNumber)}
    row = [slopes.get(name, 0) * scales.get(name, 1) / target.number.scale for name in field.feature_names]
    weights = {name: np.zeros_like(values) for name, values in store.snapshot().weights.items()}
    matrix = next(values for values in weights.values() if values.ndim == 2)
    matrix[:, 0] = row
    store.load(weights)
    return Snapshot(weights)


def drawn(random, probabilities):
    """A class for each row, which comes true as often as its probability says."""
    return (random.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
