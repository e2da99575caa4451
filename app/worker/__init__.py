"""Training in a process of its own. Commands go in, rate-limited events come out, and neither side waits.

`spawning` starts such a process, `channel` carries the `messages`, and `server` is the main loop. It has a `run_loader`
to begin runs, a `run_driver` to step them, a `reporter` with its `run_monitor` for the live views, and an `evaluator`
for the scores. `trial_process` is the simpler process that trains a study's trials. `endings` says why one has died.
"""
