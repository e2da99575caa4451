"""JSON as the standard has it: reading it within limits, and writing it with no NaN."""

from __future__ import annotations

import json
import math
from collections import Counter
from typing import Any

import pydantic_core

from .limits import DEEPEST_JSON, MAX_JSON_VALUES


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" appears twice')
    return result


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def _whole(text: str) -> int:
    if not math.isfinite(float(text)):
        raise ValueError(f"a number in it has {len(text):,} digits")
    return int(text)


def parse_json(text: str) -> Any:
    """Parse JSON within our limits, and refuse duplicate keys, NaN, infinities and lone surrogates.

    Raises ValueError with a phrase that says what is wrong.
    """
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise ValueError(f"it holds over {MAX_JSON_VALUES:,} values")
    try:
        result = json.loads(
            text, parse_int=_whole, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise ValueError("it ends too early" if text.strip() else "it is empty") from None
        raise ValueError(f"its JSON is broken at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [result]
    for _ in range(DEEPEST_JSON):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        level = [item for container in containers for item in container]
    if level:
        raise ValueError("it is nested too deeply")
    try:
        # json lets a lone surrogate through. After the checks above, pydantic can refuse nothing else.
        pydantic_core.from_json(text.encode())
    except ValueError:
        raise ValueError("it contains an invalid Unicode character") from None
    return result


def without_nan(value: Any) -> Any:
    """Copy plain data with None in place of the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
