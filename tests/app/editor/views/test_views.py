"""The curves, the views of a node, Try it, and the Runs tab."""

from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.editor.state.run_state import Phase
from support.charts import Mouse, press_save
from support.own_data import evaluation
from support.samples import (
    DIGITS,
    HEAD,
    PENGUINS,
    branching,
    chain,
    same_weights,
    write_csv,
    write_image,
    write_reviews,
    written,
)

pytestmark = pytest.mark.slow


def template(name, **settings):
    set_settings(graph := api.new(template=name), {f"training.{key}": value for key, value in settings.items()})
    return graph


def view_of(user, node, title):
    page = user.window.views.activations
    user.document.reveal(node)
    user.wait(lambda: user.session.state.activations.node == node and page.views.findText(title) >= 0)
    user.choose(page.views, title)
    user.wait(
        lambda: (
            user.session.state.activations.view == title and page.chart.picture is user.session.state.activations.detail
        )
    )
    page.grab()
    return page.chart.picture


def tried(user):
    user.wait(
        lambda: (
            user.session.state.activations.prediction
            and user.session.state.activations.attempt == user.session.watch.request.attempt
        )
    )
    user.window.views.try_it.grab()
    return user.session.state.activations


def said(seen):
    return seen.prediction.names[seen.prediction.values.argmax()]


def test_training_with_every_view_open_gives_the_weights_of_training_with_none(user):
    user.open_graph(branching(epochs=100_000))
    views, session = user.window.views, user.session
    user.click(user.window.toolbar.train)
    user.wait(lambda: session.state.diagnostics)
    pages = (
        (views.evaluation, views.try_it, views.costs, views.runs),
        (views.activations, views.weights, views.gradients, views.samples),
    )
    for node in ("conv2d_2", "dropout_1"):
        user.click(user.node(node))
        for left, right in zip(*pages, strict=True):
            step = session.state.history.last_step
            views.left.show_page(left)
            views.right.show_page(right)
            user.wait(lambda step=step: session.state.activations.step > step + 20)
    views.right.show_page(views.activations)
    view_of(user, "dropout_1", "Samples in 2-D")
    user.click(user.window.toolbar.stop)
    user.wait(lambda: session.state.result)
    assert views.evaluation.answer and session.state.diagnostics.time_shares and user.message == ""
    assert api.replay(session.state.run.folder)["identical"]


def test_curves_are_chosen_read_panned_and_saved(spirals):
    user, page = spirals, spirals.window.views.curves
    plot, mouse = page.chart, Mouse(page.chart)
    user.train()
    user.choose(page.controls.names, "Accuracy")
    user.choose(page.controls.axis, "By epoch")
    plot.grab()
    (trace,) = plot.traces
    np.testing.assert_allclose(trace.xs, np.arange(1, 101), atol=1e-5)
    assert mouse.hover((50, 0.8)) == [plot.tip.lines[0].text, f"validation  {100 * trace.ys[49]:.1f} %"]
    mouse.wheel((50, 0.8), 5)
    first, last = plot.coords.x_span
    level = sum(plot.coords.y_span) / 2  # The y axis follows the data in view.
    mouse.drag((50, level), (45, level))
    assert 30 < first < plot.coords.x_span[0] < 50 < last < 70
    mouse.click((50, level))
    mouse.double_click((50, level))
    assert plot.coords.x_span[0] == 0 and user.session.state.phase is Phase.ENDED

    user.choose(page.controls.names, "Loss")
    user.choose(page.controls.axis, "By time")
    user.choose(page.controls.smoothing, "No smoothing")
    user.click(page.controls.log)
    plot.grab()
    assert (
        plot.coords.x_span[1] == pytest.approx(user.session.state.result["seconds"], rel=0.1)
        and plot.coords.y_span[0] > -0.2
    )
    user.answering(user.window.views.left.format_actions[".csv"].trigger, "curves")
    losses = [float(row["training loss"]) for row in written("curves.csv")]
    np.testing.assert_allclose(losses, user.session.state.history.training["loss"].values, rtol=1e-6)


