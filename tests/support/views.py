"""Steps that the tests of the tabs share."""

from pathlib import Path
from xml.etree import ElementTree

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.editor.charts.export import PictureSize, chart_drawing
from support.charts import press_save


def template(name, **settings):
    set_settings(graph := api.new(template=name), {f"training.{key}": value for key, value in settings.items()})
    return graph


def view_of(user, node, title):
    page = user.window.views.activations
    user.document.reveal(node)
    user.wait(lambda: user.session.state.activations.node == node and page.views.findText(title) >= 0)
    user.choose(page.views, title)
    user.wait(
        lambda: (
            user.session.state.activations.view == title and page.chart.picture is user.session.state.activations.detail
        )
    )
    page.grab()
    return page.chart.picture


def try_it_result(user):
    user.wait(
        lambda: (
            user.session.state.activations.prediction
            and user.session.state.activations.attempt == user.session.watch.request.attempt
        )
    )
    user.window.views.try_it.grab()
    return user.session.state.activations


def predicted_class(seen):
    return seen.prediction.names[seen.prediction.values.argmax()]


def train_and_evaluate(user, epochs=3):
    user.document.configure(None, {"epochs": epochs})
    user.session.options.set_speed("Full speed")
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.result)
    user.open_tab(user.window.views.left, "Evaluation")
    user.wait(lambda: user.window.views.evaluation.answer)
    return user.window.views.evaluation


def train_and_try(user, graph, **training):
    set_settings(graph, {f"training.{key}": value for key, value in training.items()})
    user.open_graph(graph)
    user.train()
    user.open_tab(user.window.views.left, "Try it")
    return user.window.views.try_it


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def saved_chart_texts(chart, width=None, height=None):
    chart_drawing(chart, PictureSize(width or chart.width(), height or chart.height(), 11)).save(Path("view.svg"))
    return svg_texts("view.svg")


def saved_pane_texts(user, pane):
    Path("figure.svg").unlink(missing_ok=True)
    user.answering(pane.save_menu.format_actions[".svg"].trigger, press_save, "figure")
    return svg_texts("figure.svg")
