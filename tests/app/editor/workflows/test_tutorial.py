"""The tutorial's parts on the spirals work as they are printed, and the menu entries that the guides name exist."""

import re
from pathlib import Path

from gradwire.app.editor.actions.action import title_of, walk
from gradwire.app.editor.actions.catalog import MENUS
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
    assert user.accuracy_by(150) < 0.7
    user.click(user.on_wire("dense_1"))
    type_lines(second)
    user.session.options.set_speed("1,000 steps a second")
    user.wait(lambda: user.session.state.edits >= 1 and user.session.state.validation["accuracy"] > 0.95)
    assert user.session.state.active and len(user.graph.nodes) == 5


def test_the_guides_name_only_menu_entries_that_exist():
    entries = {(trail[-1], title_of((), entry.text).removesuffix("…")) for trail, entry in walk(MENUS) if trail}
    # The toolbar's menus also offer some entries of the menu bar's.
    toolbar = {"Export": "File", "Speed": "Train"}
    pages = [PAGE, *PAGE.parent.glob("guides/*.md"), *PAGE.parent.glob("concepts/*.md")]
    text = " ".join(word for page in pages for word in page.read_text(encoding="utf-8").split())
    named = set(re.findall(r"\*\*(\w+) › (.+?)\*\*", text))
    assert named
    assert [(menu, title) for menu, title in named - entries if (toolbar.get(menu), title) not in entries] == []
