"""How well a model predicts. The metrics are in `engine.metrics`, and what depends on the task in `runtime.tasks`.

`scorer` scores a model on a file, and `score_table` lays scores out beside the baseline's. `error_analysis` finds the
worst samples and fills the records of `chart_data`. `forecast_analysis` adds a series' `forecasts`, and `registry`
chooses between the two. `importance` shuffles the columns. `prediction_job` and `prediction_file` predict a file, of
which the window shows an `excerpt`. `results` has the types of what evaluating and predicting return.
`unsure` overrides a model's minimum confidence, and `simpler` compares it with models from scikit-learn.
"""
