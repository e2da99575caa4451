"""Optimisers, schedules, limits and stages, each against the same run written in PyTorch."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.engine.backends import Backend, open_backend
from gradwire.engine.training import TrainingLoop, TrainingProblem, Validated
from gradwire.engine.training.recipe import UPDATES
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.lowering import analyze, assemble
from support.samples import HEAD, PENGUINS, chain, everything, same_weights

torch = pytest.importorskip("torch", reason="PyTorch is not installed, so there is nothing to compare against")

from torch.nn import functional as F  # noqa: E402

STEPS, RATE = 8, 0.05
WHOLE_BATCHES = {"epochs": STEPS, "batch_size": 1000, "learning_rate": RATE, "precision": "float64"}
OPTIMIZERS = {
    "sgd": (torch.optim.SGD, {"momentum": 0.9}),
    "nesterov": (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    "adam": (torch.optim.Adam, {}),
    "adamw": (torch.optim.AdamW, {}),
    "adagrad": (torch.optim.Adagrad, {"eps": 1e-8}),
    "adadelta": (torch.optim.Adadelta, {"rho": 0.9, "eps": 1e-8}),
    "rmsprop": (torch.optim.RMSprop, {"alpha": 0.9}),
}


def classifier(**training):
    hidden = "dense", {"id": "hidden", "units": 5, "activation": "tanh"}
    return chain(PENGUINS, hidden, (HEAD[0], HEAD[1] | {"id": "head"}), **WHOLE_BATCHES | training)


def autoencoding(**training):
    """The classifier, and a decoder that is tied to its first layer."""
    builder = api.GraphBuilder(**WHOLE_BATCHES | training)
    data = builder.add(PENGUINS[0], **PENGUINS[1])
    hidden = builder.add("dense", data, id="hidden", units=5, activation="tanh")
    builder.add("cross_entropy", builder.add("dense", hidden, id="head", units="target"), data["target"], id="classes")
    builder.add(
        "squared_error", builder.add("dense", hidden, id="back", units="target", tie="hidden.T"), data, id="copy"
    )
    return builder.graph


def loop_of(graph, backend=None, sink=lambda event: None, start=None):
    analysis = analyze(graph, describe)
    analysis.raise_errors()
    scoring = assemble(analyze(graph, describe, training=False))
    data = prepare(analysis.source, analysis.training.precision)
    task = TrainingProblem(
        assemble(analysis).graph, scoring.graph, scoring.heads, scoring.main_head, data.train, data.validation
    )
    return TrainingLoop(task, analysis.training.recipe(), backend or Backend("float64"), sink, start)


def finish(loop, chunk=1000):
    while not loop.finished:
        loop.advance(chunk)
    return loop.store.snapshot().weights


class Twin:
    """A graph's first weights and its data in PyTorch."""

    def __init__(self, graph):
        self.loop = loop_of(graph)
        self.first = self.loop.store.snapshot().weights
        self.weights = {name: torch.tensor(values, requires_grad=True) for name, values in self.first.items()}
        self.x, self.y = sorted(
            map(torch.tensor, everything(self.loop.problem.train).values()), key=lambda one: -one.ndim
        )

    def named(self, *parts):
        return [values for name, values in self.weights.items() if any(part in name for part in parts)]

    def optimizer(self, name, *parts, rate=RATE, decay=0.0):
        kind, options = OPTIMIZERS[name]
        groups = [{"params": [one], "weight_decay": decay * (one.ndim > 1)} for one in self.named(*parts or "/")]
        return kind(groups, lr=rate, **options)

    def hidden(self):
        return (self.x @ self.weights["hidden/weight"] + self.weights["hidden/bias"]).tanh()

    def classes(self):
        return F.cross_entropy(self.hidden() @ self.weights["head/weight"] + self.weights["head/bias"], self.y.long())

    def copy(self):
        return F.mse_loss(F.linear(self.hidden(), self.weights["hidden/weight"], self.weights["back/bias"]), self.x)

    def step(self, loss, *optimizers, before=lambda: None):
        for values in self.weights.values():
            values.grad = None
        loss.backward()
        before()
        for optimizer in optimizers:
            optimizer.step()

    def require_same(self):
        ours = finish(self.loop)
        assert not same_weights(ours, self.first)
        for name, values in ours.items():
            np.testing.assert_allclose(values, self.weights[name].detach().numpy(), atol=1e-8, rtol=0, err_msg=name)


