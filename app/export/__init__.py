"""Writing graphs and models in forms that need no Gradwire, and checking what was written.

`formats` lists them. Each has a module with a function `write`, which takes what is in `request`: `onnx_file`,
`torch_folder`, `numpy_folder`, `figure`, `report` and `bundle`. `run_choice` picks the weights, and `staging` puts the
result in place once it has passed. The other modules make samples for the checks, and run them.
"""
