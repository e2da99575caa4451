"""The names and values of a study's settings, as its table and its charts write them."""

from __future__ import annotations

import json
from typing import Any

from ....nodes.numerals import number_text


def setting_titles(addresses: list[str]) -> list[str]:
    """In two lines, and without the block unless it tells two apart, to keep their columns narrow."""
    short = [address.rpartition("/")[2] for address in addresses]
    parts = (address.rpartition(".") for address in (short if len({*short}) == len(short) else addresses))
    return [name.replace("_", "\n", 1) if owner == "training" else f"{owner}\n{name}" for owner, _, name in parts]


def setting_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return number_text(value, 6) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