@pytest.mark.parametrize("decay", [0, 0.1])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimisers(name, decay):
    twin = Twin(classifier(optimizer=name, weight_decay=decay))
    optimizer = twin.optimizer(name, decay=decay)
    for _ in range(STEPS):
        twin.step(twin.classes(), optimizer)
    twin.require_same()


def test_every_optimiser_is_compared():
    assert OPTIMIZERS.keys() == UPDATES.keys()


@pytest.mark.parametrize(
    ("settings", "schedule"),
    [
        ({"schedule": "cosine"}, lambda of: torch.optim.lr_scheduler.CosineAnnealingLR(of, STEPS)),
        (
            {"schedule": "step", "drop_every": 3, "drop_factor": 0.5},
            lambda of: torch.optim.lr_scheduler.StepLR(of, 3, 0.5),
        ),
        ({"warm_up": 4}, lambda of: torch.optim.lr_scheduler.LinearLR(of, 1 / 4, total_iters=3)),
        (
            {"schedule": "one_cycle"},
            # PyTorch counts the first and the last step as the two ends, and we the times before and after the run.
            lambda of: torch.optim.lr_scheduler.OneCycleLR(
                of,
                RATE,
                STEPS + 1,
                pct_start=(0.3 * STEPS + 1) / (STEPS + 1),
                final_div_factor=1e12,
                cycle_momentum=False,
            ),
        ),
        (
            {"schedule": "cyclic", "cycles": 2},
            lambda of: torch.optim.lr_scheduler.LambdaLR(
                of, lambda step: (1 - np.cos(2 * np.pi * np.log2(1 + 3 * step / STEPS))) / 2
            ),
        ),
    ],
    ids=["cosine", "step", "warm-up", "one cycle", "cyclic"],
)
def test_schedules(settings, schedule):
    twin = Twin(classifier(**settings))
    schedule = schedule(optimizer := twin.optimizer("adam"))
    for _ in range(STEPS):
        twin.step(twin.classes(), optimizer, schedule)
    twin.require_same()


def test_the_moving_average_is_validated_and_kept_while_the_weights_train_as_without_it():
    twin, decay, history = Twin(classifier(ema_decay=0.7)), 0.7, []
    optimizer = twin.optimizer("adam")
    for _ in range(STEPS):
        twin.step(twin.classes(), optimizer)
        history.append({name: values.detach().numpy().copy() for name, values in twin.weights.items()})
    twin.require_same()
    best = twin.loop.best
    assert best.position.step == STEPS
    for name, values in best.weights.items():
        expected = np.average([one[name] for one in history], axis=0, weights=decay ** np.arange(STEPS)[::-1])
        np.testing.assert_allclose(values, expected, atol=1e-8, rtol=0, err_msg=name)


def scripted(loop, losses):
    """Validation gives these losses, by step."""
    loop.score = lambda *_, **__: {"loss": losses[loop.step - 1]}
    return loop


def test_a_later_stage_on_the_same_losses_must_do_better_for_its_weights_to_be_kept():
    graph = classifier(stages=[{"nodes": ["head"]}, {}])
    worse, better = scripted(loop_of(graph), [4, 3, 2, 1, 5, 4, 3, 2]), scripted(loop_of(graph), range(STEPS, 0, -1))
    finish(worse)
    finish(better)
    assert (worse.best.position.step, better.best.position.step) == (4, STEPS)


