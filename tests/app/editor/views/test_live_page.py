"""Watching a run changes nothing in it."""

import pytest

from gradwire.app import api
from support.samples import (
    branching,
)
from support.views import view_of

pytestmark = pytest.mark.slow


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
    view_of(user, "dropout_1", "PCA of samples")
    user.click(user.window.toolbar.stop)
    user.wait(lambda: session.state.result)
    assert views.evaluation.answer and session.state.diagnostics.time_shares and user.message == ""
    assert api.replay(session.state.run.folder)["identical"]
