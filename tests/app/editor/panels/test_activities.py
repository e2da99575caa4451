"""The views, arranged by what the user is doing, and the room that they get."""

import pytest
from PySide6.QtCore import QPoint

from gradwire.app.editor.panels.workbench import Mode
from gradwire.app.editor.state.activities import ACTIVITIES, BUILD, COMPARE, EVALUATE, TRAIN, TRY
from gradwire.app.runs.diagnostics.findings import Finding

pytestmark = pytest.mark.slow


@pytest.fixture
def small(user):
    user.window.resize(1280, 720)
    user.window.files.new("spirals")
    user.settle()
    return user


def show_activity(user, activity):
    user.click(user.window.views.bar.buttons[activity])
    user.settle()


def tabs_in_view(user):
    bars = (pane.tabs for pane in (user.window.views.left, user.window.views.right) if pane.isVisible())
    return [bar.tabText(at) for bar in bars for at in range(bar.count()) if bar.rect().contains(bar.tabRect(at))]


def canvas_share(user):
    return user.canvas.width() * user.canvas.height() / (user.window.width() * user.window.height())


def test_each_activity_has_its_own_few_tabs_and_comes_back_as_it_was_left(small):
    views, found = small.window.views, {}
    assert views.activity is BUILD
    for activity in ACTIVITIES:
        show_activity(small, activity)
        found[activity.title] = tabs_in_view(small)
    assert found == {
        "Build": ["Problems", "Rows", "Costs"],
        "Train": ["Curves", "Activations", "Weights", "Gradients"],
        "Evaluate": ["Evaluation", "Samples", "Activations"],
        "Try": ["Try it", "Activations"],
        "Compare": ["Runs", "Compare"],
    }
    show_activity(small, TRY)
    small.open_tab(views.right, "Gradients")
    small.press("Alt+3")
    assert views.evaluation.isVisible() and views.samples.isVisible() and not views.gradients.isVisible()
    small.press("Alt+2")
    assert views.curves.isVisible() and views.gradients.isVisible() and views.bar.buttons[TRAIN].isChecked()


def test_a_view_that_is_asked_for_brings_its_activity_unless_the_present_one_has_it(small):
    views = small.window.views
    show_activity(small, EVALUATE)
    views.right.show_page(views.activations)
    assert views.evaluation.isVisible() and views.activations.isVisible()
    small.window.navigator.show_view("Study")
    assert views.activity is COMPARE and tabs_in_view(small) == ["Runs", "Study", "Charts"]
    views.left.set_page_available(views.study, False)
    assert views.runs.isVisible() and views.compare.isVisible()


def test_the_count_of_problems_is_in_view_in_every_activity(small):
    build = small.window.views.bar.buttons[BUILD]
    show_activity(small, COMPARE)
    clean = build.grab().toImage()
    small.document.configure("dense_2", {"units": "many"})
    count = len(small.document.analysis.problems)
    assert count and build.badge == str(count) and build.grab().toImage() != clean
    small.click(small.window.statusBar().problems)
    assert small.window.views.problems.isVisible()
    small.press("Ctrl+Z")
    assert build.badge == ""


def test_the_canvas_keeps_its_share_and_the_buttons_their_place_while_the_views_grow(small):
    window, heights, places = small.window, [], set()
    for activity in (*ACTIVITIES, BUILD):
        show_activity(small, activity)
        assert canvas_share(small) >= 0.4 and small.canvas.in_view.holds(small.scene.extent)
        heights.append(window.views.height())
        places.add(window.views.bar.buttons[TRAIN].mapTo(window, QPoint()).toTuple())
    assert heights[0] == heights[-1] and heights[1] >= 240 and min(heights[2:5]) >= 320
    assert len(places) == 1 and window.size().toTuple() == (1280, 720)


def test_a_folded_panel_opens_from_its_rail_and_nothing_folds_in_a_large_window(small):
    window, rails = small.window, small.window.workbench.rails
    show_activity(small, EVALUATE)
    assert not window.palette_panel.isVisible() and not window.inspector.isVisible()
    small.click(rails["inspector"])
    assert window.inspector.isVisible() and not rails["inspector"].isVisible() and canvas_share(small) >= 0.4
    small.press("Ctrl+K")
    assert window.palette_panel.search.hasFocus() and canvas_share(small) >= 0.4
    show_activity(small, COMPARE)
    assert all(rail.isVisible() for rail in rails.values()) and window.canvas.hasFocus()
    window.resize(1680, 1000)
    small.settle()
    assert window.palette_panel.isVisible() and window.inspector.isVisible() and window.views.height() > 400


