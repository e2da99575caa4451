"""In a low chart, the tip and the labels of marks keep off the data."""

from gradwire.app.editor.charts import Axis, ChartSpec, Line, Rule
from support.charts import Mouse

LINES = [Line([0, 5, 10], [0, 0, 1], name="training"), Line([0, 5, 10], [0.1, 0.1, 1], name="validation")]


def test_a_marks_label_lies_above_a_low_chart_and_inside_a_high_one(show):
    spec = ChartSpec("Loss", Axis(), Axis(), [*LINES, Rule(x=5, label="epochs 20 → 40")], shared_x=True)
    for height, is_above in ((120, True), (300, False)):
        chart = show(spec, height=height)
        (label,) = (text for text in chart.renderer.texts.texts if text.boxed)
        assert (label.area.center().y() < chart.coords.area.top()) == is_above


def test_the_tip_leaves_a_low_chart_in_view(show):
    chart = show(ChartSpec("Loss", Axis(), Axis(), LINES, shared_x=True), height=120)
    right_of_pointer = chart.coords.area.toRect().adjusted(0, 2, 0, 0)
    right_of_pointer.setLeft(round(chart.coords.pixel(5, 0).x()) + 4)
    before = chart.grab(right_of_pointer).toImage()
    assert len(Mouse(chart).hover((5, 0.5))) == 3
    assert chart.grab(right_of_pointer).toImage() == before
