"""The real worker process, driven through its client without a window."""

import json
import time
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.editor_service.client import WorkerClient
from gradwire.app.worker import messages
from gradwire.nodes.document import graph_to_data
from support.samples import HEAD, branching, chain, same_weights


@pytest.fixture
def worker():
    worker = WorkerClient()
    yield worker
    worker.close()


def until(worker, kind):
    """The events up to and with the first of a kind."""
    events, deadline = [], time.monotonic() + 120
    while not any(isinstance(event, kind) for event in events):
        assert time.monotonic() < deadline, events[-3:]
        events += worker.poll()
        time.sleep(0.005)
    return events


def start(worker, graph, **options):
    worker.send(messages.Start(graph_to_data(graph), Path("runs").absolute(), **options))


@pytest.mark.parametrize(("first_step", "seconds"), [(0, 8), (900, 8), (1755, 0.8)])
def test_a_resumed_short_run_lasts_as_long_as_a_new_one_unless_it_is_nearly_over(first_step, seconds):
    pace = messages.SetPace(min_seconds=8.0)
    assert pace.seconds_a_step(first_step, 1800) * (1800 - first_step) == pytest.approx(seconds)


def test_pausing_watching_and_saving_leave_the_weights_as_on_the_command_line(worker):
    worker.send(messages.Watch("conv2d_2", 3))
    start(worker, branching(), paused=True)
    for _ in range(3):
        worker.send(messages.StepOnce())
    worker.send(messages.SaveModel(Path("early.gwmodel").absolute(), best=True))
    worker.send(messages.SetPace(min_seconds=1.0))
    worker.send(messages.SetPaused(False))
    events = until(worker, messages.Ended)
    worker.send(messages.SaveModel(Path("worker.gwmodel").absolute(), best=True))
    until(worker, messages.Saved)

    assert [event.step for event in events if isinstance(event, messages.Saved)] == [3]
    assert sum(len(event.losses) for event in events if isinstance(event, messages.Progress)) == 66
    seen = [event for event in events if isinstance(event, messages.Activations)][-1]
    assert (seen.step, seen.node, seen.detail.values.shape) == (66, "conv2d_2", (8, 8, 6))
    api.train(branching(), "direct.gwmodel")
    assert same_weights(api.load_model("worker.gwmodel").weights, api.load_model("direct.gwmodel").weights)
    assert api.evaluate("early.gwmodel", "sample:digits")["rows"] == 1797


def test_a_failed_start_is_told_and_the_next_run_works(worker):
    start(worker, chain(("table", {"path": "absent.csv", "target": "y"}), HEAD))
    assert "absent.csv does not exist" in until(worker, messages.Failed)[-1].reason
    start(worker, chain("toy", HEAD, epochs=1))
    assert until(worker, messages.Ended)[-1].result["state"] == "finished"


def test_a_killed_worker_is_noticed(worker):
    worker.process.kill()
    assert "training process ended" in until(worker, messages.Failed)[-1].reason
    assert not worker.alive


def test_closing_the_pipe_ends_the_worker_with_a_checkpoint(worker):
    start(worker, chain("toy", HEAD, epochs=1_000_000))
    until(worker, messages.Progress)
    if (maps := Path(f"/proc/{worker.process.pid}/maps")).exists():
        assert "PySide" not in maps.read_text()
    worker.close()
    assert worker.process.returncode == 0
    assert json.loads(Path("runs/0001/run.json").read_text())["state"] == "stopped"
    assert Path("runs/0001/checkpoints/last.gwmodel").exists()


def test_weights_that_the_runs_folder_refuses_are_told_of_and_can_still_be_saved(worker):
    start(worker, chain("toy", HEAD, epochs=1), paused=True, device="numpy")
    until(worker, messages.Started)
    Path("runs/0001/checkpoints").rename("unplugged")
    worker.send(messages.SetPaused(False))
    events = until(worker, messages.Ended)
    worker.send(messages.SaveModel(Path("m.gwmodel").absolute(), best=True))
    events += until(worker, messages.Saved)
    (rescued,) = (event.result["rescued"] for event in events if isinstance(event, messages.Ended))
    assert any(rescued in event.reason for event in events if isinstance(event, messages.Refused))
    assert same_weights(api.load_model("m.gwmodel").weights, api.load_model(f"{rescued}/best.gwmodel").weights)