def test_every_view_saves_as_png_and_svg(spirals):
    user, views = spirals, spirals.window.views
    user.train()
    for pane, titles in (
        (views.left, ("Curves", "Evaluation", "Try it", "Costs", "Runs")),
        (views.right, ("Activations", "Weights", "Gradients", "Compare")),
    ):
        for title in titles:
            user.open_tab(pane, title)
            user.wait(
                lambda title=title: {
                    "Evaluation": views.evaluation.answer,
                    "Try it": user.session.state.activations.prediction,
                    "Weights": views.weights.chart.picture,
                    "Compare": views.compare.chart.curves,
                }.get(title, True)
            )
            for suffix in (".png", ".svg"):
                answers = [title] if title in ("Costs", "Runs") else [press_save, title]
                user.answering(pane.format_actions[suffix].trigger, *answers)
            assert len(Image.open(f"{title}.png").getcolors(10**6)) > 50, title
            assert len(list(ElementTree.parse(f"{title}.svg").iter("{http://www.w3.org/2000/svg}text"))) > 1, title


def test_the_boundary_gradients_and_costs_of_a_small_network(spirals):
    user, views = spirals, spirals.window.views
    user.train()
    boundary = views.activations.chart.picture
    across, up, classes = boundary.beneath.T
    side = len(boundary.values)
    assert (
        np.mean(boundary.values[((1 - up) * side).astype(int), (across * side).astype(int)].argmax(axis=1) == classes)
        > 0.95
    )
    assert view_of(user, "dense_2", "Over the plane").values.shape == (side, side, 32)
    user.choose(views.activations.views, "Histogram")
    user.wait(lambda: len(views.activations.chart.histograms) > 1)
    assert views.activations.chart.histograms[-1].step == 2500 and views.activations.chart.histograms[-1].low == 0
    assert {line.gradient for line in user.scene.wires.values()} == {None}
    user.open_tab(views.right, "Gradients")
    sizes = {wire.source: line.gradient for wire, line in user.scene.wires.items()}
    assert sizes["dense_3"] == 1 and sizes["dense_1"] > 0 and sizes["toy_1"] is None
    user.open_tab(views.left, "Costs")
    summary = views.costs.model.summary
    rows = {line.id: summary.row(line) for line in views.costs.model.lines}
    assert sum(row.time or 0 for row in rows.values()) == pytest.approx(1) and rows["dense_2"].time > 0
    assert sum(row.memory or 0 for row in rows.values()) == summary.total.memory
    assert max(rows, key=lambda name: rows[name].memory or 0) == "dense_2"


def test_attention_tokens_and_saliency_follow_a_typed_sentence(user):
    texts = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    user.open_graph(
        chain(texts, ("embedding", {"size": 16}), "transformer_block", "mean_over_time", HEAD, learning_rate=0.01)
    )
    user.train()
    assert "great" in view_of(user, "embedding_1", "Tokens in 2-D").labels
    user.open_tab(user.window.views.left, "Try it")
    tried(user)
    user.enter(SimpleNamespace(editor=user.window.views.try_it.fields["review"]), "wordb awful wordc", confirm=None)
    seen = tried(user)
    assert (said(seen), seen.explained.names[seen.explained.values.argmax()]) == ("bad", "awful")
    attention = view_of(user, "transformer_block_1/attention", "Attention")
    assert attention.names == attention.labels == ("wordb", "awful", "wordc")
    np.testing.assert_allclose(attention.values.sum(axis=2), 1, rtol=1e-5)


