"""A gated involution is built, checked, set against a convolution of its size, ablated and written up."""

import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from support.user import LEFT
from support.window_tasks import command, export, pick

pytestmark = pytest.mark.slow

BLOCK = "involution_1"
IN_PYTORCH = """
import numpy as np, torch, model
network, data = model.load().eval(), np.load("validation.npz")
images, classes = (torch.as_tensor(data[name]) for name in data)
with torch.no_grad():
    loss = torch.nn.functional.cross_entropy(network(images), classes.long())
print(sum(one.numel() for one in network.parameters()), loss.item())
"""


def train(user):
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.phase is Phase.ENDED, seconds=300)
    return user.session.state.result["validation"]


def parameters(user):
    return user.document.analysis.parameters


def train_the_baseline(user):
    window = user.window
    user.click(window.welcome.tiles["digits"])
    user.settle()
    user.answering(lambda: user.press("Ctrl+S"), "idea")
    user.show_tab(1)
    user.enter(window.training_panel.form.fields["epochs"], "5")
    pick(user, window.toolbar.speed, "Full speed")
    assert train(user)["accuracy"] > 0.9
    return parameters(user)


def build_the_block(user):
    panel = user.window.node_panel
    user.click(user.node("conv2d_2"))
    user.press("R")
    user.say("involution 3")
    built_in = user.document.analysis.costs[BLOCK].parameters
    command(user, "editable copy")
    assert user.document.place.editable and user.document.analysis.costs[BLOCK].parameters == built_in
    user.click(user.node("apply"))
    user.press("Tab")
    user.say("glu")
    gated = user.document.analysis.costs[BLOCK].parameters
    assert gated == built_in + 2 * (16 * 16 + 16)
    user.click(user.node("reduce"))
    pick(user, user.button("Expose a setting"), "Units")
    user.press("Alt+Up")
    assert panel.form.fields["units"].editor.text() == "4"
    user.enter(panel.form.fields["repeat"], "4")
    assert user.document.analysis.costs[BLOCK].parameters == 4 * gated
    assert (user.scene.nodes[BLOCK].card.caption, panel.cost.shapes.text()) == ("× 4", "8×8×16  →  8×8×16")


def overfit_one_batch(user):
    command(user, "overfit")
    page = user.window.views.experiment
    user.wait(lambda: "verdict" in page.result, seconds=300)
    losses = page.result["losses"]
    assert "can memorise" in page.verdict.text() and losses[-1] < losses[0] / 10
    user.click(page.dismiss)


def match(user, baseline):
    def take_the_exposed_width(dialog):
        assert dialog.baseline.currentText() == f"Run 1  ·  {baseline:,}"
        user.wait(dialog.apply.isEnabled)
        (line,) = dialog.table.findItems(f"{BLOCK}.units", Qt.MatchFlag.MatchExactly)
        QTest.mouseClick(dialog.table.viewport(), LEFT, pos=dialog.table.visualItemRect(line).center())
        QTest.mouseClick(dialog.apply, LEFT)

    assert parameters(user) < 0.8 * baseline
    user.answering(lambda: command(user, "match a parameter"), take_the_exposed_width)
    assert parameters(user) == pytest.approx(baseline, rel=0.02)
    assert user.graph.nodes[BLOCK].settings["repeat"] == 4


def ablate_the_gate(user):
    def three_seeds(dialog):
        dialog.seeds.selectAll()
        QTest.keyClicks(dialog.seeds, "3")
        QTest.mouseClick(dialog.start, LEFT)

    study_controller = user.window.study_controller
    user.double_click(user.node(BLOCK))
    user.click(user.node("glu_1"))
    user.answering(lambda: user.press("Ctrl+Shift+H"), three_seeds)
    user.wait(lambda: study_controller.results and not study_controller.active, seconds=600)
    pairs = study_controller.results.pairs()
    assert [(one.seed, other.seed, one.state, other.state) for one, other in pairs] == [
        (seed, seed, "finished", "finished") for seed in range(3)
    ]
    assert {(one.parameters, other.parameters) for one, other in pairs} == {
        (parameters(user), parameters(user) - 4 * 2 * (16 * 16 + 16))
    }
    with_it, without = (fmean(pair[side].validation["accuracy"] for pair in pairs) for side in (0, 1))
    shown = re.search(r"is ([\d.]+)\s%.* and ([\d.]+)\s%", user.window.views.study.finding.text()).groups()
    assert list(map(float, shown)) == pytest.approx([100 * with_it, 100 * without], abs=0.051)
    user.click(user.node("glu_1"))
    user.press("Alt+Up")
    return pairs[0][0].validation


def test_an_idea(user, torch):
    baseline = train_the_baseline(user)
    build_the_block(user)
    overfit_one_batch(user)
    match(user, baseline)
    first_seed = ablate_the_gate(user)

    table = user.window.views.study.table
    user.click(table.viewport().mapTo(user.window, table.visualRect(table.model().index(0, 1)).center()))
    user.click(user.window.views.study.reopen)
    user.wait(lambda: user.session.state.phase is Phase.ENDED and not user.session.live_edits.outdated)
    assert user.session.state.validation["loss"] == pytest.approx(first_seed["loss"], rel=1e-4)
    assert user.session.state.validation["accuracy"] > 0.7

    assert "differ from Gradwire's" in export(user, "PyTorch", "With the data", "code")
    code = Path("code/model.py").read_text(encoding="utf-8")
    assert code.count("class MyInvolution(") == 1 and "class GLU" in code
    ran = subprocess.run([sys.executable, "-c", IN_PYTORCH], cwd="code", capture_output=True, text=True, timeout=300)
    assert ran.stdout, ran.stderr
    count, loss = ran.stdout.split()
    assert int(count) == parameters(user)
    assert np.isclose(float(loss), first_seed["loss"], rtol=1e-3)

    export(user, "Figure (PDF)", "figure")
    pdf = Path("figure.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/ToUnicode" in pdf and b"/Subtype /Image" not in pdf
    user.press("Ctrl+S")
    api.export("idea.gradwire", "svg", "figure.svg")  # The same drawing, in a form whose text can be read.
    assert all(text in Path("figure.svg").read_text(encoding="utf-8") for text in ("My Involution", "× 4", "GLU"))
