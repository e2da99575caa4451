"""The fitted preprocessing of one column."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Step:
    column: str

    @property
    def features(self) -> list[str]:
        return [self.column]
