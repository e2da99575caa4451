"""The curves of a run: their scale, their smoothing and the names of edits."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from gradwire.app.editor.plots.curve_chart import CurveChart, RunCurve
from gradwire.app.runs.history import History
from support.charts import Mouse


def history_of(losses):
    history = History()
    history.take({"step": len(losses), "losses": losses})
    return history


def plot_of(losses, marks=(), *, noisy=False, window=25):
    history, plot = history_of(losses), CurveChart()
    plot.curves = [RunCurve("training", history, history.training["loss"], "accent", noisy)]
    plot.marks, plot.window_steps = marks, window
    return plot


def labels_of(plot):
    return [text.area for text in plot.renderer.texts.texts if text.boxed]


@pytest.mark.parametrize("window", [25, 1000])
@pytest.mark.parametrize("steps", [400, 100_000])
def test_smoothing_shows_an_edit_after_it_and_not_before(show, steps, window):
    edit = steps // 2 + 7
    losses = np.where(np.arange(1, steps + 1) > edit, 5.0, 1.0)
    plot = show(plot_of(losses, [(edit, "raised the rate")], noisy=True, window=window))
    raw, smoothed = plot.traces
    assert np.interp([edit - 1, edit, edit + 1], smoothed.xs, smoothed.ys) == pytest.approx([1, 1, 5])
    assert smoothed.ys[smoothed.xs <= edit] == pytest.approx(1) and raw.ys[raw.xs <= edit].max() == 1
    assert Mouse(plot).hover((0.49 * steps, 2))[1] == "training  1"


def test_an_edit_without_effect_leaves_no_spike(show):
    losses = np.where(np.arange(400) % 2, 2.0, 1.0)
    _, smoothed = show(plot_of(losses, [(200, "epochs 20 → 40")], noisy=True)).traces
    assert smoothed.ys[smoothed.xs > 50] == pytest.approx(1.5, abs=0.05)


def test_smoothing_does_not_lag(show):
    _, smoothed = show(plot_of(np.arange(1.0, 401), noisy=True)).traces
    np.testing.assert_allclose(smoothed.ys[:-10], smoothed.xs[:-10])


def test_zooming_into_a_million_steps_shows_each_of_them(show):
    losses = np.random.default_rng(0).uniform(1, 2, 1_000_000)
    plot = show(plot_of(losses, noisy=True))
    assert len(plot.traces[0].xs) <= 400
    for _ in range(4):
        Mouse(plot).wheel(QPointF(300, plot.coords.area.bottom() + 10), 10)
    raw = plot.traces[0]
    assert set(np.diff(raw.xs)) == {1} and (raw.ys == losses[raw.xs.astype(int) - 1]).all()


def test_curves_are_not_flattened_by_an_old_divergence(show):
    old, plot = history_of(np.logspace(0, 19, 40)), plot_of(np.linspace(2, 0.5, 100))
    plot.curves = [*plot.curves, RunCurve("run 1", old, old.training["loss"], "accent", dimmed=True)]
    assert show(plot).coords.y_span[1] < 2


def test_the_names_of_edits_cover_no_curve(show):
    marks = [(step, "added a layer") for step in range(10, 100, 5)]
    plot = show(plot_of(np.where(np.arange(100) % 25 == 12, 2.0, 0.5), marks), 600, 240)
    peaks = [plot.coords.pixel(step, 2) for step in (13, 38, 63, 88)]
    assert labels_of(plot) and not any(label.contains(peak) for label in labels_of(plot) for peak in peaks)


def test_the_name_of_an_edit_keeps_clear_of_the_next_edit(show):
    marks = [(350, "inserted dense_1"), (550, "inserted relu_1"), (900, "inserted tanh_1")]
    plot = show(plot_of(np.where(np.arange(1000) < 2, 2.0, 0.5), marks), 450, 220)
    lines = [plot.coords.pixel(step, 1).x() for step, _ in marks]
    for label, own in zip(reversed(labels_of(plot)), lines, strict=True):
        assert not any(label.left() < x < label.right() for x in lines if x != own)


def test_an_edit_is_named_above_a_curve_that_leaves_it_no_room(show):
    losses = np.where(np.arange(400) % 2, 2.0, 0.5)
    plot = show(plot_of(losses, [(200, "changed learning rate")], noisy=True, window=1), 420, 130)
    (label,) = labels_of(plot)
    assert label.bottom() < plot.coords.area.top() and label.left() > plot.renderer.legend.entries[-1].area.right()
