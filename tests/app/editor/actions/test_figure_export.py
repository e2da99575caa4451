"""Painting a figure from a process that has a window."""

from pathlib import Path

from gradwire.app import api


def test_a_figure_is_painted_while_the_window_is_open(spirals):
    api.export(spirals.document.graph, "png", "figure.png")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
