"""The values that a varied setting may take."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from ...nodes.storage.strict_json import parse_json
from .trials import training_errors

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_SPAN = re.compile(rf"{_NUMBER}:{_NUMBER}(?::(.*))?")


@dataclass(frozen=True)
class Range:
    """The values of a varied setting: either `choices`, or the numbers from `low` to `high`."""

    choices: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    whole: bool = False

    @property
    def spec(self) -> str | list[Any]:
        """The list or text from which `parse_range` makes this range again."""
        scale = ":log" if self.log else ""
        return list(self.choices) or f"{self.low:.12g}:{self.high:.12g}{scale}"

    def at(self, share: float) -> Any:
        """Return the value that lies this far through the range, from 0 to 1."""
        if self.choices:
            return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]
        low, high = (self.low - 0.499, self.high + 0.499) if self.whole else (self.low, self.high)
        return self.rounded(low * (high / low) ** share if self.log else low + share * (high - low))

    def rounded(self, value: float) -> float:
        """Round a value to a whole number or to four digits, as the range asks."""
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), self.low), self.high)


def parse_value(text: str) -> Any:
    """Read a typed value as JSON or a number, or else keep it as text."""
    try:
        return parse_json(text)
    except ValueError:
        return float(text) if re.fullmatch(_NUMBER, text) else text.strip()


def _to_json(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def _parse(address: str, given: str | Sequence[Any]) -> Range:
    if isinstance(given, str) and (span := _SPAN.fullmatch(given)):
        low, high, log = float(span[1]), float(span[2]), span[3] is not None
        if span[3] not in (None, "log") or not low < high < math.inf or (log and low <= 0):
            raise GradwireError(
                f'{address}: "{given}" is not a range. Write LOW:HIGH, or LOW:HIGH:log for a log scale above 0.'
            )
        return Range(low=low, high=high, log=log)
    if isinstance(given, str):
        listed = parse_value(f"[{given}]")
        given = listed if isinstance(listed, list) else [parse_value(part) for part in given.split(",") if part.strip()]
    given = list(given) if isinstance(given, Iterable) else [given]
    if not given:
        raise GradwireError(f"{address} has no values. Write them as A,B,C or LOW:HIGH.")
    try:  # As the study's log will have them, where a tuple is a list.
        values = json.loads(json.dumps(given, allow_nan=False, default=_to_json))
    except (AttributeError, TypeError, ValueError):
        raise GradwireError(f"{address} cannot be {given!r}. Give finite numbers, text or lists.") from None
    return Range(tuple({repr(value): value for value in values}.values()))


def format_range(spec: str | list[Any]) -> str:
    """Write a range's `spec` as one would type it. Words have no quotes, unless they would be misread without."""
    if isinstance(spec, str):
        return spec
    quoted = json.dumps(spec, ensure_ascii=False)[1:-1]
    plain = ", ".join(value if isinstance(value, str) else json.dumps(value) for value in spec)
    is_plain = plain.strip(", ") and not _SPAN.fullmatch(plain) and list(_parse("", plain).choices) == spec
    return plain if is_plain else quoted


def parse_range(graph: Graph, address: str, given: str | Sequence[Any], notices: list[str]) -> Range:
    """Make the range of the setting at `address`, from a list or from text such as "16,32" or "0.001:0.1:log".

    It is refused if no value works. A value that fails alone may work beside others, so it only adds to `notices`.
    """
    found = _parse(address, given)
    if not found.choices and found.low.is_integer() and found.high.is_integer():
        found = replace(found, whole=bool(training_errors(graph, {address: found.low + 0.5})))
    tried = found.choices or [found.at(share) for share in (0, 0.5, 1)]
    failures = [(value, errors) for value in tried if (errors := training_errors(graph, {address: value}))]
    if len(failures) == len(tried):
        raise GradwireError(f"{address} cannot be varied in that way. {failures[0][1]}")
    notices += [f"With {address}={value} alone, the graph cannot train. {errors}" for value, errors in failures]
    return found
