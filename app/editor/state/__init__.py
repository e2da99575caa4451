"""What a window knows and can do, apart from how it is drawn.

- The graph: the `document` with its undo history, the `places` inside blocks, the `catalog` of nodes to add, and edits
  that several views share, such as `block_edits` and `starters`. `table_setup` is a table while it is set up.
- The run: `run_session` builds its parts. Those are `worker_process`, `run_state`, `run_controller`, `run_options`,
  `live_edits`, `run_watch`, `own_runs`, `run_mover`, `experiments` and `job_queue`. `resuming`, `rewind`,
  `finding_fixes` and `stored_work` build on them.
- The images' labels: the package `labelling`.
- The study: `study_controller`.
- The user's `preferences`, and the `activities` that arrange the views.
"""
