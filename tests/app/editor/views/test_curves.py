"""The Curves tab, on a real run."""

import json

import numpy as np
import pytest

from gradwire.app.editor.state.run_state import Phase
from support.charts import Mouse
from support.samples import (
    written,
)

pytestmark = pytest.mark.slow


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
    log = (user.session.state.run.folder / "metrics.jsonl").read_text(encoding="utf-8")
    at_last_step = max(json.loads(line).get("seconds", 0) for line in log.splitlines())
    assert plot.coords.x_span[1] == pytest.approx(at_last_step, rel=0.1) and plot.coords.y_span[0] > -0.2
    assert 0 < at_last_step <= round(user.session.state.result["seconds"], 4)  # That includes the last validation.
    user.answering(user.window.views.left.save_menu.format_actions[".csv"].trigger, "curves")
    losses = [float(row["training loss"]) for row in written("curves.csv")]
    np.testing.assert_allclose(losses, user.session.state.history.training["loss"].values, rtol=1e-6)
