"""The steps in which dragging or the arrow keys change a number."""

import pytest

from gradwire.app.editor.widgets.scrubber import stepped
from gradwire.nodes.declaration import TrainingSettings
from gradwire.nodes.library import REGISTRY


@pytest.mark.parametrize(
    ("kind", "name", "value", "steps", "result"),
    [
        (REGISTRY["dense"], "units", 3, -9, 1),
        (REGISTRY["conv2d"], "kernel", (1, 3), 2, [3, 5]),
        (REGISTRY["dropout"], "rate", 0.1, 20, 0.3),
        (REGISTRY["dropout"], "rate", 0.5, 500, 0.99),
        (REGISTRY["dense"], "sigma_init", 0.017, -1, 0.016),
        (REGISTRY["dense"], "bias_start", 0.0, -3, -0.03),
        (TrainingSettings, "learning_rate", 0.001, -1, 0.00099),
        (TrainingSettings, "learning_rate", 0.001, 90, 0.01),
    ],
)
def test_steps_are_round_and_stay_within_limits(kind, name, value, steps, result):
    assert stepped(kind.declared()[name], value, steps) == result
