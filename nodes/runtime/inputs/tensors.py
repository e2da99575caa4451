"""Tensors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..steps import Step


@dataclass(frozen=True, kw_only=True)
class Values(Step):
    """Numbers of this shape, as they are."""

    step: Literal["values"] = "values"
    shape: tuple[int, ...]
