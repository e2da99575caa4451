"""The Evaluation and Samples tabs and the bars of Try it, with real events on made-up predictions."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea, QWidget

from gradwire.app.editor.charts.scrolling_bars import ScrollingBarChart
from gradwire.app.editor.plots.contributions import contributions_chart
from gradwire.app.editor.state.simpler_models import SimplerModelsJob
from gradwire.app.editor.views.evaluation.cell_lines import cell_lines
from gradwire.app.editor.views.evaluation.page import EvaluationPage
from gradwire.app.editor.views.evaluation.samples import SamplesPage
from gradwire.app.editor.widgets.layouts import row
from gradwire.app.evaluation.chart_data import Selection
from gradwire.app.evaluation.importance import ColumnImportance, Importance
from gradwire.app.inspection.attribution import Contribution, Contributions
from gradwire.app.worker import messages
from support.charts import LEFT, PLAIN, Mouse, texts_in
from support.outcomes import class_evaluation, number_evaluation
from support.samples import written


class Backstage(QObject):
    """Stands for the document, the run's session and its parts. Questions are answered when the test says so."""

    replaced, cleared, decision_changed = Signal(), Signal(), Signal()
    received = Signal(object)
    run = True

    def __init__(self, evaluation):
        super().__init__()
        self.state = self.worker = self.live_edits = self
        self.simpler_models = SimplerModelsJob(self, self, self)
        self.evaluation, self.questions, self.settings, self.wants_importance = evaluation, [], [], False
        self.graph = SimpleNamespace(nodes={"loss": SimpleNamespace(id="loss", settings={})})

    def in_run(self, node):
        return True

    def configure(self, node, settings):
        self.settings.append(settings)

    def send(self, question):
        if isinstance(question, messages.WatchImportance):
            self.wants_importance = question.wanted
        else:
            self.questions.append(question)

    def answer(self):
        while self.questions:
            question = self.questions.pop(0)
            if isinstance(question, messages.PreviewSamples):
                self.received.emit(messages.SamplesPreviewed(question, self.evaluation.worst(4, question.selection)[0]))
            else:
                charts, listed = (
                    self.evaluation.charts(0.5, question.index),
                    self.evaluation.worst(60, question.selection),
                )
                self.received.emit(
                    messages.Evaluated(question, charts, *listed, 7, True, {"loss": "y"}, ("validation",), True)
                )
        QApplication.processEvents()


@pytest.fixture
def tabs(themed, qtbot):
    """Makes both tabs side by side, at their sizes in a window of 1280×720."""

    def make(evaluation, view=None):
        backstage, window = Backstage(evaluation), QWidget()
        page = EvaluationPage(backstage, backstage)
        samples = SamplesPage(page, backstage, backstage)
        page.setFixedSize(765, 302)
        samples.setFixedWidth(393)
        row(window, page, samples)
        qtbot.addWidget(window)
        with qtbot.waitActive(window):
            window.show()
        backstage.answer()
        if view:
            choose(page.views, view)
        return SimpleNamespace(page=page, samples=samples, backstage=backstage, mouse=Mouse(page.chart), window=window)

    return make


def choose(picker, text):
    wanted = picker.findText(text)
    for _ in range(abs(wanted - picker.currentIndex())):
        QTest.keyClick(picker, Qt.Key.Key_Down if wanted > picker.currentIndex() else Qt.Key.Key_Up)
    QApplication.processEvents()


def click(widget, spot=None):
    spot = widget.mapTo(widget.window(), spot or widget.rect().center())
    QTest.mouseClick(widget.window().windowHandle(), LEFT, PLAIN, spot)
    QApplication.processEvents()


def press(tabs, key):
    QTest.keyClick(tabs.window.windowHandle(), key)
    tabs.backstage.answer()


def tip(chart):
    return [line.text for line in chart.tip.lines]


def listed(tabs):
    tabs.backstage.answer()
    return sorted(verdict.row for verdict in tabs.samples.samples)


def animals(pictures=False):
    """Of the cats in rows 0 to 3, the last two are taken for the second class, and the fox in row 8 for a cat."""
    truth, said = [0, 0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 1, 1, 1, 1, 2, 2, 0]
    return class_evaluation(np.eye(3)[said] * 0.7 + 0.1, truth, ("cat", "=<b>dog", "fox"), pictures)


