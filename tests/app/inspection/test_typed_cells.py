"""What is typed in Try it is read as the same row in a file is."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app.inspection.try_it import SampleEncoder, UserSample
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.library.sources import TableNode

HEADER = "when;day;depth;gene;y"


@pytest.fixture
def data():
    rows = [
        f"2024-03-{n % 28 + 1:02} {n % 24:02}:00+02:00;{n % 28 + 1:02}042024;{n % 7 or -200},125;"
        f"{('AA', 'Aa', 'NA', '')[n % 4]};{n % 5},5"
        for n in range(40)
    ]
    Path("rows.csv").write_text("\n".join([HEADER, *rows]))
    reading = {"date_formats": {"day": "%d%m%Y"}, "missing_in": {"depth": ["-200.125"]}, "labels": {"gene": "exact"}}
    return prepare(TableNode(path=str(Path("rows.csv").absolute()), target=("y",), **reading).source())


def as_predicted(data, cells):
    names = HEADER.split(";")[:-1]
    Path("new.csv").write_text(f"{';'.join(names)}\n{';'.join(cells[name] for name in names)}\n")
    return read_samples("new.csv", data.schema, ["features"]).samples.take(np.arange(1))["features"]


@pytest.mark.parametrize(
    "typed",
    [
        {"when": "2024-03-05 23:00-05:00"},
        {"when": "04/03/2024 10:00"},
        {"day": "05042024"},
        {"depth": "-200,125"},
        {"depth": "1,250"},
        {"gene": "NA"},
        {"gene": "N/A"},
    ],
)
def test_a_typed_cell_is_read_as_predict_reads_it(data, typed):
    encoder = SampleEncoder(data)
    tried = encoder.sample(0, UserSample(typed)).batch["features"]
    np.testing.assert_allclose(tried, as_predicted(data, encoder.cells(0) | typed), atol=1e-6)


def test_typing_the_cells_that_are_shown_changes_nothing(data):
    encoder = SampleEncoder(data)
    for row in range(len(data.validation)):
        tried = encoder.sample(row, UserSample(encoder.cells(row))).batch["features"]
        np.testing.assert_allclose(tried, encoder.sample(row).batch["features"], atol=1e-6)