def test_train_keeps_the_palette_and_its_curve_stays_high_whichever_panel_is_opened(small):
    window = small.window
    show_activity(small, TRAIN)
    assert window.palette_panel.isVisible() and not window.inspector.isVisible()
    for name in ("inspector", "palette", "inspector"):
        small.click(window.workbench.rails[name])
        small.settle()
        assert window.workbench.docks[name].isVisible()
        assert window.views.height() >= 240 and canvas_share(small) >= 0.4


def test_activations_asks_for_the_best_weights_beside_scores_and_predictions(small):
    for activity in (*ACTIVITIES, TRAIN):
        show_activity(small, activity)
        assert ("best" in small.session.watch.request.pages) == (activity in (EVALUATE, TRY))


def test_the_keys_of_the_canvas_do_nothing_while_it_is_hidden(small):
    document = small.document
    document.select(["dense_1"])
    small.press("F12")
    for keys in ("M", "Del", "H", "Shift+D", "Shift+X", "L", "Ctrl+G", "Ctrl+A"):
        small.press(keys)
    assert document.history.count() == 0 and list(document.selected) == ["dense_1"]
    small.press("Escape")
    small.press("M")
    assert small.graph.nodes["dense_1"].settings["bypass"]


def test_the_count_of_findings_opens_the_folded_inspector_on_them(small):
    show_activity(small, EVALUATE)
    small.document.select(["dense_2"])
    small.session.state.findings = [
        Finding("dead_units", "dense_1", "dead", "Half of its units are dead.", "Use leaky ReLU.")
    ]
    small.session.state.changed.emit()
    small.click(small.button("1 finding"))
    (card,) = small.window.node_panel.findings.cards
    small.wait(card.isVisible, seconds=10)


def test_a_panel_is_not_remembered_as_hidden_for_having_been_folded(small):
    show_activity(small, EVALUATE)
    other = small.window.open_another()
    other.files.new("spirals")
    small.settle()
    is_whole = other.palette_panel.isVisible() and other.inspector.isVisible()
    other.close_unasked()
    assert is_whole and not small.window.inspector.isVisible()


def test_nothing_stays_folded_while_the_views_float(small):
    window = small.window
    show_activity(small, EVALUATE)
    before = window.views.size()
    window.commands["float_views"].trigger()
    small.settle()
    assert window.palette_panel.isVisible() and window.inspector.isVisible()
    window.commands["float_views"].trigger()
    small.settle()
    assert window.views.size() == before and canvas_share(small) >= 0.4


def test_a_dragged_height_belongs_to_its_activity(small):
    window = small.window
    low = window.views.height()
    show_activity(small, TRAIN)
    edge, before = window.workbench.docks["views"].mapTo(window, QPoint(300, -1)), window.views.height()
    small.drag(edge, edge - QPoint(0, 60))
    show_activity(small, BUILD)
    assert window.views.height() == low
    show_activity(small, TRAIN)
    assert window.views.height() == before + 60


@pytest.mark.parametrize("way", ["button", "key"])
def test_the_views_take_the_whole_window_and_escape_gives_it_back(small, way):
    window, views = small.window, small.window.views
    show_activity(small, TRAIN)
    before = views.size(), small.canvas.size()
    if way == "button":
        small.click(views.enlarge)
    else:
        small.press("F12")
    small.settle()
    assert window.workbench.docks["views"].size() == window.workbench.size() and not small.canvas.isVisible()
    show_activity(small, COMPARE)
    show_activity(small, TRAIN)
    small.press("Ctrl+E")
    assert views.toast.isVisible() and "Press Train" in views.toast.text() and "Esc" in views.enlarge.text()
    small.press("Escape")
    small.settle()
    assert (views.size(), small.canvas.size()) == before and small.canvas.hasFocus()


def test_another_graph_ends_the_enlargement(small):
    small.press("F12")
    small.window.files.new("penguins")
    small.settle()
    assert small.window.workbench.mode is Mode.USUAL and small.canvas.in_view.holds(small.scene.extent)


def test_the_activity_follows_training_and_opening(small):
    views = small.window.views
    small.document.configure(None, {"epochs": 2})
    small.train()
    assert views.curves.isVisible() and views.activations.isVisible()
    show_activity(small, EVALUATE)
    small.train()
    assert views.activity is EVALUATE
    small.answering(lambda: small.press("Ctrl+S"), "mine")
    small.wait(lambda: not small.session.mover.pending)
    path = small.document.path
    small.window.files.new("penguins")
    assert views.activity is BUILD
    small.window.files.load(path)
    assert views.curves.isVisible()