def test_an_edited_row_is_predicted_as_from_a_file_and_columns_are_ranked(user):
    random = np.random.default_rng(0)
    rows = [
        (round(x, 2), round(noise, 2), "ab"[row % 2], round(5 * x + row % 2, 2))
        for row, (x, noise) in enumerate(random.normal(size=(300, 2)))
    ]
    table = "table", {"path": write_csv("rows.csv", "x,noise,kind,y", rows), "target": "y"}
    user.open_graph(chain(table, HEAD, loss="squared_error", learning_rate=0.05, epochs=30))
    user.train()
    user.open_tab(user.window.views.left, "Try it")
    page = user.window.views.try_it
    assert {one.column for one in tried(user).contributions.columns} == {"x", "kind", "noise"}
    user.enter(SimpleNamespace(editor=page.fields["x"]), "two")
    assert "x needs a number" in tried(user).trouble and "x needs a number" in page.caption.text()
    for name, text in (("x", "2"), ("noise", "0")):
        user.enter(SimpleNamespace(editor=page.fields[name]), text)
    user.choose(page.fields["kind"], "b")
    model = api.load_model(user.session.state.run.folder / "checkpoints/last.gwmodel")
    (wanted,) = model.predict(write_csv("one.csv", "x,noise,kind", [(2, 0, "b")])).values()
    (shown,) = tried(user).prediction.values
    assert shown == pytest.approx(wanted.item(), rel=1e-5) and shown == pytest.approx(11, abs=0.1)
    user.wait(lambda: page.contributions.chart.spec.y.names == ["x = 2", "kind = b", "noise = 0"])
    assert tried(user).contributions.prediction == pytest.approx(shown, rel=1e-5)

    page = evaluation(user)
    user.choose(page.views, "Column importance")
    user.wait(lambda: page.measured and page.measured.done == 1)
    assert page.importance.chart.spec.y.names == ["x", "kind", "noise"]


def test_a_small_seven_drawn_in_a_corner_reads_as_seven_during_training(user):
    user.open_graph(template("digits", epochs=100_000))
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step > 450)
    user.open_tab(user.window.views.left, "Try it")
    before, pad = tried(user).thumbnails["conv2d_1"].values, user.window.views.try_it.pad
    for stroke in (((0.1, 0.1), (0.4, 0.1)), ((0.4, 0.1), (0.2, 0.55))):
        user.drag(
            *(
                pad.mapTo(user.window, (pad.sheet.topLeft() + QPointF(*point) * pad.sheet.width()).toPoint())
                for point in stroke
            )
        )
    seen = tried(user)
    assert said(seen) == "7" and not np.allclose(seen.thumbnails["conv2d_1"].values, before)
    user.wait(lambda: user.session.state.activations.step > seen.step)
    assert user.session.state.activations.attempt == seen.attempt


def test_grad_cam_finds_the_square_in_a_dropped_picture_through_a_frozen_layer(user):
    random = np.random.default_rng(0)

    def picture(channel, top, left):
        pixels = random.integers(0, 60, (16, 16, 3), np.uint8)
        pixels[top : top + 4, left : left + 4, channel] = 255
        return pixels

    for number in range(80):
        write_image(
            f"squares/{('red', 'green')[number % 2]}/{number}.png", picture(number % 2, *random.integers(0, 12, 2))
        )
    frozen = "conv2d", {"filters": 16, "activation": "relu", "frozen": True}
    user.open_graph(
        chain(
            ("images", {"path": "squares"}),
            frozen,
            "max_pool",
            "global_average_pool",
            HEAD,
            learning_rate=0.1,
            epochs=40,
        )
    )
    user.train()
    user.open_tab(user.window.views.left, "Try it")
    user.click(user.node("conv2d_1"))
    user.drop_file(Path(write_image("mine.png", picture(1, 2, 10))).absolute())
    seen = tried(user)
    row, column = np.unravel_index(seen.explained.values.argmax(), (16, 16))
    assert (
        (said(seen), seen.explained.note) == ("green", "For green, at conv2d_1") and 1 <= row <= 6 and 9 <= column <= 14
    )
    user.open_tab(user.window.views.right, "Weights")
    user.wait(lambda: user.window.views.weights.chart.picture)
    assert user.window.views.weights.chart.picture.values.shape == (16, 3, 3, 3)
    user.open_tab(user.window.views.left, "Try it")
    Path("broken.png").write_text("no image")
    user.drop_file(Path("broken.png").absolute())
    assert "broken.png cannot be read" in tried(user).trouble