def two_classes():
    scores = np.linspace(0.05, 0.95, 10)
    return class_evaluation(np.column_stack([1 - scores, scores]), [0, 0, 1, 0, 0, 1, 0, 1, 1, 1], ("no", "yes"))


def test_a_cell_gives_its_names_count_share_and_samples(tabs):
    tabs = tabs(animals())
    assert tabs.mouse.hover((1, 0)) == ["True: cat", "Predicted: =<b>dog", "2 of 4 rows, 50.0 %"]
    tabs.backstage.answer()
    assert tip(tabs.page.chart)[3:] == ["› The worst is line 2", "x: 2", "note: <b>bold</b>"]
    assert tabs.mouse.hover((2, 0))[2:] == ["0 of 4 rows, 0.0 %"]
    assert list(tabs.page.chart.spec.table())[1] == ["cat", 2, 2, 0]


def test_a_cell_shows_its_pictures_and_a_sweep_asks_for_one_cell_at_a_time(tabs):
    tabs = tabs(animals(pictures=True))
    for cell in ((0, 0), (2, 2), (1, 0)):
        tabs.mouse.hover(cell)
    assert len(tabs.backstage.questions) == 1
    tabs.backstage.answer()
    image = tabs.page.chart.tip.image
    assert [image.pixelColor(x, 0).red() for x in (0, image.width() - 1)] == [2, 3]
    tabs.window.grab()


def test_cells_are_chosen_by_click_arrow_keys_and_worst_cell(tabs):
    tabs = tabs(animals())
    tabs.mouse.click((0, 2))
    assert listed(tabs) == [8] and tabs.samples.caption.text() == "1 × fox predicted as cat"
    press(tabs, Qt.Key.Key_Left)
    assert listed(tabs) == [6, 7]
    click(tabs.page.worst)
    assert listed(tabs) == [2, 3]
    click(tabs.samples.all)
    assert len(listed(tabs)) == 9 and not tabs.samples.all.isVisible()


def test_77_classes_have_names_and_a_colour_bar_and_the_chosen_cell_stays_in_view(tabs):
    names, said = [f"intent {number}" for number in range(77)], np.arange(77)
    said[70] = 3
    tabs = tabs(class_evaluation(np.eye(77)[said], np.arange(77), names))
    chart = tabs.page.chart
    assert {"intent 0", "Fraction of the true class", "100 %"} <= set(texts_in(chart))
    tabs.mouse.wheel((40, 40), 11)
    assert all(texts_in(chart).count(name) == 2 for name in names[39:42]) and "1" in texts_in(chart)
    click(tabs.page.worst)
    assert listed(tabs) == [70] and any(chart.zoom) and chart.coords.area.contains(chart.coords.pixel(3, 70))


def test_the_threshold_is_dragged_stepped_and_set_from_the_menu(tabs):
    tabs = tabs(two_classes(), "ROC")
    chart, mouse, settings = tabs.page.chart, tabs.mouse, tabs.backstage.settings
    assert {"False positive rate", "True positive rate"} <= set(texts_in(chart))
    assert chart.spec.caption == "Threshold 0.5: true positive rate 80 %, false positive rate 20 %"
    mouse.drag((0.2, 0.8), (0, 0.4), midway=lambda: press(tabs, Qt.Key.Key_Escape))
    mouse.click((0.6, 1))
    assert settings == [] and chart.spec.caption.startswith("Threshold 0.5:")
    mouse.drag((0.2, 0.8), (0, 0.6))
    assert settings == [{"threshold": 0.7}] and chart.spec.caption.endswith("60 %, false positive rate 0 %")
    press(tabs, Qt.Key.Key_Right)
    mouse.choose("Set the threshold here", (0.6, 1))
    assert settings[1:] == [{"threshold": 0.6}, {"threshold": 0.2}] and not any(chart.zoom)


