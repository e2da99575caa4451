"""Looking inside a run, with unfused Programs that write no training state.

`watcher` gathers what the window shows as `pictures`, and runs the network through a `probe`. `views` chooses among
`feature_maps`, `attention`, `projections` and `generative`, within the user's `focus`.
`weights` pictures a layer's own. `try_it` encodes what the user types or draws, with `sketches`, and
`placeholder` stands in for absent data. `saliency` and `attribution` explain a prediction.
`augmentation_preview` needs no run.
"""
