"""At 1280×720 the canvas has 40% of the window, the minimap covers no node, and no text is cut off."""

import time

import pytest
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from gradwire import resources
from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.widgets.combo_boxes import ComboBox
from gradwire.app.editor.widgets.controls import ElidedLabel, button, label, tab_bar
from gradwire.app.formatting import range_text
from gradwire.app.worker.messages import RunPlan
from gradwire.engine.metrics.estimates import Estimate
from support.clipping import clipped_text

UNTRAINED_VIEWS = ("Problems", "Rows", "Costs")
TRAINED_VIEWS = (
    *UNTRAINED_VIEWS,
    *("Curves", "Weights", "Gradients", "Evaluation", "Try it", "Activations", "Runs"),
)


@pytest.fixture
def small(user):
    user.window.resize(1280, 720)
    return user


def rest(user, seconds):
    until = time.monotonic() + seconds
    user.wait(lambda: time.monotonic() > until)


def covered_nodes(user):
    canvas = user.canvas
    if not canvas.minimap.isVisible():
        return []
    cards = {name: user.scene.node_rect(name) for name in user.scene.nodes}
    on_screen = {name: QRectF(*map(canvas.from_scene, (at.topLeft(), at.bottomRight()))) for name, at in cards.items()}
    return [name for name, card in on_screen.items() if card.intersects(QRectF(canvas.minimap.geometry()))]


def assert_none(found):
    assert not found, "\n".join(found)


def flaws(user):
    window, canvas = user.window, user.canvas
    user.settle()
    found = clipped_text(window, leaving_out=[canvas]) + [f"under the minimap: {name}" for name in covered_nodes(user)]
    if window.size().toTuple() != (1280, 720) or canvas.width() * canvas.height() < 0.4 * 1280 * 720:
        found.append(f"a canvas of {canvas.size().toTuple()} in a window of {window.size().toTuple()}")
    return found


def flaws_of_views(user, titles, seconds=0.0):
    found = []
    for title in titles:
        user.window.navigator.show_view(title)
        rest(user, seconds)
        found += [f"{title}: {flaw}" for flaw in flaws(user)]
    return found


def flaws_of_inspector(user):
    window, found = user.window, []
    window.navigator.show_view("Problems")
    for index in range(window.inspector.count()):
        window.inspector.setCurrentIndex(index)
        found += flaws(user)
    for name in {node.type: node.id for node in user.graph.nodes.values()}.values():
        user.document.select([name])
        user.settle()
        found += [f"{name}: {flaw}" for flaw in clipped_text(window.inspector)]
    return found


def test_the_search_finds_text_that_is_cut_off_and_no_other(themed, qtbot):
    qtbot.addWidget(holder := QWidget())
    holder.resize(400, 400)
    table = QTableWidget(1, 1)
    table.setItem(0, 0, QTableWidgetItem("a cell that is far wider than its column"))
    narrow = [
        label("a label"),
        ElidedLabel(text="elided text"),
        button("a button"),
        tab_bar("a tab"),
        ComboBox(["a list"]),
    ]
    for place, widget in enumerate([*narrow, label("whole"), outside := label("outside"), table]):
        widget.setParent(holder)
        widget.setGeometry(0, 40 * place, 30 if widget in narrow else 200, 80 if widget is table else 32)
    outside.move(380, 0)
    holder.show()
    found = " ".join(clipped_text(holder))
    assert all(text in found for text in ("a label", "elided text", "a button", "a tab", "a list", "outside", "a cell"))
    assert "whole" not in found


def test_an_untrained_graph_fits(small):
    small.window.files.new("penguins")
    assert_none(flaws_of_views(small, UNTRAINED_VIEWS))


