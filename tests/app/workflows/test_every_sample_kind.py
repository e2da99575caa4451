"""Every sample kind, rows and series alike, has its starter network, its metrics, its views and its exports."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.starters.networks import NETWORKS
from gradwire.app.evaluation.registry import evaluation_of
from gradwire.app.export.synthetic_data import write_synthetic_data
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.engine.training import Inference
from gradwire.nodes.data import read_samples
from gradwire.nodes.exchange.onnx_out.boundary import ENCODERS
from gradwire.nodes.exchange.onnx_out.graph_builder import OnnxGraphBuilder
from gradwire.nodes.exchange.onnx_out.inputs import FileInputs
from gradwire.nodes.runtime.sample_kinds.base import SampleKind
from gradwire.nodes.runtime.sample_kinds.registry import sample_kind
from gradwire.nodes.runtime.sample_kinds.series import SeriesKind
from support.outcomes import untrained
from support.samples import write_houses, write_sales

SAMPLES = {
    SampleKind: (write_houses, {"target": "price"}),
    SeriesKind: (lambda: write_sales(days=120), {"target": "units", "task": "forecast"}),
}
"""For each kind, data that has it."""

each_kind = pytest.mark.parametrize("kind", [SampleKind, *SampleKind.__subclasses__()])


def starter(kind):
    write, settings = SAMPLES[kind]
    return untrained(api.new(data=write(), settings=settings))


@each_kind
def test_a_kind_has_a_starter_whose_schema_is_sound(kind):
    assert kind in NETWORKS
    found = sample_kind(starter(kind)[0].data.schema)
    assert type(found) is kind and found.is_valid() and not list(found.faults())


@each_kind
def test_a_kind_is_scored_beside_a_baseline_and_has_its_charts(kind):
    setup, store = starter(kind)
    network, samples = setup.network, setup.data.validation
    outputs = Inference(network.graph, store, 64).run(samples)
    evaluation = evaluation_of(network.task(network.main_head), network, outputs, samples)
    charts, ((worst,), _) = evaluation.charts(0.0), evaluation.worst(1)
    assert charts.metrics["baseline"] and charts.metrics["estimate"]["interval"]
    assert (charts.forecast is not None) == (worst.curves is not None) == bool(sample_kind(setup.data.schema).horizon)


@each_kind
def test_a_kind_is_pictured_and_explained_by_column(kind):
    setup, store = starter(kind)
    seen = Watcher(setup, store).look(Watch(pages=frozenset({"try"})))
    assert (seen.given.kind, seen.prediction.kind) == (("bars", "numbers") if kind.is_one_row else ("lines", "lines"))
    columns = sample_kind(setup.data.schema).input_columns()
    assert {one.column for one in seen.contributions.columns} == {column.name for column in columns}
    assert any(one.cell for one in seen.contributions.columns)


@each_kind
def test_a_kind_has_onnx_inputs_that_give_the_engine_its_ports(kind):
    schema = starter(kind)[0].data.schema
    encoder = ENCODERS[kind](graph := OnnxGraphBuilder(), sample_kind(schema), FileInputs(graph, schema))
    for field in schema.inputs:
        encoder.port(field.port)
    feeds = encoder.engine_feeds(encoder.samples(3, 0))
    assert [feeds[field.port].shape for field in schema.inputs] == [(3, *field.shape) for field in schema.inputs]
    assert list(encoder.metadata()["inputs"]) == [raw.name for raw in encoder.inputs.raw]


@each_kind
def test_a_kind_reads_the_data_that_it_makes_up_for_checking_an_export(kind):
    schema = starter(kind)[0].data.schema
    Path("synthetic").mkdir()
    rows = read_samples(
        write_synthetic_data(schema, 2, Path("synthetic")), schema, [field.port for field in schema.inputs]
    )
    batch = rows.samples.take(np.arange(len(rows.samples)))
    assert [batch[field.port].shape for field in schema.inputs] == [(2, *field.shape) for field in schema.inputs]
