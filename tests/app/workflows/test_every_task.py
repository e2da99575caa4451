"""Every task has its starter network, its metrics, its charts and its exports."""

from dataclasses import asdict

import pytest

from gradwire.app import api
from gradwire.app.evaluation.registry import evaluation_of
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.engine.metrics.table import METRICS
from gradwire.engine.training import Inference
from gradwire.nodes.exchange.deployment import Unexportable
from gradwire.nodes.exchange.onnx_out.outputs import write_outputs
from gradwire.nodes.exchange.pytorch.outputs import output_code
from gradwire.nodes.runtime.tasks.registry import all_tasks
from gradwire.nodes.runtime.tasks.task import Task
from support.outcomes import untrained
from support.samples import write_houses, write_sales, write_shapes, write_tags

SAMPLES = {
    "classes": (write_houses, {"target": "area"}),
    "labels": (write_tags, {"target": ["east", "north"], "task": "multilabel"}),
    "masks": (lambda: write_shapes(count=30), {}),
    "numbers": (write_houses, {"target": "price"}),
    "quantiles": (lambda: write_sales(days=120), {"target": "units", "task": "forecast"}),
}
"""For each task, data whose starter network has it."""


def starter_evaluation(key):
    write, settings = SAMPLES[key]
    setup, store = untrained(api.new(data=write(), settings=settings))
    network, samples = setup.network, setup.data.validation
    task, outputs = network.task(network.main_head), Inference(network.graph, store, 64).run(samples)
    return task, evaluation_of(task, network, outputs, samples)


@pytest.mark.parametrize("key", all_tasks())
def test_a_task_has_a_starter_whose_metrics_are_in_the_table(key):
    task, evaluation = starter_evaluation(key)
    assert type(task) is all_tasks()[key] and task.from_data(asdict(task)) == task
    scores = evaluation.charts(0.0).metrics
    assert [name for name in scores if name not in ("loss", "baseline", "estimate")] == list(task.metric_names)
    assert set(task.metric_names) <= METRICS.keys() & scores["baseline"].keys()
    assert scores["estimate"]["metric"] == task.headline and scores["estimate"]["interval"]
    assert task.error_title and task.baseline_rule


@pytest.mark.parametrize("key", all_tasks())
def test_a_task_has_a_chart_in_the_window_and_lists_its_worst_samples(key):
    pytest.importorskip("PySide6")
    from gradwire.app.editor.views.evaluation.page import available_views

    _, evaluation = starter_evaluation(key)
    assert available_views(evaluation.charts(0.0), has_columns=False)
    (worst,), _ = evaluation.worst(1)
    assert worst.prediction


@pytest.mark.parametrize("key", all_tasks())
def test_a_task_plots_a_prediction_and_names_what_its_views_show(key):
    write, settings = SAMPLES[key]
    setup, store = untrained(api.new(data=write(), settings=settings))
    seen = Watcher(setup, store).look(Watch(pages=frozenset({"try"})))
    assert seen.prediction.names and (seen.explained or seen.contributions)
    task, evaluation = starter_evaluation(key)
    if points := evaluation.charts(0.0).calibration:
        assert bool(task.calibration_titles(evaluation.names, None).binned) == (points[0].bin is not None)


@pytest.mark.parametrize("exporter", [write_outputs, output_code])
@pytest.mark.parametrize("key", all_tasks())
def test_a_task_has_a_form_in_each_export(key, exporter):
    assert exporter.dispatch(all_tasks()[key]) is not exporter.dispatch(Task)


def test_an_export_refuses_a_task_that_it_has_no_form_for(monkeypatch):
    class Boxes(Task):
        key = "boxes"

    monkeypatch.setattr(Boxes, "__abstractmethods__", frozenset())
    with pytest.raises(Unexportable, match="ONNX does not support predictions of boxes"):
        write_outputs(Boxes("loss"), None)
    with pytest.raises(Unexportable, match="PyTorch code does not support predictions of boxes"):
        output_code(Boxes("loss"))
