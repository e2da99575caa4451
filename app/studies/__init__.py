"""Many runs of one graph: sweeps, ablations and cross-validation. Their entry points are in `jobs`.

A `study` has candidates, which are sets of settings, and trains each as `trials` on the same seeds and folds. The
`scheduler` hands the trials to a `pool` of workers, while the `data_guard` sees that the data stays the same. The
`store` logs them so that a study can resume, and `results` ranks and compares them.

A sweep's candidates come from its `ranges` through the `sampler`, and an ablation's from `ablation`. `comparability`
says whether their scores can be compared, `apply_trial` gives a graph the winner's settings, and `relocation` takes a
study along when its graph is saved elsewhere.
"""
