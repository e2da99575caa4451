"""Reading a column of dates, in the style that its settings give, that training found, or that it shows itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ..notices import Fix, Notice
from ..parsing import date_guesses
from ..parsing.cells import Cells
from ..parsing.dates import USUAL_LATEST_YEAR, Order, WrittenDates, split_dates
from ..schema import ColumnStyle
from .options import ReadOptions

_YEARS_AHEAD = 10


@dataclass(frozen=True)
class DateColumn:
    """The seconds since 1970 of some cells, and what was found in reading them."""

    seconds: NDArray[np.float64]
    style: ColumnStyle
    lacks_year: bool = False
    notices: list[Notice] = field(default_factory=list)


def _century_notices(name: str, short_years: NDArray[np.float64], latest: int) -> list[Notice]:
    """Say how two-digit years are read, unless they all lie in recent decades."""
    years = latest - (latest - short_years) % 100
    first, last = int(years.min()), int(years.max())
    if first > USUAL_LATEST_YEAR - 100 and last <= date.today().year + _YEARS_AHEAD:
        return []
    other = last + 100 if last <= date.today().year else date.today().year
    text = (
        f'The years in the column "{name}" have two digits, and are read as {first} to {last}. '
        "If that is wrong, set latest_year or write them in full."
    )
    return [Notice(text, name, Fix(f"Read years up to {other}", {"latest_year": other}))]


def read_dates(
    name: str,
    cells: Cells,
    options: ReadOptions,
    date_format: str,
    known: ColumnStyle | None,
    order_of: Callable[[WrittenDates], Order | None],
) -> DateColumn:
    """Read a column's different cells, none of which is blank.

    `known` is its style in training. `order_of` decides day and month, and gives None if their order does not matter.
    """
    style = known or ColumnStyle(column=name)
    if not date_format and (quick := cells.as_seconds()) is not None:
        return DateColumn(quick, style)
    texts = cells.tolist()
    if options.rules == 1:
        written = split_dates(texts, 1, date_format)
        latest = options.latest_year or USUAL_LATEST_YEAR
        return DateColumn(written.on_their_clocks(order_of(written) or "day_first", latest), style)

    if known is None and not date_format:
        if date_guesses.is_dotted_clock(name, texts):
            style = replace(style, date_format=date_guesses.DOTTED_CLOCK)
        elif date_guesses.counts_milliseconds(cells):
            style = replace(style, date_format="unix_ms")
        elif options.dates != "day_first":
            style = replace(style, date_format=date_guesses.dotted_month_first(texts))
    written = split_dates(texts, options.rules, date_format or style.date_format)
    if options.dates == "auto" and (style.year_first or (known is None and date_guesses.is_year_first(written))):
        written, style = date_guesses.with_year_first(written), replace(style, year_first=True)
    style = replace(style, order=order_of(written) or style.order)

    notices = []
    if written.has_short_year.any():
        short_years = written.years[written.has_short_year]
        latest = options.latest_year or style.latest_year or date_guesses.latest_year_for(name, short_years)
        if not options.latest_year and not style.latest_year:
            notices = _century_notices(name, short_years, latest)
        style = replace(style, latest_year=latest)
    seconds = written.on_their_clocks(style.order or "day_first", style.latest_year or USUAL_LATEST_YEAR)

    if (has_zone := ~np.isnan(written.offsets)).any():
        offset, time_of_day = style.offset, style.time_of_day
        if offset is None:
            offset, time_of_day = date_guesses.usual_zone(seconds[has_zone], written.offsets[has_zone])
        seconds = date_guesses.in_zone(seconds, written.offsets, offset, time_of_day)
        style = replace(style, offset=offset, time_of_day=time_of_day)
    return DateColumn(seconds, style, bool(written.has_no_year.sum() > len(texts) / 2), notices)
