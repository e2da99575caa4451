"""The type of the scores that results hold."""

from .estimates import EstimateData
from .table import MetricValues


class Scores(MetricValues, total=False):
    """The metrics on some rows, with the baseline's and those of each part of the network's output."""

    baseline: "Scores"
    """The same metrics for a trivial predictor, such as the most common class."""
    estimate: EstimateData
    """The headline metric with its 95% interval, and its verdict against the baseline."""
    heads: dict[str, "Scores"]
    """For a network with several losses, the scores of each, by its id."""
    columns: dict[str, "Scores"]
    """For several target columns, the scores of each, by its name."""
