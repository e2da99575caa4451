"""The evaluator for settings within blocks."""

import pytest

from gradwire.app.api import GradwireError
from gradwire.nodes.declaration.expressions import evaluate, expressions_in, resolve
from gradwire.nodes.library import REGISTRY

NAMES = {"channels": 12, "reduction": 5, "kernel": (3, 7), "skip.width": 9, "kind": "relu", "wide": False}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" channels // reduction ", 2),
        ("channels % reduction - -1", 3),
        ("1 + 2 * channels / 8", 4),
        ("2 ** reduction", 32),
        ("max(1, min(channels, 4, 7))", 4),
        ("ceil(channels / reduction) + floor(2.9) + round(sqrt(8))", 8),
        ("skip.width", 9),
        ("kernel[1] // 2", 3),
        ("(kernel[1], 1)", (7, 1)),
        ("kind if channels >= 12 else 'none'", "relu"),
        ("1 / 0 if wide else 2", 2),
        ("2 if kind == 'relu' else 1", 2),
        ("kernel != (3, 7)", False),
    ],
)
def test_values(text, value):
    assert evaluate(text, NAMES) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chanels", 'no setting or size "chanels". It has: channels, reduction'),
        ("channels.real", "no setting or size"),
        ("", "not a valid formula"),
        ("(1 +", "not a valid formula"),
        ("a = 1", "not a valid formula"),
        ("1\0", "not a valid formula"),
        ("1+" * 200 + "1", "over 300 characters"),
        ("channels // 0", "cannot be evaluated"),
        ("sqrt(-1)", "cannot be evaluated"),
        ("min()", "cannot be evaluated"),
        ("9 ** 9 ** 9", "cannot be evaluated"),
        ("10 ** 20", "too large"),
        ("1e999", "too large"),
        ("kind * 1000", "needs numbers"),
        ("kernel + 1", "needs numbers"),
        ("kernel[2]", "cannot be used"),
        ("print(1)", "cannot be used"),
        ("kind.upper()", "cannot be used"),
        ("max(1, 2, key=min)", "cannot be used"),
        ("[n for n in kernel]", "cannot be used"),
        ("lambda: 1", "cannot be used"),
        ("1 << 99", "cannot be used"),
        ("None", "cannot be used"),
        pytest.param("~" * 299 + "1", "cannot be used", id="deep"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(GradwireError, match=cause):
        evaluate(text, NAMES)


def test_only_text_that_is_no_value_is_worked_out():
    kind = REGISTRY["conv2d"]
    raw = {"filters": "2 ** reduction", "kernel": "kernel", "activation": "kind", "padding": "valid", "shares": "kind"}
    assert set(expressions_in(kind, raw)) == {"filters", "kernel", "activation"}
    node = kind.parse(resolve(kind, raw, NAMES))
    assert (node.filters, node.kernel, node.activation, node.shares) == (32, (3, 7), "relu", "kind")
    with pytest.raises(GradwireError, match="filters"):
        kind.parse(resolve(kind, {"filters": "channels / reduction"}, NAMES))
