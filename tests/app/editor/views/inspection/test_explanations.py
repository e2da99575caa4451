"""Grad-CAM, saliency and attention for a sample of the user's own."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.samples import (
    HEAD,
    chain,
    write_image,
    write_reviews,
)
from support.views import (
    predicted_class,
    train_and_try,
    try_it_result,
    view_of,
)

pytestmark = pytest.mark.slow


def test_attention_tokens_and_saliency_follow_a_typed_sentence(user):
    texts = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    user.open_graph(
        chain(texts, ("embedding", {"size": 16}), "transformer_block", "mean_over_time", HEAD, learning_rate=0.01)
    )
    user.train()
    assert "great" in view_of(user, "embedding_1", "PCA of tokens").labels
    user.open_tab(user.window.views.left, "Try it")
    try_it_result(user)
    user.enter(SimpleNamespace(editor=user.window.views.try_it.fields["review"]), "wordb awful wordc", confirm=None)
    seen = try_it_result(user)
    assert (predicted_class(seen), seen.explained.names[seen.explained.values.argmax()]) == ("bad", "awful")
    attention = view_of(user, "transformer_block_1/attention", "Attention")
    assert attention.names == attention.labels == ("wordb", "awful", "wordc")
    np.testing.assert_allclose(attention.values.sum(axis=2), 1, rtol=1e-5)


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
    seen = try_it_result(user)
    row, column = np.unravel_index(seen.explained.values.argmax(), (16, 16))
    assert (
        (predicted_class(seen), seen.explained.note) == ("green", "For green, at conv2d_1")
        and 1 <= row <= 6
        and 9 <= column <= 14
    )
    user.open_tab(user.window.views.right, "Weights")
    user.wait(lambda: user.window.views.weights.chart.picture)
    assert user.window.views.weights.chart.picture.values.shape == (16, 3, 3, 3)
    user.open_tab(user.window.views.left, "Try it")
    Path("broken.png").write_text("not an image")
    user.drop_file(Path("broken.png").absolute())
    assert "broken.png cannot be read" in try_it_result(user).error


def test_grad_cam_of_a_mask_explains_a_class_that_is_not_the_background(user):
    convolutions = ("conv2d", {"filters": 8, "activation": "relu"}), ("conv2d", {"filters": "target"})
    shapes = "images", {"path": "sample:shapes", "class_names": ["ground", "disc", "square"]}
    train_and_try(user, chain(shapes, *convolutions), epochs=3, learning_rate=0.03)
    seen = try_it_result(user)
    assert seen.explained.note in ("For disc, at conv2d_1", "For square, at conv2d_1")
    ground = seen.prediction.values.argmax(axis=2) == 0
    assert seen.explained.values[~ground].mean() > 2 * seen.explained.values[ground].mean()
