"""Trained models: the model file, bundles, weights that come from elsewhere, and importing ONNX."""
