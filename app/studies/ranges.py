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
from .trials import fault_of

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_SPAN = re.compile(rf"{_NUMBER}:{_NUMBER}(?::(.*))?")


@dataclass(frozen=True)
class Range:
    """Either `choices`, or the numbers from `low` to `high`."""

    choices: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    whole: bool = False

    @property
    def written(self) -> str | list[Any]:
        """As `range_for` takes it."""
        return list(self.choices) or f"{self.low:.12g}:{self.high:.12g}{':log' * self.log}"

    def at(self, share: float) -> Any:
        """The value that lies this far through it, from 0 to 1."""
        if self.choices:
            return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]
        low, high = (self.low - 0.499, self.high + 0.499) if self.whole else (self.low, self.high)
        return self.rounded(low * (high / low) ** share if self.log else low + share * (high - low))

    def rounded(self, value: float) -> float:
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), self.low), self.high)


def value_of(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return float(text) if re.fullmatch(_NUMBER, text) else text.strip()


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def _parse(address: str, given: str | Sequence[Any]) -> Range:
    if isinstance(given, str) and (span := _SPAN.fullmatch(given)):
        low, high, log = float(span[1]), float(span[2]), span[3] is not None
        if span[3] not in (None, "log") or not low < high < math.inf or (log and low <= 0):
            raise GradwireError(f'{address}: "{given}" is no range. Write LOW:HIGH, or above 0 LOW:HIGH:log.')
        return Range(low=low, high=high, log=log)
    if isinstance(given, str):
        listed = value_of(f"[{given}]")
        given = listed if isinstance(listed, list) else [value_of(part) for part in given.split(",") if part.strip()]
    if not isinstance(given, Iterable):
        given = [given]
    if not len(given := list(given)):
        raise GradwireError(f"{address} has no values. Write them as A,B,C or LOW:HIGH.")
    try:  # As the study's log will have them, where a tuple is a list.
        values = json.loads(json.dumps(given, allow_nan=False, default=_plain))
    except (AttributeError, TypeError, ValueError):
        raise GradwireError(f"{address} cannot be {given!r}. Give finite numbers, text or lists.") from None
    return Range(tuple({repr(value): value for value in values}.values()))


def typed(written: str | list[Any]) -> str:
    """As one would type it: words have no quotes, unless they would be misread without."""
    if isinstance(written, str):
        return written
    quoted = json.dumps(written, ensure_ascii=False)[1:-1]
    plain = ", ".join(value if isinstance(value, str) else json.dumps(value) for value in written)
    is_plain = plain.strip(", ") and not _SPAN.fullmatch(plain) and list(_parse("", plain).choices) == written
    return plain if is_plain else quoted


def range_for(graph: Graph, address: str, given: str | Sequence[Any], notices: list[str]) -> Range:
    """It is refused if no value works. One that fails alone may work beside others, and gets a notice."""
    found = _parse(address, given)
    if not found.choices and found.low.is_integer() and found.high.is_integer():
        found = replace(found, whole=bool(fault_of(graph, {address: found.low + 0.5})))
    tried = found.choices or [found.at(share) for share in (0, 0.5, 1)]
    faults = [(value, fault) for value in tried if (fault := fault_of(graph, {address: value}))]
    if len(faults) == len(tried):
        raise GradwireError(f"{address} cannot be varied so. {faults[0][1]}")
    notices += [f"With {address}={value} alone, the graph cannot train. {fault}" for value, fault in faults]
    return found