PLATEAUS = [3, 4, 4, 2, 4, 4, 4, 4]


def test_a_plateau_lowers_the_rate():
    twin = Twin(classifier(schedule="plateau", drop_every=2, drop_factor=0.5))
    scripted(twin.loop, PLATEAUS)
    optimizer = twin.optimizer("adam")
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=1)
    for loss in PLATEAUS:
        twin.step(twin.classes(), optimizer)
        schedule.step(loss)
    assert optimizer.param_groups[0]["lr"] == RATE / 8
    twin.require_same()


def test_a_resumed_run_keeps_its_lowered_rate():
    graph = classifier(schedule="plateau", drop_every=2)
    first = scripted(loop_of(graph), PLATEAUS)
    for _ in range(3):
        first.advance(1)
    resumed = scripted(loop_of(graph, start=first.store.snapshot()), PLATEAUS)
    assert same_weights(finish(resumed), finish(first))


@pytest.mark.parametrize("limits", [{"clip_norm": 0.3}, {"clip_value": 0.02}, {"clip_norm": 0.05, "clip_value": 0.02}])
def test_clipping(limits):
    twin = Twin(classifier(optimizer="sgd", **limits))
    optimizer, weights = twin.optimizer("sgd"), twin.named("/")

    def clip():
        torch.nn.utils.clip_grad_value_(weights, limits.get("clip_value", 1e9))
        length = torch.cat([one.grad.flatten() for one in weights]).norm()
        for one in weights:
            one.grad *= min(1, limits.get("clip_norm", 1e9) / length)

    for _ in range(STEPS):
        twin.step(twin.classes(), optimizer, before=clip)
    twin.require_same()


def test_l1_and_max_norm_spare_the_biases():
    twin = Twin(classifier(l1=0.01, max_norm=0.9))
    optimizer = twin.optimizer("adam")
    for _ in range(STEPS):
        twin.step(twin.classes() + 0.01 * sum(one.abs().sum() for one in twin.named("weight")), optimizer)
        for one in twin.named("weight"):
            one.data /= (one.data.norm(dim=0) / 0.9).clamp(min=1)
    assert twin.weights["head/weight"].norm(dim=0).max().item() == pytest.approx(0.9)
    twin.require_same()


def test_a_node_has_its_own_rate_and_optimiser():
    graph = classifier()
    set_settings(graph, {"hidden.rate_factor": 0.2, "head.optimizer": "nesterov", "head.rate_factor": 3})
    twin = Twin(graph)
    optimizers = twin.optimizer("adam", "hidden", rate=RATE * 0.2), twin.optimizer("nesterov", "head", rate=RATE * 3)
    for _ in range(STEPS):
        twin.step(twin.classes(), *optimizers)
    twin.require_same()


def test_a_frozen_node_stays_but_passes_gradients_on():
    graph = classifier(weight_decay=0.1)
    set_settings(graph, {"head.frozen": True})
    twin = Twin(graph)
    optimizer = twin.optimizer("adam", "hidden", decay=0.1)
    for _ in range(STEPS):
        twin.step(twin.classes(), optimizer)
    twin.require_same()


def test_a_frozen_block_keeps_its_running_statistics_too():
    builder = api.GraphBuilder(**WHOLE_BATCHES)
    inner = builder.block("normed")
    inner.add("block_output", inner.add("batch_norm", inner.add("dense", inner.add("block_input"), units=4)))
    data = builder.add(PENGUINS[0], **PENGUINS[1])
    free = builder.add("block:normed", builder.add("block:normed", data, id="fixed", frozen=True), id="free")
    builder.add("cross_entropy", builder.add(HEAD[0], free, **HEAD[1]), data["target"])
    first = (loop := loop_of(builder.graph)).store.snapshot().weights
    kept = {name for name, values in finish(loop).items() if np.array_equal(values, first[name])}
    assert kept - {"free/dense_1/bias"} == {name for name in first if name.startswith("fixed/")}


