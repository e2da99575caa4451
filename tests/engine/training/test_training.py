"""The training loop: its steps against PyTorch's, repeatability, validation, divergence and memory."""

from dataclasses import replace

import numpy as np
import pytest

from gradwire.engine.backends import Backend, open_backend
from gradwire.engine.graph import ops, random
from gradwire.engine.training import (
    Diverged,
    StateStore,
    Stepped,
    TrainingLoop,
    TrainingProblem,
    TrainingStep,
    Validated,
    step_memory,
)
from gradwire.engine.training.store import states_of
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.lowering import analyze, assemble
from support.samples import HEAD, PENGUINS, branching, chain, same_weights


def problem_of(graph, precision="float32"):
    analysis = analyze(graph, describe)
    scoring, data = assemble(analyze(graph, describe, training=False)), prepare(analysis.source, precision)
    problem = TrainingProblem(
        assemble(analysis).graph, scoring.graph, scoring.heads, scoring.main_head, data.train, data.validation
    )
    return problem, analysis.training.recipe()


def trained(problem, recipe, backend, chunk=10**6, start=None):
    events = []
    loop = TrainingLoop(problem, recipe, backend, events.append, start)
    while not loop.finished:
        loop.advance(chunk)
    return loop, events


def losses_of(events):
    return np.concatenate([event.losses for event in events if isinstance(event, Stepped)])


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_whole_steps_follow_pytorch(optimizer, torch):
    from support.torch_ops import run_in_torch

    problem, recipe = problem_of(
        branching(optimizer=optimizer, weight_decay=0.1, momentum=0.8, schedule="cosine"), "float64"
    )
    store = StateStore(Backend("float64"))
    step = TrainingStep(problem.training, recipe, store)
    leaves = {name: torch.tensor(values) for name, values in store.snapshot().weights.items()}
    parameters = [state for state in states_of(problem.training) if isinstance(state, ops.Parameter)]
    groups = [
        {
            "params": [leaves[p.name].requires_grad_() for p in parameters if (len(p.shape) > 1) == is_matrix],
            "weight_decay": decay,
        }
        for is_matrix, decay in ((True, 0.1), (False, 0.0))
    ]
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[optimizer]
    theirs = kind(groups, lr=0.01, **({"momentum": 0.8} if optimizer == "sgd" else {"betas": (0.8, 0.999)}))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(theirs, 6)
    for index in range(6):
        batch = problem.train.take(np.arange(20) + 20 * index)
        feeds = {
            name: torch.tensor(values) for name, values in (batch | {ops.STEP_KEY: random.key_for(0, index)}).items()
        }
        theirs.zero_grad()
        loss = run_in_torch(problem.training, 20, leaves | feeds)["loss"]
        loss.backward()
        theirs.step()
        schedule.step()
        assert float(step.run(20, batch, index / 6)) == pytest.approx(loss.item(), rel=1e-9)
    for name, values in store.snapshot().weights.items():
        np.testing.assert_allclose(values, leaves[name].detach().numpy(), atol=1e-9)


def test_training_through_cupy_follows_numpy(cupy):
    problem, recipe = problem_of(branching(), "float64")
    gpu, gpu_events = trained(problem, recipe, open_backend("cuda", "float64"))
    host, host_events = trained(problem, recipe, Backend("float64"))
    assert all(isinstance(array, cupy.ndarray) for array in gpu.store.arrays.values())
    np.testing.assert_allclose(losses_of(gpu_events), losses_of(host_events), rtol=1e-6)
    assert gpu.score(problem.validation)["accuracy"] == host.score(problem.validation)["accuracy"] > 0.85


def test_steps_on_a_gpu_do_not_wait_for_it(strict_cupy):
    loop = TrainingLoop(*problem_of(branching()), open_backend("cuda"), lambda event: None)
    loop.advance(1)  # The first is checked against the reference kernels.
    before = strict_cupy.counts["to_host"]
    loop.advance(10)
    assert strict_cupy.counts["to_host"] == before + 1


def test_the_tuned_path_follows_the_reference(cpu):
    problem, recipe = problem_of(branching(epochs=1, optimizer="sgd"))
    np.testing.assert_allclose(
        losses_of(trained(problem, recipe, cpu)[1]), losses_of(trained(problem, recipe, Backend())[1]), rtol=2e-3
    )


def test_weights_depend_on_the_seed_and_not_on_how_steps_are_grouped(cpu):
    problem, recipe = problem_of(branching(validate_every=10))
    whole, sliced = (trained(problem, recipe, cpu, chunk)[0].store.snapshot().weights for chunk in (1000, 3))
    assert same_weights(whole, sliced)
    assert not same_weights(whole, trained(problem, replace(recipe, seed=1), cpu)[0].store.snapshot().weights)


