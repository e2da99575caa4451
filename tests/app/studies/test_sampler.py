"""Choosing a sweep's next settings."""

import numpy as np

from gradwire.app.studies.ranges import Range
from gradwire.app.studies.sampler import propose


def test_tpe_closes_in_where_chance_does_not():
    ranges = {"rate": Range(low=1e-6, high=1, log=True), "kind": Range(([1, 1], [3, 3]))}

    def later_scores(method):
        scored = []
        for number in range(40):
            given = propose(method, ranges, 0, number, scored)
            scored.append((given, -abs(np.log10(given["rate"]) + 2) - (given["kind"] != [3, 3])))
        return np.mean([score for _, score in scored[20:]])

    assert later_scores("tpe") > later_scores("random") + 0.5