def test_a_residual_shows_its_sample_under_the_pointer_and_in_the_list(tabs):
    tabs = tabs(number_evaluation(np.array([10.0, 20, 30]), np.array([11.0, 15, 30])))
    tabs.mouse.hover((20, -5))
    tabs.backstage.answer()
    assert tip(tabs.page.chart) == ["True: 15", "Predicted: 20", "› line 1", "x: 1", "note: <b>bold</b>"]
    tabs.mouse.click((20, -5))
    assert listed(tabs) == [1] and tabs.page.chart.layers[-1].hollow
    tabs.mouse.click((25, -2))
    assert listed(tabs) == [0, 1, 2]


def test_the_table_by_class_is_sorted_clicked_and_saved(tabs):
    tabs = tabs(animals(), "By class")
    table, header = tabs.page.table, tabs.page.table.horizontalHeader()

    def cells(line):
        return [table.model().index(line, place).data() for place in range(6)]

    assert cells(0) == ["cat", "4", "66.7 %", "50.0 %", "57.1 %", "2 × =<b>dog"]
    assert all(header.sectionSizeHint(place) <= header.sectionSize(place) for place in range(6))
    for order in (["=<b>dog", "cat", "fox"], ["fox", "cat", "=<b>dog"]):
        click(header, QPoint(header.sectionViewportPosition(2) + 20, 8))
        assert [cells(line)[0] for line in range(3)] == order
    click(table.viewport(), table.visualRect(table.model().index(1, 0)).center())
    assert listed(tabs) == [2, 3, 8] and tabs.samples.caption.text() == "3 mistakes with cat"
    assert tabs.page.answer.request.selection == Selection(mistakes=0) and table.currentIndex().row() == 1
    tabs.page.save_table(Path("classes.csv"))
    rows = written("classes.csv")
    assert [line["class"] for line in rows] == ["fox", "cat", "'=<b>dog"]
    assert (rows[1]["recall"], rows[1]["most often confused with"], rows[1]["times"]) == ("0.5", "'=<b>dog", "2")


def test_the_metrics_give_way_to_long_names_of_classes(tabs):
    short = tabs(animals(), "By class")
    assert short.page.metrics.isVisible()
    long = tabs(class_evaluation(np.eye(2), [1, 0], ("ingredient_substitution", "replacement_card")), "By class")
    table = long.page.table
    assert not long.page.metrics.isVisible()
    assert all(table.sizeHintForColumn(place) <= table.columnWidth(place) for place in range(6))
    choose(long.page.views, "Confusion matrix")
    assert long.page.metrics.isVisible()


def test_calibration_is_of_the_likeliest_class_or_of_a_chosen_one(tabs):
    tabs = tabs(animals(), "Calibration")
    lines = tabs.mouse.hover((0.8, 2 / 3))
    assert lines[1:4] == ["Rows from 70 to 80 %: 9", "Predicted: 80.0 %", "Observed: 66.7 %"]
    assert {"9", "Calibration error 13.3 %"} <= set(texts_in(tabs.page.chart))
    choose(tabs.page.classes, "fox")
    tabs.backstage.answer()
    tabs.page.save_table(Path("bins.csv"))
    found = [(line["predicted probability of fox"], line["count"]) for line in written("bins.csv")]
    assert found == [("0.1", "7"), ("0.8", "2")]


def test_importance_is_wanted_only_in_view_shows_progress_and_scrolls(tabs):
    tabs = tabs(animals())
    page, backstage, chart = tabs.page, tabs.backstage, tabs.page.importance.chart
    assert not backstage.wants_importance
    choose(page.views, "Permutation importance")
    news = messages.ImportanceMeasured("validation", "loss", None, 0.1)
    backstage.received.emit(news)
    assert backstage.wants_importance and chart.hint.text() == "Shuffling the columns… 10 %"

    columns = tuple(ColumnImportance(f"c{place}", 40 - place, 38 - place, 42 - place) for place in range(40))
    backstage.received.emit(replace(news, importance=Importance(columns, "log loss", 1, 9, 5, 3), done=1))
    backstage.received.emit(news)
    assert "of step 3" in chart.spec.caption and chart.spec.caption.endswith("10 %")
    assert Mouse(chart).hover((5, 1)) == ["c1", "Increase: 39, from 1 to 40", "95% interval 37 to 41"]
    assert {f"c{place}" for place in range(12)} <= set(texts_in(chart))
    QTest.keyClick(page.importance.scroll_bar, Qt.Key.Key_End)
    assert chart.spec.title.endswith("–40 of 40)")
    assert "c39" in texts_in(chart) and Mouse(chart).hover((5, 39))[-1] == "No clear sign that this column helps"
    page.hide()
    assert not backstage.wants_importance


