"""A report holds no rows of data, and nothing of unused columns, unless it is asked to."""

from pathlib import Path

import pytest

from gradwire.app import api
from support.samples import write_csv, write_houses, write_photos, write_sales

QUICK = {"epochs": 1, "device": "numpy", "threads": 1}


def pages(data, **settings):
    """The report as it is by default, and with the data."""
    api.new("net.gradwire", data=data, settings=settings)
    api.train("net.gradwire", **QUICK)
    api.export("net.gradwire", "report", "plain.html")
    api.export("net.gradwire", "report", "full.html", with_data=True)
    return [Path(name).read_text(encoding="utf-8") for name in ("plain.html", "full.html")]


def test_cells_show_neither_as_samples_nor_in_warnings():
    rows = [[row * 7 % 23, f"Doctor {'AB'[row % 2]}", f"{row}-77", "ab"[row * 5 % 3 % 2]] for row in range(60)]
    rows[7][0], rows[9][1] = "ask Jones", "DOCTOR B"
    plain, full = pages(write_csv("d.csv", "size,doctor,passport,label", rows), target="label", ignore="passport")
    for cell in ("Doctor", "DOCTOR", "ask Jones"):
        assert cell in full and cell not in plain
    assert "may quote the data" in plain and "passport" not in plain + full


def test_images_and_their_names_stay_out():
    folder = Path(write_photos(count=20, side=8))
    (folder / "red" / "Jones.png").write_text("damaged")
    plain, full = pages(folder)
    for part in ("<img", "Jones"):
        assert part in full and part not in plain


@pytest.mark.parametrize(
    ("write", "settings", "plot"),
    [
        (write_houses, {"target": "price", "ignore": "rent"}, "True against predicted values"),
        (write_sales, {"target": "units", "task": "forecast"}, "The latest forecasts"),
    ],
)
def test_true_values_are_not_plotted(write, settings, plot):
    plain, full = pages(write(), **settings)
    assert plot in full and plot not in plain and "Histogram of the residuals" in plain
