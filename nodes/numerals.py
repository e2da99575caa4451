"""Numbers as people write them."""

from __future__ import annotations

import math

_LARGE_NAMES = {6: "million", 9: "billion", 12: "trillion"}
_SMALLEST_PLAIN_POWER = -6
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number_text(value: float, digits: int = 4) -> str:
    """Writes a number for reading: 207,420, 12.5, 0.00031, 3.2 million, 4.1×10⁻⁹.

    It is rounded to `digits` significant digits, but a number below a million keeps all of its whole digits.
    The text is not meant to be parsed, so files and fields must not use it.
    """
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = int(exponent)
    if power < _SMALLEST_PLAIN_POWER or power >= 15:
        return f"{_without_trailing_zeros(mantissa)}×10{str(power).translate(_SUPERSCRIPTS)}"
    if abs(round(value)) >= 1_000_000 and power >= digits:
        named_power = power - power % 3
        count = float(f"{mantissa}e{power - named_power}")
        return f"{number_text(count, digits)} {_LARGE_NAMES[named_power]}"
    decimals = max(0, digits - 1 - power)
    return _without_trailing_zeros(f"{value:,.{decimals}f}")


def cell_text(value: float, digits: int) -> str:
    """Writes a value from the user's data. It has no separators, since it may be a year or a postcode."""
    if abs(value) < 1e16 and value == round(value):
        return str(round(value))
    text = f"{value:.{digits}g}"
    return number_text(value, digits) if "e" in text else text


def _without_trailing_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun, as in "1 row" or "1,200 rows". Give `plural` if it is not the noun with an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"