@pytest.mark.parametrize(
    "estimate",
    [
        Estimate("rmse", 207_420.0, 128_400, 400_000.0, effective_rows=900.0),
        Estimate("average_precision", 0.7654, 12_840, 0.1, effective_rows=900.0),
    ],
    ids=lambda estimate: estimate.metric,
)
def test_a_long_score_keeps_its_interval_and_rows_in_the_toolbar(small, estimate):
    small.window.files.new("spirals")
    small.settle()
    session, toolbar = small.session, small.window.toolbar
    session.state.plan, session.state.phase = RunPlan(120_000, 100, estimate.metric, None, []), Phase.ENDED
    session.state.validation = {estimate.metric: estimate.score, "estimate": estimate.as_data()}
    ended = {"state": "finished", "steps": 120_000, "stopped_early": True}
    session.state.result = ended | {"best_step": 100_000, "validation": session.state.validation}
    session.options.set_speed("1,000 steps a second")
    session.options.set_device("numpy")
    assert_none(clipped_text(toolbar))
    assert (
        toolbar.interval.isVisible() and toolbar.interval.text() == f"{range_text(estimate)} · {estimate.rows:,} rows"
    )


def test_the_minimap_gives_way_to_nodes_and_comes_back_elsewhere(small):
    small.window.files.new("spirals")
    small.settle()
    canvas, minimap = small.canvas, small.canvas.minimap
    canvas.zoom_by(1.5)
    small.wait(minimap.isVisible, seconds=10)
    place = minimap.geometry()
    assert covered_nodes(small) == []
    canvas.pan_by(QPointF(place.center()) - canvas.from_scene(small.scene.node_rect("dense_2").center()))
    assert covered_nodes(small) == []
    small.wait(minimap.isVisible, seconds=10)
    assert covered_nodes(small) == [] and minimap.geometry() != place


@pytest.mark.slow
@pytest.mark.parametrize("template", ["fashion-cnn", "transformer", "tft", "rednet-50", "unet", "gan"])
def test_large_templates_fit(small, template):
    small.window.files.new(template)
    assert_none(flaws_of_views(small, UNTRAINED_VIEWS) + flaws_of_inspector(small))
    for _ in range(3):
        small.canvas.zoom_by(1.6)
        rest(small, 0.3)
        assert covered_nodes(small) == []


@pytest.mark.slow
@pytest.mark.parametrize("template", ["digits", "penguins", "dlinear", "text-cnn"])
def test_every_view_of_a_trained_graph_fits(small, template):
    graph = api.new(template=template)
    graph.training["epochs"] = 2
    small.open_graph(graph)
    small.train()
    small.window.navigator.show_view("Evaluation")
    small.wait(lambda: small.window.views.evaluation.answer)
    assert_none(flaws_of_views(small, TRAINED_VIEWS, seconds=1) + flaws_of_inspector(small))
    estimate, interval = Estimate.within(small.session.state.validation), small.window.toolbar.interval
    assert interval.isVisible() and range_text(estimate) in interval.text() and f"{estimate.rows:,}" in interval.text()
    small.document.configure(None, {"batch_size": 7})
    assert small.session.live_edits.notice
    assert_none(flaws(small))


@pytest.mark.slow
def test_the_tabs_that_come_and_go_fit(small, tmp_path):
    window, graph = small.window, api.new(template="penguins")
    graph.training["epochs"] = 2
    small.open_graph(graph)
    small.train()
    small.session.job_queue.predict(resources.SAMPLES / "penguins.csv", tmp_path / "predicted.csv")
    small.wait(window.views.predicted.isVisible)
    results = []
    small.session.experiments.progressed.connect(results.append)
    window.commands["find_rate"].trigger()
    small.wait(lambda: results and "verdict" in results[-1])
    window.study_controller.start(
        {"kind": "sweep", "vary": [["dense_1.units", "3,4"]], "method": "grid", "metric": None}
    )
    small.wait(lambda: window.study_controller.results and not window.study_controller.active)
    assert_none(flaws_of_views(small, ("Predictions", "Experiment", "Study", "Runs"), seconds=1))
