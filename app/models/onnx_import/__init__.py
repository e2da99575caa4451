"""Bringing networks in from ONNX.

`importing` makes a model of a file, `verify` compares it with the original, and `adaptation` gives it data to train on.
`own_exports` keeps a model within its plain export, and takes it out again.
"""
