"""Trained models: their file, bundles, weights that come from elsewhere, and importing ONNX.

`model_file` has `TrainedModel` and the `.gwmodel` format, and `loading` opens a model from such a file or from one of
the `bundles`. `loaded_model` puts one on a device to predict, and `warm_model` keeps it there between calls.
`weights` fits weights to other graphs and data, and `onnx_import` makes a model of an ONNX file.
"""
