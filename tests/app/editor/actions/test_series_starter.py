"""A table of a time and a number, from the drop to its starter."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from support.samples import write_csv


def drop_series(user, hours):
    times = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in hours]
    loads = 500 + 100 * np.sin(np.array(hours) / 24 * 2 * np.pi)
    user.drop_file(Path(write_csv("load.csv", "time,load", zip(times, loads.round(1), strict=True))).absolute())
    user.wait(lambda: user.document.data_node)
    user.settle()
    return user.graph.nodes[user.document.data_node].type


def test_a_time_and_a_number_start_as_a_forecast_without_problems(user):
    assert drop_series(user, list(range(400))) == "series"
    assert not user.document.analysis.problems
    rows = user.window.views.rows.table.model()
    assert [rows.index(row, 0).data() for row in (0, 1)] == ["2024-01-01 00:00:00", "2024-01-01 01:00:00"]


def test_times_that_repeat_stay_a_table(user):
    assert drop_series(user, list(range(100)) * 3) == "table"
