"""Text."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..steps import Step

PADDING, UNKNOWN, FIRST_TOKEN = 0, 1, 2
"""Token ids. Those of the vocabulary start at the last."""

TokenUnit = Literal["words", "characters"]


@dataclass(frozen=True, kw_only=True)
class Tokens(Step):
    """A text's first `length` tokens, as 0 for padding, 1 for an unknown one, and from 2 on the vocabulary."""

    step: Literal["tokens"] = "tokens"
    unit: TokenUnit
    lowercase: bool
    length: int
    vocabulary: tuple[str, ...]

    @property
    def size(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)


_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese set no spaces between words, so each character is a token."""

_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"

TOKEN = re.compile(rf"{_LETTER}+|'(?<=\w'){_LETTER}+|\S")


def tokenize(text: str, unit: str, lowercase: bool) -> list[str]:
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    text = text.casefold() if lowercase else text
    return TOKEN.findall(text) if unit == "words" else list(" ".join(text.split()))


def number_token(token: str) -> str:
    """What stands for a rare number: a telephone number is not a price."""
    return f"<{min(len(token), 12)} digits>" if token.isdecimal() else token


def sequence_lengths(ids: NDArray[Any]) -> NDArray[np.int32]:
    """An empty text is one token of padding."""
    return np.asarray(np.maximum((ids != PADDING).sum(axis=-1), 1), np.int32)
