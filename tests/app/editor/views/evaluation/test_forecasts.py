"""A forecast in the Evaluation, Samples and Try it tabs."""

import pytest

from support.own_data import drop
from support.samples import write_sales
from support.table_page import accept, read, reopen, roles, set_column
from support.views import train_and_evaluate

pytestmark = pytest.mark.slow


def test_a_table_becomes_a_forecast_on_its_page(user):
    drop(user, write_sales())
    user.choose(reopen(user).question.task, "a forecast")
    assert roles(read(user)) == {"day": "time", "shop": "series", "offer": "input", "units": "target"}
    set_column(user, "offer", "role", "known")
    accept(user)
    assert user.graph.nodes["series_1"].settings["known"] == ["offer"]
    page = train_and_evaluate(user)
    assert (page.chart.view, page.answer.charts.curves.shape[1:]) == ("Forecast", (7, 5))
    charts = page.answer.charts
    assert charts.series in ("small", "large") and list(charts.starts) == sorted(set(charts.starts))
    for shop, least, most in (("large", 1500, 7000), ("small", 15, 70)):
        user.choose(page.series, shop)
        user.wait(lambda shop=shop: page.answer.charts.series == shop)
        truth = page.answer.charts.curves[..., 0]
        assert least < truth.min() < truth.max() < most and page.answer.charts.metrics == charts.metrics
    assert user.scene.nodes["dense_4"].picture.kind == "lines"
    user.open_tab(user.window.views.right, "Samples")
    samples = user.window.views.samples
    user.click(samples.viewport().mapTo(user.window, samples.visualItemRect(samples.item(1)).center()))
    user.wait(page.latest.isVisible)
    assert page.chart.spec.title.replace(",", "") == f"Forecast of units for {samples.samples[1].card.name}"
    assert samples.currentRow() == 1
    user.click(page.latest)
    user.wait(lambda: "successive forecasts" in page.chart.spec.title)
    user.window.grab()
    user.choose(page.views, "Residuals")
    user.window.grab()
    assert not page.series.isVisible()

    user.open_tab(user.window.views.left, "Try it")
    page = user.window.views.try_it
    user.wait(lambda: page.forecast.spec and page.contributions.chart.spec)
    first = page.forecast.spec.title
    user.click(page.next)
    user.wait(lambda: page.caption.text().startswith("Validation sample 2"))
    assert page.forecast.spec.title != first and not page.prediction.isVisible()
