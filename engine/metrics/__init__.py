"""Metrics: scores of predictions against the truth. They need only NumPy.

`table` defines each metric's name, title, direction and format. `classification`, `roc_auc` and `regression` compute
them. `intervals` finds how precisely some rows measure one, and `estimates` sets it against the baseline.
`scores` is the type in which results hold all that.
`class_scores` has precision and recall by class, and `calibration` the points of a reliability diagram.
`differences` compares two models on the same rows, and `confidence` measures what setting unsure rows aside gains.
"""
