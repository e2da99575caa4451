"""Numbers as an input kind, and the standardising that they share with dates."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...numerals import cell_text
from ..parsing.cells import Cells
from ..parsing.numbers import is_number
from ..row_warnings import Effect, RowWarning, warning_on
from .base import MIN_MATCHING_SHARE, Extension, FeatureStep, FitOptions
from .outliers import outlier_fence

_CODE = r"^(0\d+|\d{16,})$"
"""Postcodes and long ids, which a number would not keep."""
_FAR_SPANS = 0.5
"""A value is far outside the training range if it lies beyond it by more than this fraction of its width."""
_FAR_DEVIATIONS = 10
"""The same in standard deviations from the mean, for a model that does not know its range."""
_UNRELATED_SCALES = 1000
"""A borrowed column whose values differ by more than this factor only happens to have the same name."""
_QUANTILE_STEPS, _MAX_SORTED = 16, 20_000
_LARGEST = float(np.finfo(np.float32).max)


def _without_blanks(values: NDArray[Any]) -> NDArray[Any]:
    return values[~np.isnan(values)] if math.isnan(np.minimum.reduce(values, initial=0)) else values


class _Spread(NamedTuple):
    mean: float
    scale: float
    low: float
    high: float


def _spread(known: NDArray[Any]) -> _Spread:
    """Measure values that have no blanks. Constant ones get a scale of 1."""
    if not known.size:
        return _Spread(0.0, 1.0, 0.0, 0.0)
    low, high = float(np.minimum.reduce(known)), float(np.maximum.reduce(known))
    if low == high:
        return _Spread(low, 1.0, low, high)
    # Squares of very large or small numbers would leave the range.
    unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)
    centred = known / unit
    mean = float(np.add.reduce(centred) / known.size)
    centred -= mean
    return _Spread(mean * unit, math.sqrt(np.einsum("i,i", centred, centred) / known.size) * unit, low, high)


def _standardized_quantiles(known: NDArray[Any], spread: _Spread) -> tuple[float, ...]:
    if not known.size:
        return ()
    sample = np.sort(known[:: 1 + known.size // _MAX_SORTED])
    chosen = sample[np.arange(_QUANTILE_STEPS + 1) * (sample.size - 1) // _QUANTILE_STEPS]
    return tuple((chosen / spread.scale - spread.mean / spread.scale).round(3).tolist())


@dataclass(frozen=True, kw_only=True)
class Scaled(FeatureStep):
    """The base of the kinds whose values are floats, with NaN for a blank, and are standardised."""

    example: ClassVar[str]
    """How an error describes the text that should have been typed."""

    mean: float
    scale: float
    low: float | None = None
    high: float | None = None
    """The range of the training values, without outliers. None if it is not known."""
    fence: tuple[float, float] | None = None
    """A value outside these limits is an outlier, and counts as `low` or `high`."""
    quantiles: tuple[float, ...] = ()
    """Evenly spaced quantiles of an input's standardised training values, if they are known."""

    @classmethod
    def standardizing(cls, column: str, values: NDArray[Any]) -> Self:
        """Fit a step to the mean and deviation of all values, outliers included, as a target needs."""
        known = _without_blanks(values)
        return cls(column=column, had_blanks=known.size < values.size, **_spread(known)._asdict())

    @classmethod
    def fit_to(cls, column: str, values: NDArray[Any], options: FitOptions) -> Self:
        known = _without_blanks(values)
        spread, had_blanks = _spread(known), known.size < values.size
        fence = outlier_fence(known) if options.outliers == "limit" else None
        if fence and (spread.low < fence[0] or spread.high > fence[1]):
            known = known[(known >= fence[0]) & (known <= fence[1])]
            spread = _spread(known)
        flags_blanks = had_blanks and options.blanks == "feature"
        return cls(
            column=column,
            fence=fence,
            quantiles=_standardized_quantiles(known, spread),
            had_blanks=had_blanks,
            flags_blanks=flags_blanks,
            **spread._asdict(),
        )

    def extend(self, fresh: Self, extension: Extension) -> Self:
        assert fresh.low is not None and fresh.high is not None
        was_constant = self.low is not None and self.low == self.high
        if extension.is_borrowed and not was_constant:
            offset = abs(fresh.mean - self.mean) / self.scale
            if max(offset, fresh.scale / self.scale) > _UNRELATED_SCALES:
                return fresh
        update: dict[str, Any] = {"mean": self.mean, "scale": self.scale, "quantiles": self.quantiles}
        if was_constant and extension.is_input:
            update["scale"] = fresh.scale  # Its one value stays 0, and the old scale was arbitrary.
        if self.low is not None and self.high is not None:
            update |= {"low": min(self.low, fresh.low), "high": max(self.high, fresh.high)}
        if self.fence and fresh.fence:
            update["fence"] = min(self.fence[0], fresh.fence[0]), max(self.fence[1], fresh.fence[1])
        return replace(self._with_known_blanks(fresh, extension), **update)

    def is_valid(self) -> bool:
        return self.scale > 0 and not (self.fence and None in (self.low, self.high))

    def _standardized(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.fence and self.low is not None and self.high is not None:
            values = np.where(values < self.fence[0], self.low, values)
            values = np.where(values > self.fence[1], self.high, values)
        return np.asarray((values - self.mean) / self.scale)

    def _with_blank_flag(self, features: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([features, np.isnan(values)]) if self.flags_blanks else features

    def _is_far(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        if self.low is None or self.high is None:
            low, high = self.mean - _FAR_DEVIATIONS * self.scale, self.mean + _FAR_DEVIATIONS * self.scale
        else:
            margin = _FAR_SPANS * (self.high - self.low)
            low, high = self.low - margin, self.high + margin
        if self.fence:
            low, high = max(low, self.fence[0]), min(high, self.fence[1])
        return np.asarray((values < low) | (values > high))

    def _value_text(self, value: float) -> str:
        raise NotImplementedError

    def check(self, values: NDArray[Any], where: str) -> list[RowWarning]:
        far = self._is_far(values)
        if self.low is None or self.high is None:
            return warning_on(far, f'"{self.column}" is far from its training mean of {self._value_text(self.mean)}')
        span = f"{self._value_text(self.low)} to {self._value_text(self.high)}"
        text = f'"{self.column}" is far outside its training range of {span}'
        lowest, highest = self.fence or (-math.inf, math.inf)
        limited = (values < lowest) | (values > highest)
        return warning_on(far & ~limited, text) + warning_on(limited, f"{text}, and is clipped to that range")


@dataclass(frozen=True, kw_only=True)
class ScaledNumber(Scaled):
    """Encodes a number as (value − mean) / scale. A blank becomes the mean."""

    column_type = "number"
    guess_order = 2
    example = "a number such as 1234.5"

    step: Literal["number"] = "number"

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        if is_number(cells).mean() < MIN_MATCHING_SHARE:
            return False
        return not (cells.matches(_CODE).any() and cells.matches(r"^\d+$").all())

    @property
    def features(self) -> list[str]:
        return [self.column, *self.blank_features]

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        scaled = self._standardized(values).astype(dtype)
        scaled[np.isnan(scaled)] = 0
        return self._with_blank_flag(scaled[:, None], values)

    def blank_overflows(self, values: NDArray[Any], effect: Effect) -> tuple[NDArray[Any], list[RowWarning]]:
        """Blank the values that 32-bit floats cannot hold, and warn of their rows with this effect."""
        with np.errstate(over="ignore"):
            too_large = (np.abs(values) > _LARGEST) | (np.abs(values - self.mean) > _LARGEST * self.scale)
        too_large &= self._is_far(values)
        if too_large.any():
            values = np.where(too_large, np.nan, values)
        return values, warning_on(too_large, f'"{self.column}" is too large to compute with', effect)

    def match_percentages(
        self, values: NDArray[Any], signs: NDArray[np.bool_], had_signs: bool | None, *, fractions: bool
    ) -> tuple[NDArray[Any], list[RowWarning]]:
        """Warn of 12 where training had 12%, and the reverse. If only one reading suits the training range, take that.

        `signs` are the cells with a percent sign, and `had_signs` says whether training's had one, if that is known.
        With `fractions`, 12% is usually stored as 0.12, as in a spreadsheet.
        """
        if had_signs is None:
            return values, []
        differs = ~np.isnan(values) & (values != 0) & (signs != had_signs)
        if had_signs:
            other, outcome = values / 100, "a percentage"
            text = f'"{self.column}" lacks the % that it had in training'
        else:
            other, outcome = values * 100, "a plain number"
            text = f'"{self.column}" has a % that it lacked in training'
        converted = differs & self._is_far(values) & ~self._is_far(other)
        if not had_signs and self.low is not None:
            # A hundredth of a usual value is near 0, which is seldom far from the range.
            converted |= differs & (values < self.low) & (other >= self.low) & ~self._is_far(other)
        doubtful = differs & ~converted
        if fractions:
            doubtful &= signs
        warnings = warning_on(converted, f"{text}, and is read as {outcome}")
        warnings += warning_on(doubtful, f"{text}, and is read as a fraction of 1")
        return np.where(converted, other, values) if converted.any() else values, warnings

    def _value_text(self, value: float) -> str:
        return cell_text(value, 6)

    def preview(self, values: NDArray[Any], row: int) -> str:
        value = values.item(row)
        return "" if math.isnan(value) else f"{value:.8g}"

    @property
    def typical_cell(self) -> str:
        return f"{self.mean:.4g}"

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return repr(float(random.normal(self.mean, self.scale)))


KINDS = (ScaledNumber,)
