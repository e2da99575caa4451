"""Whole runs on the GPU's back end: on the stand-in and, marked gpu, on the real thing."""

from unittest.mock import Mock

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cuda import context, kernel_check, transfers, updates
from gradwire.engine.backends.cuda.context import TUNED_KERNELS
from gradwire.engine.errors import GradwireError
from gradwire.engine.graph import ops
from support.samples import branching, write_photos, write_reviews

SMALL_TEMPLATES = ["penguins", "vae", "gan", "dbn", "glu-tabular", "text-cnn", "dlinear", "transformer"]
LARGE_TEMPLATES = ["fashion-cnn", "resnet", "involution-net", "rednet-26", "unet", "lstm", "seq2seq-attention", "tft"]


def stepped(graph, device, steps):
    loop = TrainingSetup.of(graph, device).loop()
    return loop, loop.take_steps(steps)[0]


@pytest.mark.parametrize("template", SMALL_TEMPLATES)
@pytest.mark.slow
def test_captured_steps_follow_the_cpu(cupy, template):
    graph = api.new(template=template)
    graph.training |= {"capture": True, "batch_size": 4}
    (loop, found), (_, expected) = (stepped(graph, device, 3) for device in ("cuda", "cpu"))
    assert loop.store.backend.notices == []
    np.testing.assert_allclose(found, expected, rtol=2e-3)


@pytest.mark.parametrize("template", LARGE_TEMPLATES)
@pytest.mark.gpu
def test_larger_templates_follow_the_cpu_and_repeat_to_the_bit(real_cupy, template):
    def losses(device, **settings):
        graph = api.new(template=template)
        graph.training |= {"capture": True} | settings
        loop, found = stepped(graph, device, 3)
        assert loop.store.backend.notices == []
        return found

    expected, found, rounded = losses("cpu"), losses("cuda"), losses("cuda", tf32=True)
    np.testing.assert_allclose(found, expected, rtol=2e-3)
    np.testing.assert_allclose(rounded, expected, rtol=5e-2)
    assert np.array_equal(found, losses("cuda", capture=False))
    assert np.array_equal(rounded, losses("cuda", tf32=True, capture=False))


STARTERS = {
    "table": lambda: api.new(data="sample:penguins", settings={"target": "species", "types": {"island": "embedding"}}),
    "photos": lambda: api.new(data=write_photos()),
    "text": lambda: api.new(data=write_reviews()),
    "encoder": lambda: api.new(template="text-transfer"),
}


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.gpu
def test_the_starters_follow_the_cpu_in_captured_steps(real_cupy, starter):
    graph = STARTERS[starter]()
    graph.training |= {"capture": True, "batch_size": 8, "ema_decay": 0.9}
    (loop, found), (host, expected) = (stepped(graph, device, 3) for device in ("cuda", "cpu"))
    backend = loop.store.backend
    assert backend.notices == [] and backend.declined <= {ops.Constants}
    assert loop.stepper.program(loop.batch)._runner._graph is not None
    np.testing.assert_allclose(found, expected, rtol=2e-3)
    scores = [one.score(one.problem.validation)["loss"] for one in (loop, host)]
    assert scores[0] == pytest.approx(scores[1], rel=1e-2)


@pytest.mark.slow
def test_a_resnet_passes_the_check_with_tf32(cupy):
    graph = api.new(template="resnet")
    graph.training |= {"tf32": True, "batch_size": 4}
    loop, found = stepped(graph, "cuda", 1)
    assert loop.store.backend.notices == [] and loop.store.backend.declined <= {ops.Constants}
    assert 0 < abs(found[0] / stepped(graph, "cpu", 1)[1][0] - 1) < 1e-2


def test_a_replay_reads_new_rates_and_draws_and_equals_the_plain_launches(cupy):
    plain, captured = (stepped(branching(capture=one, schedule="cosine"), "cuda", 12) for one in (False, True))
    assert captured[0].stepper.program(captured[0].batch)._runner._graph is not None
    assert np.array_equal(plain[1], captured[1])


def test_a_capture_that_fails_leaves_the_same_kernels_to_run_one_by_one(strict_cupy, monkeypatch):
    expected, before = stepped(branching(capture=False), "cuda", 5)[1], strict_cupy.counts["replays"]
    monkeypatch.setattr(strict_cupy.cuda, "get_current_stream", lambda: strict_cupy.cuda.Stream(null=True))
    assert np.array_equal(stepped(branching(capture=True), "cuda", 5)[1], expected)
    assert strict_cupy.counts["replays"] == before


def test_replays_that_leave_work_out_are_not_used(strict_cupy, monkeypatch):
    expected, graph = stepped(branching(capture=False), "cuda", 5)[1], strict_cupy.cuda.Graph
    monkeypatch.setattr(strict_cupy.cuda, "Graph", lambda recorded: graph(recorded[:-1]))
    assert np.array_equal(stepped(branching(capture=True), "cuda", 5)[1], expected)


def counted(strict_cupy, work):
    before = dict(strict_cupy.counts)
    return work(), {name: count - before[name] for name, count in strict_cupy.counts.items()}