def test_tied_weights_get_the_sum_of_their_gradients():
    twin = Twin(autoencoding(optimizer="sgd"))
    optimizer = twin.optimizer("sgd")
    for _ in range(STEPS):
        twin.step(twin.classes() + twin.copy(), optimizer)
    twin.require_same()


STAGES = [{"losses": ["copy"], "share": 3}, {"losses": ["classes"], "nodes": ["head"]}]


def test_stages_in_sequence_each_have_the_whole_schedule():
    twin = Twin(autoencoding(stages=STAGES, schedule="cosine", weight_decay=0.1))
    for loss, nodes, steps in ((twin.copy, ["hidden", "back"], 6), (twin.classes, ["head"], 2)):
        optimizer = twin.optimizer("adam", *nodes, decay=0.1)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for _ in range(steps):
            twin.step(loss(), optimizer, schedule)
    twin.require_same()


def test_a_stage_s_rate_drops_after_whole_epochs():
    twin = Twin(autoencoding(stages=STAGES, schedule="step", drop_every=4))
    for loss, nodes, steps in ((twin.copy, ["hidden", "back"], 6), (twin.classes, ["head"], 2)):
        schedule = torch.optim.lr_scheduler.StepLR(optimizer := twin.optimizer("adam", *nodes), 4)
        for _ in range(steps):
            twin.step(loss(), optimizer, schedule)
    twin.require_same()


def test_stages_in_turn_each_take_every_batch():
    twin = Twin(autoencoding(stages=[{"losses": ["copy"]}, {"losses": ["classes"]}], stage_order="in_turn"))
    optimizer = twin.optimizer("adam")
    for _ in range(STEPS):
        twin.step(twin.copy(), optimizer)
        twin.step(twin.classes(), optimizer)
    twin.require_same()


@pytest.mark.parametrize(
    ("stage", "fault"),
    [
        ({"nodes": ["heed"]}, 'names "heed"'),
        ({"losses": ["copy"], "nodes": ["head"]}, "no loss reaches a trainable node"),
    ],
)
def test_a_faulty_stage_is_a_problem(stage, fault):
    with pytest.raises(api.GradwireError, match=fault):
        loop_of(autoencoding(stages=[stage]))


def test_early_stopping_keeps_the_best():
    events = []
    loop = scripted(loop_of(classifier(patience=3), sink=events.append), [3, 2, 4, 2.5, 5, 1, 1, 1])
    finish(loop)
    assert [event.best for event in events if isinstance(event, Validated)] == [True, True, False, False, False]
    assert same_weights(loop.best.weights, finish(loop_of(classifier(epochs=2))))


@pytest.mark.parametrize("chunk", [1, 1000])
def test_a_stalled_stage_neither_stops_nor_slows_the_next(chunk):
    graph = autoencoding(stages=STAGES, batch_size=100, patience=2, schedule="plateau", drop_every=2)
    loop = loop_of(graph)
    scripted(loop, range(loop.total_steps))
    while loop.step < loop.total_steps * 3 / 4:
        loop.advance(chunk)
    assert loop.store.position.drops == 2
    loop.advance(1)
    assert loop.store.position.drops == 0
    finish(loop, chunk)
    assert loop.step == loop.total_steps


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_other_devices_follow_the_reference(optimizer, cpu, strict_cupy):
    limits = {"clip_norm": 0.5, "clip_value": 0.2, "l1": 0.01, "max_norm": 0.9, "precision": "float32"}
    graph = autoencoding(optimizer=optimizer, stages=STAGES, stage_order="in_turn", epochs=3, **limits)
    expected = finish(loop_of(graph, Backend()))
    for backend in (cpu, open_backend("cuda")):
        for name, values in finish(loop_of(graph, backend)).items():
            np.testing.assert_allclose(values, expected[name], atol=1e-4, err_msg=name)
