"""Tasks: what a network predicts, how its output is decoded, and how it is scored.

`task` has the base class, and `outcome` the arrays that a task scores. Each task has a module: `classes`, `labels` and
`masks`, which share `categorical`, and `numbers` and `quantiles`. `registry` finds every module's `TASKS`.
"""