def test_in_a_low_pane_the_metrics_scroll_and_none_is_left_out(tabs):
    tabs = tabs(two_classes())
    page, scroll_bar = tabs.page, tabs.page.findChild(QScrollArea).verticalScrollBar()
    assert not scroll_bar.isVisible()
    page.setFixedHeight(140)
    QApplication.processEvents()
    assert page.metrics.height() >= 15 * (len(page.metrics.rows) + 4)
    assert scroll_bar.isVisible()


@pytest.mark.parametrize(
    ("cells", "lines"),
    [
        (["a: 1", "b: 22", "long: 4444"], ["a: 1 · b: 22", "long: 4444"]),
        ([f"c{number}: 1" for number in range(9)], ["c0: 1 · c1: 1", "c2: 1 · and 6 more"]),
        (["one two three four five six seven eight nine"], ["one two three four", "five six seven eight nine"]),
    ],
)
def test_a_samples_cells_are_broken_between_them_and_the_rest_is_counted(cells, lines):
    assert cell_lines(cells, lambda text: len(text) <= 18, 2) == lines


def test_a_contribution_keeps_its_cell_legible_beside_a_long_name(themed, qtbot):
    columns = Contribution("a very long name of a column in a table", "1234.5", -0.25), Contribution("<i>", "x", 0.05)
    qtbot.addWidget(bars := ScrollingBarChart("Contributions"))
    bars.resize(290, 260)
    bars.set_source(partial(contributions_chart, Contributions(columns, "yes", True, 0.3, 0.1, 256)), 2)
    with qtbot.waitExposed(bars):
        bars.show()
    first, second = (text for _, text in bars.chart.renderer.y_axis.ticks)
    assert first.endswith("… = 1234.5") and second == "<i> = x"
    assert bars.chart.spec.caption == "30.0 % on average over 256 rows → 10.0 % here"
    assert Mouse(bars.chart).hover((-10, 0))[1:3] == ["Lowers the probability of “yes”", "by 25 percentage points"]
    assert [line[2] for line in bars.chart.spec.table()] == ["effect", 0.3, -0.25, 0.05, 0.1]


def test_samples_and_residuals_are_saved_with_the_lines_that_they_come_from(tabs):
    tabs = tabs(number_evaluation(np.arange(30.0), np.arange(30.0) * 2))
    tabs.page.save_table(Path("residuals.csv"))
    assert written("residuals.csv")[7] == {"sample": "line 7", "predicted": "7.0", "true": "14.0", "residual": "7.0"}
    tabs.samples.save_table(Path("samples.csv"))
    assert [(line["sample"], line["x"]) for line in written("samples.csv")[:2]] == [
        ("line 29", "29"),
        ("line 28", "28"),
    ]
    picture = tabs.samples.drawing().encoded(".svg").decode()
    assert all(f">{verdict.card.name}<" in picture for verdict in tabs.samples.samples)


@pytest.mark.parametrize("tries", [1, 4])
def test_an_interval_says_when_it_is_widened_for_picking_the_best_epoch(tabs, tries):
    tabs = tabs(animals())
    table = tabs.page.metrics
    metrics = animals().charts(0.5, None).metrics
    height = table.minimumHeight()
    table.show_metrics(metrics | {"estimate": metrics["estimate"] | {"tries": tries}}, "accuracy", "always cat")
    assert ("best epoch was chosen" in table.toolTip()) == (table.minimumHeight() > height) == (tries > 1)


def test_another_kind_of_task_opens_on_its_own_main_chart(tabs):
    tabs = tabs(animals(), "Permutation importance")
    for evaluation, view in (
        (animals(), "Permutation importance"),
        (number_evaluation(np.ones(9), np.arange(9.0)), "Residuals"),
    ):
        tabs.backstage.evaluation = evaluation
        tabs.backstage.cleared.emit()
        tabs.page.request_if_stale()
        tabs.backstage.answer()
        assert tabs.page.view == view
