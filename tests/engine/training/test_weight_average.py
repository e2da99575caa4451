"""The moving average of the weights takes in batch norm's statistics, and starts from the weights."""

import numpy as np

from gradwire.engine.backends import Backend
from gradwire.engine.training import StateStore, TrainingStep
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.lowering import analyze, assemble
from support.samples import HEAD, PENGUINS, chain


def stepper(**training):
    graph = chain(PENGUINS, ("dense", {"units": 4}), ("batch_norm", {}), HEAD, ema_decay=0.8, **training)
    analysis, store = analyze(graph, describe), StateStore(Backend("float64"))
    step = TrainingStep(assemble(analysis).graph, analysis.training.recipe(), store)
    return step, store, prepare(analysis.source, "float64").train


def test_running_statistics_are_averaged_like_the_weights():
    (step, store, samples), seen = stepper(), []
    for index in range(5):
        step.run(20, samples.take(np.arange(20) + 20 * index))
        seen.append(store.snapshot().weights)
    averaged = store.snapshot().averaged().weights
    assert "batch_norm_1/variance" in averaged
    for name, values in averaged.items():
        expected = np.average([weights[name] for weights in seen], axis=0, weights=0.8 ** np.arange(5)[::-1])
        np.testing.assert_allclose(values, expected, atol=1e-12, err_msg=name)


def test_weights_that_only_a_later_stage_trains_are_their_own_average():
    step, store, samples = stepper(stages=[{"nodes": ["dense_2"]}, {}])
    step.run(20, samples.take(np.arange(20)))
    snapshot = store.snapshot()
    np.testing.assert_array_equal(snapshot.averaged().weights["dense_1/weight"], snapshot.weights["dense_1/weight"])
