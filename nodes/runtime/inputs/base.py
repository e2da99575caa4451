"""What every input kind has."""

from __future__ import annotations

from dataclasses import dataclass

from ..steps import Step


@dataclass(frozen=True, kw_only=True)
class FeatureStep(Step):
    step: str  # Declared here to keep its place among the keys, on which the fingerprints of stored runs depend.
    flags_blanks: bool = False
    """Whether a last feature is 1 where the cell is blank."""
    had_blanks: bool | None = None
    """Whether a training row was blank here. None if that is not known."""

    @property
    def blank_features(self) -> list[str]:
        return [f"{self.column} is blank"] if self.flags_blanks else []
