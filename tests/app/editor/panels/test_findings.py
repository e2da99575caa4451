"""What the window shows around a finding's fix, and around the experiments."""

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel, QPushButton

from gradwire.app.editor.charts import Chart
from gradwire.app.editor.plots.experiment import experiment_chart
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.widgets.theme import color
from support.ailments import AILMENTS, dense
from support.samples import HEAD, PENGUINS, chain


def offered(user):
    return [one.text() for one in user.window.node_panel.findings.cards[0].findChildren(QPushButton)]


@pytest.mark.slow
def test_a_fix_on_a_finished_run_shows_as_applied_until_it_is_undone(user):
    graph, node = AILMENTS["dead_units"]()
    user.open_graph(graph)
    user.train()
    user.click(user.node(node))
    user.click(user.button("Use leaky ReLU"))
    said = [one.text() for one in user.window.node_panel.findings.cards[0].findChildren(QLabel)]
    assert "Applied: use leaky ReLU." in said and offered(user) == ["Train", "Resume"]
    assert not user.scene.nodes[node].badge
    user.press("Ctrl+Z")
    assert offered(user) == ["Use leaky ReLU"] and user.scene.nodes[node].badge == "100% dead"
    user.click(user.button("Use leaky ReLU"))
    steps = user.session.state.result["steps"]
    user.click(user.window.node_panel.findings.cards[0].findChildren(QPushButton)[1])
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert user.session.state.result["steps"] == 2 * steps
    assert "dead_units" not in [one.kind for one in user.session.state.findings]


@pytest.mark.slow
def test_a_fix_that_needs_new_weights_restarts_a_run_that_is_on(user):
    user.open_graph(chain(PENGUINS, *[dense("relu", initializer="constant")] * 2, HEAD, epochs=100_000))
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.findings)
    first = user.session.state.run.folder
    user.session.options.set_speed("1 step a second")  # At full speed, the new run would soon overfit.
    user.click(user.button("Use the auto initialiser"))
    user.wait(lambda: user.session.state.diagnostics)
    assert user.session.state.run.folder != first and user.session.state.findings == []


def test_the_prompt_to_train_goes_when_training_starts(spirals):
    spirals.document.informed.emit("The Data tab shows how it was read. Press Train.")
    spirals.click(spirals.window.toolbar.train)
    assert spirals.message == ""


def test_a_spike_does_not_flatten_the_curve_of_one_batch(themed, qtbot):
    qtbot.addWidget(chart := Chart())
    chart.resize(500, 300)
    chart.set_source(experiment_chart({"losses": [1000.0, *np.geomspace(1, 0.001, 99)]}))
    chart.show()
    image, accent = chart.grab().toImage(), QColor(color("accent")).getRgb()

    def height(x):
        return min(range(300), key=lambda y: np.abs(np.subtract(image.pixelColor(x, y).getRgb(), accent)).sum())

    assert height(460) - height(100) > 80
