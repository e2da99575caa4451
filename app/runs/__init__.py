"""Training runs, which can be edited as they go, are kept in a folder, and can be resumed, rewound and replayed.

- A run: `launcher` starts one from a `training_setup`, and `run` drives it to its `result`. `scoring` scores its
  weights, and `diagnostics` says what is going wrong. `experiments` finds a learning rate, and overfits one batch.
- Its files: `run_folder` has the record and the logs, `records` checks them, and `history` and `curve` make curves of
  them. `checkpoint_writer` writes checkpoints, and `checkpoints` finds them. `versions` is for the record.
- Editing it: `live_edit` works out an edit, with `weight_transfer`, `data_undo` and `stages`.
- Finding it again: `lookup` by name, and `latest_run` by graph. `relocation` moves runs with their graph, `relinking`
  follows data that has moved, and `data_match` tells whether data is still the same.
"""
