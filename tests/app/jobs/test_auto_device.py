"""The device "auto" goes by the size of the job."""

import pytest

from gradwire.app import api
from gradwire.app.jobs.model import open_model
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.app.studies.pool import plan_slots
from gradwire.engine.backends import Work, open_backend


def with_epochs(template, epochs):
    graph = api.new(template=template)
    graph.training["epochs"] = epochs
    return graph


def test_many_tiny_steps_or_a_few_large_ones_do_not_gain_from_a_gpu():
    assert not Work(2e6, 10**7).gains_from_gpu(2)
    assert not Work(5e9, 10).gains_from_gpu(2)
    assert Work(5e9, 1000).gains_from_gpu(2)


def test_a_small_job_does_not_even_try_the_gpu(monkeypatch):
    monkeypatch.setattr("gradwire.engine.backends.devices.probe_gpu", lambda: pytest.fail("It was tried."))
    backend = TrainingSetup.of(with_epochs("penguins", 10_000), threads=2).backend
    assert backend.name == "cpu" and "would not be faster" in backend.note


def test_a_large_job_takes_the_gpu(cupy):
    assert TrainingSetup.of(with_epochs("fashion-cnn", 50), threads=2).backend.name == "cuda"


def test_predictions_go_by_the_number_of_rows(cupy):
    api.train(api.new(template="digits"), device="cpu", epochs=1, output="m.gwmodel")
    model = open_model("m.gwmodel")
    assert [model.load("auto", 1).store_for(rows).backend.name for rows in (1000, 10**8)] == ["cpu", "cuda"]


def test_a_study_goes_by_the_work_in_all_its_runs(cupy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    graph = with_epochs("fashion-cnn", 1)
    few, many = (plan_slots(graph, runs, "auto", None, 16) for runs in (2, 200))
    assert [(slot.device, slot.gpu) for slot in few] == [("auto", None)] * 2
    assert [(slot.device, slot.gpu) for slot in many] == [("cuda", "0")]


def test_a_process_whose_gpus_are_hidden_takes_the_cpu(strict_cupy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert open_backend("auto").name == "cpu"


def test_a_run_that_began_on_the_gpu_resumes_there(cupy):
    graph = api.new(template="penguins")
    run = api.train(graph, device="cuda", epochs=1)["run"]
    assert api.train(graph, resume=run, epochs=2)["device"] == "cuda"
