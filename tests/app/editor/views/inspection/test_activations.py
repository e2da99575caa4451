"""The gestures of the Activations tab, on real runs."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from support.charts import Mouse, texts_in
from support.samples import (
    DIGITS,
    HEAD,
    PENGUINS,
    chain,
    write_reviews,
)
from support.views import template, view_of

pytestmark = pytest.mark.slow


def trained(user, graph):
    set_settings(graph, {"training.epochs": 1})
    user.open_graph(graph)
    user.train()
    user.wait(
        lambda: (
            user.session.state.activations
            and user.session.state.activations.step == user.session.state.history.last_step
        )
    )
    return user.window.views.activations


def shown(user, condition):
    """The picture, once one that meets the condition is drawn."""
    view = user.window.views.activations.chart
    user.wait(
        lambda: view.picture is user.session.state.activations.detail and view.picture and condition(view.picture)
    )
    return view.picture


def select(user, node, view):
    page = user.window.views.activations
    user.document.reveal(node)
    user.wait(lambda: user.session.state.activations.node == node and page.views.findText(view) >= 0)
    user.choose(page.views, view)
    return shown(user, lambda picture: user.session.state.activations.view == view)


def test_a_map_enlarges_shows_a_receptive_field_and_goes_back(user):
    page = trained(user, chain(DIGITS, ("conv2d", {"filters": 4}), ("conv2d", {"filters": 6}), "flatten", HEAD))
    maps, mouse = select(user, "conv2d_2", "Output"), Mouse(page.chart)
    mouse.click(page.chart.layers[0].key.centre(4, 3, 2))
    one = shown(user, lambda picture: picture.kind == "map")
    np.testing.assert_array_equal(one.values, maps.values[..., 4])
    assert "Receptive field of row 4, column 3: 5×5 pixels" in texts_in(page.chart)
    mouse.click((7.5, 0.5))
    corner = shown(user, lambda picture: picture.pixel == (0, 7))
    assert corner.receptive_field[:3, 5:].all() and corner.receptive_field.sum() == 9
    user.choose(page.channels, "Channel 2")
    np.testing.assert_array_equal(shown(user, lambda picture: picture.channel == 1).values, maps.values[..., 1])
    user.click(page.back)
    shown(user, lambda picture: picture.kind == "maps")
    mouse.click(page.chart.layers[0].key.centre(0, 3, 2))
    shown(user, lambda picture: picture.kind == "map")
    user.press("Esc")
    shown(user, lambda picture: picture.kind == "maps")
    assert page.views.isVisible() and not page.back.isVisible()

    points = select(user, "dense_1", "PCA of samples").values
    outermost = int(points[:, 0].argmax())
    assert mouse.hover(points[outermost, :2])[1].startswith(f"Sample {outermost + 1}: ") and page.chart.tip.image
    mouse.click(points[outermost, :2])
    user.wait(lambda: f"sample {outermost + 1}: " in page.caption.text())
    np.testing.assert_allclose(page.chart.picture.probe, points[outermost, :2], atol=1e-4)


def test_attention_is_chosen_by_layer_and_head(user):
    texts = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    blocks = ["transformer_block"] * 2
    page = trained(user, chain(texts, ("embedding", {"size": 8}), *blocks, "mean_over_time", HEAD))
    first, view = select(user, "transformer_block_1", "Attention"), page.chart
    np.testing.assert_allclose(view.layers[0].values, first.values.mean(axis=0))
    assert view.spec.x.names == view.spec.y.names == first.names and "Attention weight" in texts_in(view)
    user.choose(page.attention.heads, "Head 3")
    user.choose(page.attention.layers, "Layer 2")
    second = shown(user, lambda picture: picture.layer == 1)
    np.testing.assert_array_equal(view.layers[0].values, second.values[2])
    assert view.spec.title.startswith("Attention, head 3") and "transformer_block_2" in view.spec.title
    user.choose(page.attention.heads, "All heads")
    Mouse(view).click(view.layers[0].key.centre(1, 1, 1))
    assert page.attention.heads.currentText() == "Head 2"
    np.testing.assert_array_equal(view.layers[0].values, second.values[1])


def test_a_code_is_moved_with_sliders_and_walked_to_another_sample(user):
    page = trained(user, api.new(template="vae"))
    assert shown(user, lambda picture: True).kind == "gallery"
    own = select(user, "encoder", "Latent sliders")
    track = page.code.rows[1].track
    handle = QPoint(7 + (track.width() - 14) * track.value() // track.maximum(), track.height() // 2)
    midway = []

    def note_picture():
        midway.append(shown(user, lambda picture: picture.sliders[1].value == pytest.approx(own.sliders[1].high)))

    user.drag(*(track.mapTo(user.window, spot) for spot in (handle, handle + QPoint(300, 0))), midway=note_picture)
    assert not np.allclose(midway[0].values[1], own.values[1]) and midway[0].sliders[0] == own.sliders[0]
    user.click(page.code.reset_button)
    shown(user, lambda picture: picture.sliders == own.sliders)
    track.setFocus()
    user.press("Home")
    shown(user, lambda picture: picture.sliders[1] == replace(own.sliders[1], value=own.sliders[1].low))
    user.click(page.next)
    second = shown(user, lambda picture: user.session.state.activations.sample == 1)
    assert user.session.watch.request.focus.code == () and not page.code.reset_button.isVisible()

    points = select(user, "encoder", "PCA of samples").values
    outermost = int(points[:, 0].argmax())
    Mouse(page.chart).choose("Interpolate to this sample", tuple(points[outermost, :2]))
    walk = shown(user, lambda picture: picture.note.endswith(f"to sample {outermost + 1}"))
    np.testing.assert_allclose(walk.values[:2], second.values, atol=1e-5)
    assert (page.walk.start.value(), page.walk.end.value()) == (2, outermost + 1)
    user.click(page.walk.end)
    user.press("Ctrl+A")
    user.say("1")
    walk = shown(user, lambda picture: picture.note.endswith("to sample 1"))
    np.testing.assert_allclose(walk.values[-1], own.values[0])


def test_a_gan_opens_on_its_pictures(user):
    page = trained(user, api.new(template="gan"))
    picture = shown(user, lambda picture: True)
    assert page.isVisible() and not user.document.current and page.views.currentText() == "Generated"
    assert picture.kind == "image" and len(picture.values) == 24
    assert user.window.toolbar.figure.text() == user.window.toolbar.caption.text() == ""


def test_evaluate_shows_the_reconstructions_of_a_network_that_has_no_scores(user):
    page, views = trained(user, api.new(template="autoencoder")), user.window.views
    assert user.window.toolbar.caption.text() == "best validation loss"
    views.show_view("Evaluation")
    user.wait(lambda: views.evaluation.answer)
    assert views.right.page is page and page.views.currentText() == "Reconstructions"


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
