"""Stands in for the namespace of NVIDIA's packages."""
