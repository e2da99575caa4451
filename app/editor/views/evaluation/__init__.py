"""The Evaluation and Samples tabs.

The `page` has the `metric_table` beside a `chart` or the `class_table`. The `samples` tab lists what is selected there.
`simpler_models` takes the place of all three, to show the network beside a linear model and boosted trees.
"""
