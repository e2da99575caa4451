"""The tutorial's two parts on the spirals, typed as they are printed."""

import re
from pathlib import Path

from support.window_tasks import pick

PAGE = Path(__file__).parents[4] / "docs" / "tutorial.md"


def test_the_linear_model_fails_and_is_mended_while_it_learns(user):
    first, second = re.findall(r"```text\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)

    def type_lines(block):
        for line in block.splitlines():
            user.press("Tab")
            user.say(line)
            user.settle()

    user.press("Ctrl+N")
    type_lines(first)
    user.show_tab(1)
    user.enter(user.window.training_panel.form.fields["learning_rate"], "0.01")
    pick(user, user.window.toolbar.speed, "Train until I stop it")
    user.wait(lambda: user.session.state.history.last_step > 150)
    assert user.session.state.validation["accuracy"] < 0.7
    user.click(user.on_wire("dense_1"))
    type_lines(second)
    user.session.options.set_speed("1,000 steps a second")
    user.wait(lambda: user.session.state.edits >= 1 and user.session.state.validation["accuracy"] > 0.95)
    assert user.session.state.active and len(user.graph.nodes) == 5
