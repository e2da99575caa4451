"""The scenes with images."""

from gradwire.app import api
from gradwire.app.editor.state.activities import BUILD
from support.photos import write_fruit
from support.user import User

from .camera import Pictures, pause, scene, shoot, shoot_view, turn_to
from .tables import train


@scene("view-costs", "editor", "view-curves", "view-activations", "view-weights", "view-gradients", "view-samples")
def clothes(user: User) -> Pictures:
    window, views = user.window, user.window.views
    window.resize(1440, 880)
    window.files.new("fashion-cnn")
    user.settle()
    window.workbench.chosen_heights[BUILD.name] = 350
    window.workbench.follow(BUILD)
    yield "view-costs", shoot_view(user, views.costs)
    user.document.configure(None, {"epochs": 4})
    user.document.select(["conv2d_1"])
    user.session.watch.step_sample(7)
    train(user)
    user.canvas.fit()
    yield "editor", shoot(user)
    yield "view-curves", shoot_view(user, views.curves)
    yield "view-activations", shoot_view(user, views.activations)
    yield "view-weights", shoot_view(user, views.weights, lambda: views.weights.chart.picture)
    turn_to(user, views.gradients)
    pause(user, 1)
    yield "view-gradients", shoot_view(user, views.gradients)
    turn_to(user, views.samples)
    user.wait(lambda: views.evaluation.answer)
    pause(user, 1)
    yield "view-samples", shoot_view(user, views.samples)


@scene("gallery", "photos")
def photos(user: User) -> Pictures:
    folder, shown = write_fruit("fruit", 150, 256)
    page = user.window.gallery

    def are_drawn() -> bool:
        return bool(page.grid.thumbnails.get(page.grid.shelf.rows[0])) and not page.grid.thumbnails.is_busy

    user.window.resize(1240, 520)
    user.window.files.open_path(folder)
    user.wait(lambda: page.labels.images)
    page.labels.assign(dict(enumerate(list(shown.values())[:12])))
    user.wait(are_drawn)
    yield "gallery", shoot(user, page)
    page.train_box.train.click()
    user.wait(lambda: page.grid.shelf.suggestions)
    page.grid.select_rows(page.grid.shelf.rows[:3])
    user.wait(are_drawn)
    yield "photos", shoot(user, page)


@scene("view-problems", "idea")
def idea(user: User) -> Pictures:
    window = user.window
    user.open_graph(api.new(template="digits"), "idea.gradwire")
    last = [name for name in user.graph.ordered() if name.startswith("dense")][-1]
    user.document.configure(last, {"units": 8})
    user.settle()
    yield "view-problems", shoot_view(user, window.views.problems)
    user.press("Ctrl+Z")
    user.click(user.node("conv2d_2"))
    user.press("R")
    user.say("involution 3")
    window.commands["copy_block"].trigger()
    user.settle()
    user.click(user.node("apply"))
    user.press("Tab")
    user.say("glu")
    user.document.configure(None, {"epochs": 5})
    train(user)
    window.workbench.toggle_dock("views")
    window.resize(1280, 600)
    pause(user)
    user.canvas.fit()
    yield "idea", shoot(user)


@scene("pretrained")
def pretrained(user: User) -> Pictures:
    window = user.window
    window.resize(1280, 600)
    window.files.new("transfer")
    user.settle()
    user.document.select([name for name in user.graph.nodes if name.startswith("resnet")])
    window.workbench.toggle_dock("views")
    window.workbench.toggle_dock("palette")
    pause(user)
    user.canvas.fit()
    yield "pretrained", shoot(user)
