import math

import numpy as np
import pytest

from gradwire.nodes.numerals import cell_text, counted, number_text


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (207420.3, 4, "207,420"),
        (12.5, 4, "12.5"),
        (100, 4, "100"),
        (-1234.56, 4, "-1,235"),
        (0.00031, 4, "0.00031"),
        (1e-6, 4, "0.000001"),
        (0.99996, 4, "1"),
        (-0.0, 4, "0"),
        (999_999.4, 4, "999,999"),
        (999_999.6, 4, "1 million"),
        (3.2e6, 4, "3.2 million"),
        (1_234_567, 7, "1,234,567"),
        (-45_678_000_000, 3, "-45.7 billion"),
        (999.97e9, 4, "1 trillion"),
        (456e6, 1, "500 million"),
        (2.5e15, 4, "2.5×10¹⁵"),
        (-4.14e-9, 2, "-4.1×10⁻⁹"),
        (5e-324, 1, "5×10⁻³²⁴"),
        (np.float32(0.1), 4, "0.1"),
        (np.int64(12000), 4, "12,000"),
        (math.nan, 4, "NaN"),
        (-math.inf, 4, "-∞"),
    ],
)
def test_numbers_read_as_people_write_them(value, digits, text):
    assert number_text(value, digits) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2019.0, "2019"),
        (490154203237518.0, "490154203237518"),
        (1234.5, "1234.5"),
        (2e-5, "0.00002"),
        (math.inf, "inf"),
    ],
)
def test_a_value_from_the_data_reads_as_it_does_in_its_file(value, text):
    assert cell_text(value, 6) == text


def test_a_count_takes_its_noun_in_the_right_number():
    assert [counted(count, "row") for count in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert counted(2, "class", "classes") == "2 classes"