def test_a_snapshot_holds_all_that_a_run_needs_to_go_on(cpu):
    problem, recipe = problem_of(branching())
    interrupted = TrainingLoop(problem, recipe, cpu, lambda event: None)
    interrupted.advance(17)
    resumed = trained(problem, recipe, cpu, start=interrupted.store.snapshot())[0]
    assert same_weights(resumed.store.snapshot().weights, trained(problem, recipe, cpu)[0].store.snapshot().weights)


@pytest.mark.slow
def test_on_a_hybrid_processor_a_run_resumes_exactly_whichever_threads_do_the_tasks(cpu, monkeypatch):
    monkeypatch.setattr("gradwire.engine.backends.cpu.context._TASKS_PER_THREAD", 4)
    monkeypatch.setattr("gradwire.engine.backends.cpu.context._WORK_PER_TASK", 1000)
    problem, recipe = problem_of(branching())
    interrupted = TrainingLoop(problem, recipe, cpu, lambda event: None)
    interrupted.advance(17)
    whole = trained(problem, recipe, cpu)[0]
    monkeypatch.setattr(cpu, "_cores", 1)
    resumed = trained(problem, recipe, cpu, start=interrupted.store.snapshot())[0]
    assert same_weights(resumed.store.snapshot().weights, whole.store.snapshot().weights)


def test_each_epoch_shows_every_row_once_in_a_new_order():
    problem, recipe = problem_of(chain(PENGUINS, HEAD, epochs=2, batch_size=100, validate_every=2))
    seen = []

    class Spy:
        def __len__(self):
            return len(problem.train)

        def take(self, rows):
            seen.append(rows.tolist())
            return problem.train.take(rows)

    _, events = trained(replace(problem, train=Spy()), recipe, Backend())
    assert [len(rows) for rows in seen] == [100, 100, 75] * 2
    first, second = np.concatenate(seen).reshape(2, -1).tolist()
    assert sorted(first) == sorted(second) == list(range(275))
    assert first != second
    assert [event.step for event in events if isinstance(event, Validated)] == [2, 3, 4, 6]


def test_the_best_weights_are_those_of_the_best_validation():
    problem, recipe = problem_of(chain(PENGUINS, HEAD, epochs=30, learning_rate=3.0))
    loop, events = trained(problem, recipe, Backend())
    best = max(
        (event for event in events if isinstance(event, Validated)),
        key=lambda e: (e.metrics["accuracy"], -e.metrics["loss"]),
    )
    last = loop.store.snapshot().weights
    assert loop.best.position.step == best.step < loop.step
    assert loop.score(problem.validation, loop.best, baseline=False) == best.metrics
    assert same_weights(last, loop.store.snapshot().weights)


def test_divergence_goes_back_to_the_last_validated_weights(cpu):
    problem, recipe = problem_of(chain(PENGUINS, ("dense", {"activation": "relu"}), HEAD, optimizer="sgd"))
    events = []
    loop = TrainingLoop(problem, recipe, cpu, events.append)
    loop.advance(1000)
    good = loop.store.snapshot()
    loop.reconfigure(problem, replace(recipe, learning_rate=1e30))
    loop.advance(1000)
    assert loop.finished
    assert events[-1] == Diverged(7, 5)
    assert same_weights(loop.store.snapshot().weights, good.weights)
    assert np.isfinite(losses_of(events)).all()


def test_the_store_keeps_what_still_fits_when_the_graph_changes():
    store = StateStore(Backend())
    problem, recipe = problem_of(chain(PENGUINS, ("dense", {"units": 8}), ("dense", {"units": 5}), HEAD))
    TrainingStep(problem.training, recipe, store).run(10, problem.train.take(np.arange(10)))
    before = store.snapshot()
    TrainingStep(
        problem_of(chain(PENGUINS, ("dense", {"units": 8}), ("dense", {"units": 6}), HEAD))[0].training, recipe, store
    )
    after = store.snapshot()
    assert np.array_equal(after.weights["dense_1/weight"], before.weights["dense_1/weight"])
    assert np.array_equal(after.optimizer["dense_1/weight:mean"], before.optimizer["dense_1/weight:mean"])
    assert after.weights["dense_2/weight"].shape == (8, 6)


def test_predicted_memory_is_what_the_step_allocates():
    class Counting(Backend):
        taken = 0

        def zeros(self, shape):
            self.taken += 4 * int(np.prod(shape))
            return super().zeros(shape)

        def raw_memory(self, size):
            self.taken += size
            return super().raw_memory(size)

    problem, recipe = problem_of(branching())
    backend = Counting()
    TrainingStep(problem.training, recipe, StateStore(backend)).program(recipe.batch_size)
    assert step_memory(problem.training, recipe) == pytest.approx(backend.taken, rel=0.01)