def test_a_step_of_a_later_epoch_is_one_upload_and_one_launch(strict_cupy, monkeypatch):
    def run():
        graph = api.new(template="autoencoder")
        graph.training["capture"] = True
        loop = TrainingSetup.of(graph, "cuda").loop()
        loop.store.position.epoch = 1
        loop.take_steps(2)
        return counted(strict_cupy, lambda: loop.take_steps(3)[0])

    losses, counts = run()
    assert (counts["uploads"], counts["replays"], counts["launches"]) == (3, 3, 0)
    monkeypatch.setattr(strict_cupy.cuda.runtime, "memGetInfo", lambda: (1000, 10**9))
    monkeypatch.setattr("gradwire.engine.backends.cuda.CudaBackend.capacity", lambda self: 10**9)
    streamed, streaming = run()
    assert np.array_equal(losses, streamed) and counts["bytes_to_device"] < streaming["bytes_to_device"] / 10


def test_images_go_to_the_gpu_as_bytes_and_get_the_same_values(cupy):
    setup = TrainingSetup.of(api.new(template="fashion-cnn"), "cuda")
    data, backend, rows = setup.data.validation, setup.backend, np.array([5, 0, 5, 17])
    streamed, resident = (loader(data)(rows)["images"] for loader in (backend.streamed, backend.resident))
    assert streamed.codes.dtype == resident.table.values.dtype == np.uint8
    buffer = cupy.zeros((4, 28, 28, 1), np.float32)
    run = backend.runner([], {"images": buffer})
    for feed in (streamed, resident):
        for fill in (lambda feed: run({"images": feed}), lambda feed: backend.upload(buffer, feed)):
            buffer[...] = 0
            fill(feed)
            assert np.array_equal(buffer.get(), data.take(rows)["images"])


def test_validation_rows_stay_on_the_gpu(strict_cupy):
    loop = TrainingSetup.of(api.new(template="autoencoder"), "cuda").loop()
    data = loop.problem.validation
    first = loop.score(data)
    second, counts = counted(strict_cupy, lambda: loop.score(data))
    assert second["loss"] == first["loss"] and counts["bytes_to_device"] < 20 * len(data)


def test_the_check_takes_a_few_rows_frees_its_memory_and_remembers_what_has_passed(strict_cupy, monkeypatch):
    checked, agrees = [], kernel_check._agrees
    monkeypatch.setattr(kernel_check, "_agrees", lambda *given: checked.append(given) or agrees(*given))
    setup = TrainingSetup.of(api.new(template="penguins"), "cuda")
    assert counted(strict_cupy, lambda: setup.loop().take_steps(1))[1]["pool_freed"]
    assert {len(inputs[0]) for op, inputs, _ in checked if isinstance(op, ops.FusedProject)} == {4}
    checked.clear()
    loop = setup.loop()
    loop.take_steps(loop.steps_per_epoch)
    assert checked == []


def test_the_memory_that_other_programs_hold_does_not_count(strict_cupy, monkeypatch):
    monkeypatch.setattr(strict_cupy.cuda.runtime, "memGetInfo", lambda: (10**5, 10**10))
    with pytest.raises(GradwireError, match="Training needs"):
        TrainingSetup.of(api.new(template="digits"), "cuda")


def test_a_gpu_that_is_lost_ends_the_run_with_a_remedy(strict_cupy, monkeypatch):
    loop, _ = stepped(branching(), "cuda", 2)
    with monkeypatch.context() as patch, pytest.raises(GradwireError, match=r"illegal memory access.*device cpu"):
        patch.setenv("STRICT_CUPY_FAULT", "address")
        loop.take_steps(1)


def test_running_out_of_memory_names_the_remedy(cupy, monkeypatch):
    backend = open_backend("cuda")
    if cupy.cuda.runtime.getDeviceProperties(0)["name"] == b"Strict stand-in":
        monkeypatch.setattr(cupy, "empty", Mock(side_effect=cupy.cuda.memory.OutOfMemoryError))
    with pytest.raises(GradwireError, match="smaller batch"):
        backend.raw_memory(2**42)


def test_pinned_memory_is_not_written_before_the_gpu_has_read_it(cupy, monkeypatch):
    monkeypatch.setattr(transfers, "_HALF_BYTES", 1024)
    staging, buffers = transfers.StagingBuffer(cupy), [cupy.zeros(100, np.float32) for _ in range(20)]
    for at, buffer in enumerate(buffers):
        staging.send(buffer, np.full(100, at))
    staging.send(large := cupy.zeros(1000, np.float32), np.arange(1000))
    assert [set(buffer.get()) for buffer in buffers] == [{at} for at in range(20)]
    assert np.array_equal(large.get(), np.arange(1000))


@pytest.mark.parametrize("fault", ["gradient", "update", "compiler"])
def test_a_step_that_fails_its_check_gives_way_to_the_reference_kernels(strict_cupy, monkeypatch, fault):
    if fault == "gradient":
        monkeypatch.setitem(TUNED_KERNELS, ops.Outer, lambda op, site, left, right, out: site.copy(0.01, out))
    elif fault == "update":
        names, rule = updates._RULES[ops.AdamUpdate]
        monkeypatch.setitem(updates._RULES, ops.AdamUpdate, (names, rule.replace("size *", "1.5f * size *")))
    else:
        monkeypatch.setattr(context, "prelude", lambda: "no C")
    graph, settings = api.new(template="penguins"), {"training.epochs": 2}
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
