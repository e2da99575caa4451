"""Settings that are typed after a node's name."""

import pytest

from gradwire.app.authoring.shorthand import typed_settings
from gradwire.nodes.library import REGISTRY


@pytest.mark.parametrize(
    ("kind", "text", "settings"),
    [
        ("conv2d", "16 5 relu", {"filters": 16, "kernel": [5, 5], "activation": "relu"}),
        ("conv2d", "stride=2 valid frozen", {"stride": [2, 2], "padding": "valid", "frozen": True}),
        ("dense", "tar", {"units": "target"}),
        ("dense", "0", None),
        ("dense", "nonsense", None),
        ("dropout", "1.5", None),
        ("dense", "=", None),
    ],
)
def test_settings_are_typed_after_a_name(kind, text, settings):
    assert typed_settings(REGISTRY[kind], text.split()) == settings
