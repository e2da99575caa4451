"""A nested widget reaches its main window, also from a floating dock."""

from pathlib import Path

from gradwire.app.editor.widgets.host_window import focus_canvas, host_of, run_command


def test_a_widget_in_a_floating_dock_reaches_its_window(spirals):
    window, panel = spirals.window, spirals.window.node_panel
    window.commands["float_inspector"].trigger()
    assert panel.window() is not window and host_of(panel) is window and window.may_write(Path("new.csv"))
    run_command(panel, "select_all")
    assert set(spirals.document.selected) == set(spirals.graph.nodes)
    focus_canvas(panel)
    spirals.wait(window.canvas.hasFocus, seconds=10)
    window.commands["float_inspector"].trigger()