def test_involution_kernels_are_shown_at_the_clicked_pixel(user):
    user.open_graph(
        chain(DIGITS, ("conv2d", {"filters": 8}), ("involution", {"kernel": 3, "groups": 2}), "flatten", HEAD, epochs=1)
    )
    user.train()
    made, view = view_of(user, "involution_1/span", "Output").values, user.window.views.activations.chart
    view_of(user, "involution_1", "Kernels")
    (left, right), (_, bottom) = next(layer.spans for layer in view.layers if layer.key == "chooser")
    Mouse(view).click((left + (right - left) * 6.5 / 8, bottom * 1.5 / 8))
    user.wait(lambda: view.picture.note.endswith("row 2, column 7"))
    np.testing.assert_allclose(view.picture.values.reshape(-1), made[1, 6], atol=1e-6)


def test_reconstructions_generated_samples_and_variable_weights(user):
    user.open_graph(template("vae", epochs=1))
    user.train()
    given, made = view_of(user, "decoder", "Reconstructions").values
    assert np.mean((given - made) ** 2) < np.mean((given - made[::-1]) ** 2)
    assert view_of(user, "decoder", "Generated").values.std(axis=0).mean() > 0.01
    assert [curve.title for curve in user.window.views.curves.chart.curves] == ["squared_error_1", "normal_kl_1"]
    user.open_graph(chain(PENGUINS, "variable_selection", HEAD, epochs=1))
    user.train()
    shares = view_of(user, "variable_selection_1", "Variable weights")
    assert shares.names[:2] == ("island", "bill_length_mm") and shares.values.sum() == pytest.approx(1)


def test_runs_are_sorted_compared_named_reopened_and_deleted(user):
    user.open_graph(chain(PENGUINS, "dense", HEAD, epochs=9, learning_rate=0.01))
    user.train()
    user.document.configure("dense_1", {"units": 1})
    user.document.configure(None, {"epochs": 1})
    user.train()
    views = user.window.views
    user.open_tab(views.left, "Runs")
    table = views.runs.table

    def cell(row, column=0):
        return table.viewport().mapTo(user.window, table.visualItemRect(table.item(row, column)).center())

    assert [table.item(row, 0).text() for row in (0, 1)] == ["2", "1"]
    header = table.horizontalHeader()
    user.click(header.mapTo(user.window, QPoint(header.sectionViewportPosition(3) + 12, 8)))
    assert [table.item(row, 0).text() for row in (0, 1)] == ["1", "2"]
    user.click(cell(0), Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: len(views.compare.chart.curves) == 2)
    assert views.compare.differences.toPlainText() == "From run 1 to run 2:\ndense_1 units 64 → 1\nepochs 9 → 1"

    user.click(cell(0))
    user.click(views.runs.rename)
    user.type("<b>wide</b>")
    user.press("Return")
    user.wait(lambda: api.runs("mine.gradwire")["runs"][0]["name"] == "<b>wide</b>")
    user.click(views.runs.reopen)
    user.wait(lambda: user.session.state.result)
    assert "units" not in user.graph.nodes["dense_1"].settings and user.session.state.history.last_step == 45
    user.answering(lambda: user.press("Ctrl+E"), "wide")
    user.wait(Path("wide.gwmodel").exists)
    assert same_weights(
        api.load_model("wide.gwmodel").weights, api.load_model("mine.runs/0001/checkpoints/best.gwmodel").weights
    )
    user.answering(lambda: user.click(views.runs.delete), "Delete")
    assert table.rowCount() == 1 and not Path("mine.runs/0001").exists() and user.session.state.phase is Phase.IDLE
