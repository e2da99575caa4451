"""What is going wrong in a run, at which node, and what would help.

`examiner` gathers the `findings`. The rules are in `layers`, `outputs` and `scores`. They judge the measurements of
`layer_stats` and `loss_trend`, and `causes` names the settings to blame. `improvement` tells whether a run that has
ended should go on.
"""
