"""Whole runs on the GPU's back end: on the stand-in and, marked gpu, on the real thing."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.backends.cuda import transfers, updates
from gradwire.engine.backends.cuda.blas import Blas
from gradwire.engine.backends.cuda.context import TUNED_KERNELS
from gradwire.engine.graph import ops
from support.samples import branching


def stepped(graph, device, steps):
    loop = TrainingSetup.of(graph, device).loop()
    return loop, loop.take_steps(steps)[0]


@pytest.mark.parametrize(
    "template", ["penguins", "vae", "gan", "dbn", "glu-tabular", "text-cnn", "dlinear", "transformer"]
)
@pytest.mark.slow
def test_captured_steps_follow_the_cpu(cupy, template):
    graph = api.new(template=template)
    graph.training |= {"capture": True, "batch_size": 4}
    (loop, found), (_, expected) = (stepped(graph, device, 3) for device in ("cuda", "cpu"))
    assert loop.store.backend.notices == []
    np.testing.assert_allclose(found, expected, rtol=2e-3)


def test_a_replay_reads_new_rates_and_draws_and_equals_the_plain_launches(strict_cupy):
    before = strict_cupy.counts["replays"]
    plain, captured = (stepped(branching(capture=one, schedule="cosine"), "cuda", 12) for one in (False, True))
    assert strict_cupy.counts["replays"] - before >= 12
    assert np.array_equal(plain[1], captured[1])


def test_later_epochs_find_their_samples_on_the_gpu(strict_cupy, monkeypatch):
    def run():
        loop = TrainingSetup.of(api.new(template="autoencoder"), "cuda").loop()
        loop.store.position.epoch = 1
        loop.take_steps(1)
        before = strict_cupy.counts["bytes_to_device"]
        return loop.take_steps(3)[0], strict_cupy.counts["bytes_to_device"] - before

    losses, sent = run()
    monkeypatch.setattr(strict_cupy.cuda.runtime, "memGetInfo", lambda: (1000, 10**9))
    streamed, all_sent = run()
    assert np.array_equal(losses, streamed) and sent < all_sent / 20


def test_pinned_memory_is_not_written_before_the_gpu_has_read_it(cupy, monkeypatch):
    monkeypatch.setattr(transfers, "_HALF_BYTES", 1024)
    staging, buffers = transfers.StagingBuffer(cupy), [cupy.zeros(100, np.float32) for _ in range(20)]
    for at, buffer in enumerate(buffers):
        staging.send(buffer, np.full(100, at))
    assert [set(buffer.get()) for buffer in buffers] == [{at} for at in range(20)]


@pytest.mark.parametrize("fault", ["gradient", "update", "capture", "compiler"])
def test_a_step_that_fails_its_check_gives_way_to_the_reference_kernels(strict_cupy, monkeypatch, fault):
    if fault == "gradient":
        monkeypatch.setitem(TUNED_KERNELS, ops.Outer, lambda op, site, left, right, out: site.copy(0.01, out))
    elif fault == "update":
        names, rule = updates._RULES[ops.AdamUpdate]
        monkeypatch.setitem(updates._RULES, ops.AdamUpdate, (names, rule.replace("size *", "1.5f * size *")))
    elif fault == "capture":
        monkeypatch.setattr(Blas, "follow", lambda self, stream: None)
    else:
        monkeypatch.setattr("gradwire.engine.backends.cuda.backend.prelude", lambda: "no C")
    graph, settings = api.new(template="penguins"), {"training.capture": fault == "capture", "training.epochs": 2}
    found, expected = (api.train(graph, device=device, settings=settings) for device in ("cuda", "numpy"))
    (finding,) = (one for one in found["findings"] if one["kind"] == "device")
    assert "reference kernels" in finding["message"]
    assert found["validation"]["loss"] == pytest.approx(expected["validation"]["loss"], rel=1e-4)


def test_a_run_moves_between_the_cpu_and_the_gpu(cupy):
    graph = api.new(template="penguins")
    run = api.train(graph, device="cpu", epochs=1)["run"]
    assert api.train(graph, device="cuda", resume=run, epochs=3)["device"] == "cuda"
    moved, stayed = api.train(graph, device="cpu", resume=run, epochs=4), api.train(graph, device="cpu", epochs=4)
    assert moved["validation"]["loss"] == pytest.approx(stayed["validation"]["loss"], rel=1e-3)
