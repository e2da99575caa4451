"""What a reader is asked for."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from ....engine.errors import GradwireError
from ..schema import Field, Schema
from ..tables.options import DateOrder, Decimal, ReadOptions, Separator, YesNo

OPTIONS: dict[str, tuple[Any, str]] = {
    "separator": (Separator, "the delimiter between cells"),
    "decimal": (Decimal, "the decimal mark"),
    "dates": (DateOrder, "how to read 03/04/2024"),
    "header": (YesNo, "whether the first row names the columns"),
    "header_rows": (int, "how many rows the header has"),
    "quotes": (YesNo, "whether quotation marks enclose cells"),
    "encoding": (str, "such as cp1250 or shift_jis"),
    "first_line": (int, "the line on which the table begins"),
    "last_line": (int, "the line on which it ends"),
}
"""Each overrides a guess of the table reader."""


def options_from(given: Mapping[str, Any]) -> ReadOptions:
    """Check the keyword options of a call, and build the reader's options from them."""
    for name, value in given.items():
        if name not in OPTIONS:
            raise GradwireError(f'There is no option "{name}". Choose one of {", ".join(OPTIONS)}.')
        kind = OPTIONS[name][0]
        choices = get_args(kind)
        if not (value in choices if choices else isinstance(value, kind)):
            raise GradwireError(f"{name} cannot be {value!r}. It takes {', '.join(choices) or kind.__name__}.")
    return ReadOptions(**given)


@dataclass(frozen=True)
class PredictionRequest:
    """The data that an exported model is to predict, as a path or in memory, and what it takes to read it."""

    data: Any
    schema: Schema
    fields: list[Field]
    """Those that the network reads."""
    precision: str
    options: ReadOptions

    @property
    def file(self) -> Path | None:
        """The data's path, or None if it is in memory."""
        return Path(self.data) if isinstance(self.data, str | os.PathLike) else None
