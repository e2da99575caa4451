"""The names and values of a study's settings, as its table and its charts write them."""

from __future__ import annotations

import json
from typing import Any

from ....nodes.numerals import number_text


def setting_titles(addresses: list[str]) -> list[str]:
    """Return a narrow title of two lines for each setting. Its block is left out unless that tells two apart."""
    short = [address.rpartition("/")[2] for address in addresses]
    parts = (address.rpartition(".") for address in (short if len({*short}) == len(short) else addresses))
    return [name.replace("_", "\n", 1) if owner == "training" else f"{owner}\n{name}" for owner, _, name in parts]


def setting_text(value: Any) -> str:
    """Write a setting's value: a text as it is, a float to six digits, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return number_text(value, 6) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
