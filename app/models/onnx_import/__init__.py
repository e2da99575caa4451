"""Bringing networks in from ONNX, and giving them data to train on."""
