"""The table of metrics: each one's name, title, direction and format."""

from __future__ import annotations

from typing import Any

Metrics = dict[str, Any]
"""Numbers by name; None where the rows leave one undefined. "baseline", "heads" and "columns" hold Metrics, and
"estimate" has the headline metric with its rows, interval and verdict.
"""

LOWER_IS_BETTER = "loss", "rmse", "mae", "q_risk"
